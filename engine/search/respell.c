/* Tries each word that is one slip of the hand away, and takes the commonest that the index has. */
#include "search/query.h"

#define SHORTEST_WORD 4
#define LONGEST_WORD 24
#define MOST_WORDS 3
#define GUESS_WEIGHT 0.65F

static bool is_spellable(struct str word)
{
    size_t letters = 0;
    while (letters < word.len && word.ptr[letters] >= 'a' && word.ptr[letters] <= 'z') {
        letters++;
    }
    return letters == word.len && letters >= SHORTEST_WORD && letters <= LONGEST_WORD;
}

/* The word with `dropped` letters at a place replaced by others. */
static void add_guess(struct query *query, struct term_set *guesses, struct str word, size_t at,
                      size_t dropped, struct str inserted)
{
    char guess[LONGEST_WORD + 1];
    if (at + dropped <= word.len) {
        char *end = mempcpy(mempcpy(guess, word.ptr, at), inserted.ptr, inserted.len);
        end = mempcpy(end, word.ptr + at + dropped, word.len - at - dropped);
        term_set_add(guesses, term_of_word(query->weights.tokenizer,
                                           (struct str){guess, (size_t)(end - guess)}));
    }
}

static void add_guesses(struct query *query, struct term_set *guesses, struct str word)
{
    for (size_t at = 0; at <= word.len; at++) {
        add_guess(query, guesses, word, at, 1, STR(""));
        if (at + 1 < word.len) {
            add_guess(query, guesses, word, at, 2,
                      (struct str){(char[]){word.ptr[at + 1], word.ptr[at]}, 2});
        }
        for (const char *letter = "abcdefghijklmnopqrstuvwxyz"; *letter; letter++) {
            add_guess(query, guesses, word, at, 0, (struct str){letter, 1});
            add_guess(query, guesses, word, at, 1, (struct str){letter, 1});
        }
    }
}

/* 0 if there is none. */
static int64_t nearest_term(struct query *query, struct str word)
{
    struct term_set guesses = {.terms.arena = query->db->arena};
    add_guesses(query, &guesses, word);
    const int64_t *chunks_with = census_take(query, &guesses).chunks_with;
    size_t best = 0;
    for (size_t number = 1; number < term_set_count(&guesses); number++) {
        best = chunks_with[number] > chunks_with[best] ? number : best;
    }
    return chunks_with[best] ? term_set_at(&guesses, best) : 0;
}

struct str query_respell(struct query *query)
{
    struct buf respelled = {.arena = query->db->arena};
    int64_t *sequence = BUF_ITEMS(&query->sequence, int64_t);
    size_t count = term_set_count(&query->terms);
    for (size_t number = 0, tried = 0; number < count && tried < MOST_WORDS; number++) {
        struct query_term unknown = *query_term(query, number);
        if (query->census.chunks_with[number] || !is_spellable(unknown.word)) {
            continue;
        }
        tried++;
        int64_t term = nearest_term(query, unknown.word);
        if (!term) {
            continue;
        }
        query_add_term(query, term, (struct query_term){.weight = unknown.weight * GUESS_WEIGHT});
        for (size_t i = 0; i < BUF_COUNT(&query->sequence, int64_t); i++) {
            sequence[i] = sequence[i] == term_set_at(&query->terms, number) ? term : sequence[i];
        }
        buf_printf(&respelled, "%s%.*s", respelled.len ? " " : "", STR_FMT(unknown.word));
    }
    return buf_str(&respelled);
}
