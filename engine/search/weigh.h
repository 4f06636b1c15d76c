/* How strongly a chunk speaks of each of its terms: BM25F's term-frequency part, from 1 to 255. */
#pragma once

#include "search/search.h"
#include "search/terms.h"
#include "search/tokens.h"

#define FULL_IMPACT 255
/* Stands in `words` between two fields, so that no phrase spans them. */
#define FIELD_BREAK 0

struct word {
    int64_t term;
    bool is_markup; /* a reader would not see it, so a phrase may step over it */
};

struct weights {
    struct tokenizer *tokenizer;
    struct term_set terms;
    struct buf counts; /* of float, by the term's number */
    struct buf words;  /* of the text, the title and the headings, in order */
};

struct weights weights_new(struct arena *arena);
/* Replaces what the weights held. */
void weigh(struct weights *weights, const struct search_hit *chunk);
/* The same for the index: with its pairs of words, and packed as in search_pending. */
struct str weigh_packed(struct weights *weights, const struct search_hit *chunk);
uint8_t weights_impact(const struct weights *weights, size_t number);
