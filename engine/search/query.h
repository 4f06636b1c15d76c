/* One search, from its text to its hits. Private to this folder. */
#pragma once

#include "search/weigh.h"

struct query_term {
    float weight; /* by its kind, and then also by its rarity */
    bool is_required;
    struct str word;    /* present if it may be a typo */
    int64_t stands_for; /* the term that was typed, if this is a synonym of it; else 0 */
};

struct phrase {
    const int64_t *terms;
    size_t count;
};

/* A pending chunk has a term. */
struct pending_hit {
    int64_t chunk;
    uint32_t number;
    uint8_t impact;
};

/* What the index holds of some terms, by their numbers. */
struct census {
    int64_t *chunks_with;
    struct buf pending_hits;
    int64_t pending_chunks;
};

struct query {
    struct db *db;
    struct uuid collection;
    struct weights weights;
    struct term_set terms;
    struct buf details;  /* of struct query_term, by number */
    struct buf sequence; /* of int64_t: its words in order */
    struct buf phrases;
    size_t required;
    size_t pairs; /* how many of those are pairs of words */
    bool is_cut;  /* a word found no room among the terms */
    struct census census;
};

#define query_term(query, number) (&BUF_ITEMS(&(query)->details, struct query_term)[number])

struct candidate {
    float score;
    int32_t place;  /* in its segment; -1 for a pending chunk */
    int64_t holder; /* the segment's id, or the pending chunk's */
};

struct candidates {
    struct candidate *best; /* first */
    size_t count;
    bool has_dropped; /* there were more */
};

void query_parse(struct query *query, struct str text, struct str under);
void query_add_term(struct query *query, int64_t term, struct query_term details);
struct db_value query_terms_array(struct arena *arena, const struct term_set *terms);
struct census census_take(const struct query *query, const struct term_set *terms);
/* Adds a near word for each that no chunk has. Returns those that it found one for. */
struct str query_respell(struct query *query);
/* Also weighs the query's terms by their rarity. */
struct candidates candidates_find(struct query *query);
/* Both speak of the chunk in query->weights. */
bool chunk_has_phrases(const struct query *query);
/* Raises each of the document's scores, by the term's number, to this chunk's. */
float chunk_score(const struct query *query, float *page_scores);
void candidates_rank(struct query *query, struct candidates candidates, size_t wanted,
                     struct search_results *results);
