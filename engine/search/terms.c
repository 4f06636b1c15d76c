#include "search/terms.h"

#include "base/crypto.h"

#define FIRST_SLOT_BITS 9

/* The seed keeps anyone from choosing words that share a slot. */
static uint32_t *slot_of(const struct term_set *set, int64_t term)
{
    size_t at = ((uint64_t)term * set->seed) >> (64 - set->slot_bits);
    while (set->slots[at] && term_set_at(set, set->slots[at] - 1) != term) {
        at = (at + 1) & (((size_t)1 << set->slot_bits) - 1);
    }
    return &set->slots[at];
}

static void grow(struct term_set *set)
{
    set->seed = crypto_table_hash(STR("terms")) | 1;
    set->slot_bits = set->slots ? set->slot_bits + 1 : FIRST_SLOT_BITS;
    set->slots = arena_calloc(set->terms.arena, (size_t)1 << set->slot_bits, sizeof *set->slots);
    for (size_t number = 0; number < term_set_count(set); number++) {
        *slot_of(set, term_set_at(set, number)) = (uint32_t)number + 1;
    }
}

size_t term_set_add(struct term_set *set, int64_t term)
{
    if (!set->slots || term_set_count(set) * 2 >= (size_t)1 << set->slot_bits) {
        grow(set);
    }
    uint32_t *slot = slot_of(set, term);
    if (!*slot) {
        BUF_PUSH(&set->terms, term);
        *slot = (uint32_t)term_set_count(set);
    }
    return *slot - 1;
}

size_t term_set_find(const struct term_set *set, int64_t term)
{
    return set->slots ? (size_t)*slot_of(set, term) - 1 : TERM_ABSENT;
}

void term_set_clear(struct term_set *set)
{
    if (set->slots) {
        memset(set->slots, 0, sizeof *set->slots << set->slot_bits);
    }
    set->terms.len = 0;
}
