/*
 * Values under keys, within a budget of bytes: those that have gone unused for longest make room.
 * It has no lock. Start with {.max_bytes = ...}.
 */
#pragma once

#include "base/arena.h"

struct cache {
    size_t max_bytes;
    size_t entry_cost; /* charged for each entry beside its size, which limits their number */
    struct cache_index *index;
};

/* NULL, or the value, which now counts as used. It lasts until the next cache_add(). */
void *cache_find(struct cache *cache, struct str key);
/* The same, but the value is read-only, and lasts until any thread frees the arena. */
const void *cache_borrow(struct cache *cache, struct str key, struct arena *arena);
/* Returns room for the key's value, to fill in. An earlier value is dropped. */
void *cache_add(struct cache *cache, struct str key, size_t size);
