/*
 * Reads the best candidates' text, scores it exactly, and spreads the hits over documents. It works
 * in rounds of a fixed size, so that asking for more hits never reorders the earlier ones.
 */
#include "base/embed.h"
#include "db/table.h"
#include "search/query.h"

#include <math.h>

#define FIRST_ROUND 36
#define LARGEST_ROUND 1024
#define READ_PER_HIT 3
#define MOST_SCORED 512
#define ADJACENCY_WEIGHT 0.3F
#define COVERAGE_WEIGHT 0.5F
/* A document's other matching chunks speak for its best one, and count for less once that is out.
 */
#define SUPPORT_WEIGHT 0.15F
#define REPEAT_DISCOUNT 0.5F
/* Until this many chunks are read, a third hit in one document waits for better ones. */
#define PATIENCE 200

EMBED(search_rank_sql, "engine/search/rank.sql");

enum column {
    DOCUMENT,
    PATH,
    TITLE,
    HEADING_PATH,
    BODY
};

struct scored {
    struct search_hit hit;
    float score;
    size_t document; /* by number */
    bool is_taken;
};

struct document {
    float best;
    float second;
    int hits;
};

struct ranking {
    struct query *query;
    struct arena *arena;
    struct buf scored;
    struct term_set document_ids;
    struct buf documents;
    struct buf hits;
};

static bool has_sequence(const struct weights *weights, const int64_t *terms, size_t count)
{
    const int64_t *sequence = BUF_ITEMS(&weights->sequence, int64_t);
    for (size_t at = 0; at + count <= BUF_COUNT(&weights->sequence, int64_t); at++) {
        if (sequence[at] == terms[0] && memcmp(sequence + at, terms, count * sizeof *terms) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_phrases(const struct query *query)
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

/* Of the chunk in query->weights. */
static float score_of(const struct query *query)
{
    float score = 0;
    float matched = 0;
    float possible = 0;
    for (size_t number = 0; number < term_set_count(&query->terms); number++) {
        float weight = query->census.chunks_with[number] ? query_term(query, number)->weight : 0;
        size_t found = term_set_find(&query->weights.terms, term_set_at(&query->terms, number));
        possible += weight;
        if (found != TERM_ABSENT) {
            score += weight * (float)weights_impact(&query->weights, found) / FULL_IMPACT;
            matched += weight;
        }
    }
    return (score + ADJACENCY_WEIGHT * adjacency(query)) *
           (1 + COVERAGE_WEIGHT * matched / possible);
}

static void keep(struct ranking *ranking, int64_t document_id, struct search_hit hit, float score)
{
    struct arena *arena = ranking->arena;
    size_t number = term_set_add(&ranking->document_ids, document_id);
    if (number == BUF_COUNT(&ranking->documents, struct document)) {
        BUF_PUSH(&ranking->documents, ((struct document){0}));
    }
    struct document *document = &BUF_ITEMS(&ranking->documents, struct document)[number];
    document->second = fmaxf(document->second, fminf(score, document->best));
    document->best = fmaxf(score, document->best);
    hit = (struct search_hit){arena_copy(arena, hit.path), arena_copy(arena, hit.title),
                              arena_copy(arena, hit.heading_path), arena_copy(arena, hit.text)};
    BUF_PUSH(&ranking->scored, ((struct scored){hit, score, number, false}));
}

static void read_round(struct ranking *ranking, const struct candidate *candidates, size_t count)
{
    struct query *query = ranking->query;
    struct db *db = query->db;
    db->arena = arena_new();
    struct db_table wanted = {.cells.arena = db->arena};
    for (size_t i = 0; i < count; i++) {
        db_table_add(&wanted, db_int(candidates[i].holder), db_int(candidates[i].place));
    }
    struct db_rows rows = db_query(db, search_rank_sql, db_uuid(query->collection),
                                   db_ints(&wanted, 0), db_ints(&wanted, 1));
    for (int row = 0; row < rows.count && BUF_COUNT(&ranking->scored, struct scored) < MOST_SCORED;
         row++) {
        struct search_hit hit = {db_get_text(rows, row, PATH), db_get_text(rows, row, TITLE),
                                 db_get_text(rows, row, HEADING_PATH),
                                 db_get_text(rows, row, BODY)};
        weigh(&query->weights, &hit);
        if (has_phrases(query)) {
            keep(ranking, db_get_int(rows, row, DOCUMENT), hit, score_of(query));
        }
    }
    arena_free(db->arena);
    db->arena = ranking->arena;
}

static bool take_best(struct ranking *ranking, bool is_patient)
{
    struct scored *scored = BUF_ITEMS(&ranking->scored, struct scored);
    struct document *documents = BUF_ITEMS(&ranking->documents, struct document);
    struct scored *best = NULL;
    float best_score = -1;
    for (size_t i = 0; i < BUF_COUNT(&ranking->scored, struct scored); i++) {
        const struct document *document = &documents[scored[i].document];
        float score = document->hits ? scored[i].score * REPEAT_DISCOUNT / (float)document->hits
                                     : scored[i].score + SUPPORT_WEIGHT * document->second;
        if (!scored[i].is_taken && score > best_score && !(is_patient && document->hits >= 2)) {
            best = &scored[i];
            best_score = score;
        }
    }
    if (best) {
        best->is_taken = true;
        documents[best->document].hits++;
        BUF_PUSH(&ranking->hits, best->hit);
    }
    return best != NULL;
}

void candidates_rank(struct query *query, struct candidates candidates, size_t wanted,
                     struct search_results *results)
{
    struct arena *arena = query->db->arena;
    struct ranking ranking = {query,
                              arena,
                              .scored.arena = arena,
                              .document_ids.terms.arena = arena,
                              .documents.arena = arena,
                              .hits.arena = arena};
    bool is_last = candidates.count == 0;
    for (size_t read = 0, round = FIRST_ROUND; !is_last && results->count < wanted;) {
        size_t count = candidates.count - read < round ? candidates.count - read : round;
        read_round(&ranking, candidates.best + read, count);
        read += count;
        round = round * 2 < LARGEST_ROUND ? round * 2 : LARGEST_ROUND;
        is_last =
            read == candidates.count || BUF_COUNT(&ranking.scored, struct scored) == MOST_SCORED;
        while (results->count < wanted && (is_last || results->count < read / READ_PER_HIT) &&
               take_best(&ranking, !is_last && read < PATIENCE)) {
            results->count++;
        }
    }
    results->hits = BUF_ITEMS(&ranking.hits, struct search_hit);
    results->is_incomplete = results->count < wanted && candidates.has_dropped;
}
