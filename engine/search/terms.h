/* Numbers distinct terms 0, 1, 2... in the order in which they are added. */
#pragma once

#include "base/buf.h"

#define TERM_ABSENT SIZE_MAX

/* Start with {.terms.arena = arena}. */
struct term_set {
    struct buf terms; /* of int64_t, by number */
    uint32_t *slots;  /* a number plus one */
    int slot_bits;
    uint64_t seed;
};

size_t term_set_add(struct term_set *set, int64_t term);
size_t term_set_find(const struct term_set *set, int64_t term);
void term_set_clear(struct term_set *set);
#define term_set_count(set) BUF_COUNT(&(set)->terms, int64_t)
#define term_set_at(set, number) BUF_ITEMS(&(set)->terms, int64_t)[number]
