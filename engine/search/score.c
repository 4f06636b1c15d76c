/* Scores one chunk from its text: BM25F, and more for words that stand together and for many. */
#include "search/query.h"

#include <math.h>

#define ADJACENCY_WEIGHT 0.3F
#define NEARNESS_WEIGHT 0.35F
#define NEAR_WORDS 6
#define COVERAGE_WEIGHT 0.5F
/* A synonym may be rarer than the word that was typed, but it must not count for more. */
#define SYNONYM_CEILING 0.7F

static bool starts_with(const struct word *word, const int64_t *terms, size_t count)
{
    size_t matched = 0;
    /* The last word is a FIELD_BREAK, which ends this. */
    for (; matched < count && (word->term == terms[matched] || word->is_markup); word++) {
        matched += word->term == terms[matched];
    }
    return matched == count;
}

static bool has_sequence(const struct weights *weights, const int64_t *terms, size_t count)
{
    const struct word *words = BUF_ITEMS(&weights->words, struct word);
    for (size_t at = 0; at < BUF_COUNT(&weights->words, struct word); at++) {
        if (words[at].term == terms[0] && starts_with(words + at, terms, count)) {
            return true;
        }
    }
    return false;
}

bool chunk_has_phrases(const struct query *query)
{
    const struct phrase *phrases = BUF_ITEMS(&query->phrases, struct phrase);
    for (size_t i = 0; i < BUF_COUNT(&query->phrases, struct phrase); i++) {
        if (!has_sequence(&query->weights, phrases[i].terms, phrases[i].count)) {
            return false;
        }
    }
    return true;
}

/* For each two words of the query that stand in the chunk as they do there, stop words and all. */
static float adjacency(const struct query *query)
{
    const int64_t *sequence = BUF_ITEMS(&query->sequence, int64_t);
    float bonus = 0;
    float previous_weight = 0;
    size_t previous = 0;
    for (size_t at = 0; at < BUF_COUNT(&query->sequence, int64_t); at++) {
        size_t number = term_set_find(&query->terms, sequence[at]);
        if (number == TERM_ABSENT) {
            continue;
        }
        float weight = query_term(query, number)->weight;
        if (previous_weight > 0 &&
            has_sequence(&query->weights, sequence + previous, at - previous + 1)) {
            bonus += fminf(weight, previous_weight);
        }
        previous = at;
        previous_weight = weight;
    }
    return bonus;
}

/* For each of the query's words that stands near another of them, in any order. */
static float nearness(const struct query *query)
{
    const struct word *words = BUF_ITEMS(&query->weights.words, struct word);
    size_t count = term_set_count(&query->terms);
    float *best = arena_calloc(query->db->arena, count, sizeof *best);
    size_t previous = TERM_ABSENT;
    size_t gap = 0;
    for (size_t at = 0; at < BUF_COUNT(&query->weights.words, struct word); at++) {
        size_t number = term_set_find(&query->terms, words[at].term);
        gap += words[at].term == FIELD_BREAK ? NEAR_WORDS : !words[at].is_markup;
        if (number == TERM_ABSENT || words[at].is_markup) {
            continue;
        }
        if (previous != TERM_ABSENT && previous != number && gap <= NEAR_WORDS) {
            float weight =
                fminf(query_term(query, number)->weight, query_term(query, previous)->weight);
            best[number] = fmaxf(best[number], weight);
            best[previous] = fmaxf(best[previous], weight);
        }
        previous = number;
        gap = 0;
    }
    float bonus = 0;
    for (size_t number = 0; number < count; number++) {
        bonus += best[number];
    }
    return bonus;
}

/* A typed word and its synonyms, of which only the best one counts. */
struct meaning {
    float score;
    float matched;
    float possible;
};

static void add_to_meaning(const struct query *query, struct meaning *meanings, size_t number)
{
    const struct query_term *term = query_term(query, number);
    size_t typed = term->stands_for ? term_set_find(&query->terms, term->stands_for) : number;
    float weight = term->weight;
    if (typed != number) {
        weight = fminf(weight, SYNONYM_CEILING * query_term(query, typed)->weight);
    }
    struct meaning *meaning = &meanings[typed];
    meaning->possible = fmaxf(meaning->possible, weight);
    size_t found = term_set_find(&query->weights.terms, term_set_at(&query->terms, number));
    if (found != TERM_ABSENT) {
        float impact = (float)weights_impact(&query->weights, found) / FULL_IMPACT;
        meaning->score = fmaxf(meaning->score, weight * impact);
        meaning->matched = fmaxf(meaning->matched, weight);
    }
}

float chunk_score(const struct query *query, float *page_scores)
{
    size_t count = term_set_count(&query->terms);
    struct meaning *meanings = arena_calloc(query->db->arena, count, sizeof *meanings);
    for (size_t number = 0; number < count; number++) {
        if (query->census.chunks_with[number]) {
            add_to_meaning(query, meanings, number);
        }
    }
    struct meaning all = {0};
    for (size_t number = 0; number < count; number++) {
        page_scores[number] = fmaxf(page_scores[number], meanings[number].score);
        all.score += meanings[number].score;
        all.matched += meanings[number].matched;
        all.possible += meanings[number].possible;
    }
    return (all.score + ADJACENCY_WEIGHT * adjacency(query) + NEARNESS_WEIGHT * nearness(query)) *
           (1 + COVERAGE_WEIGHT * all.matched / all.possible);
}
