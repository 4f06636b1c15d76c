#include "base/cache.h"

#include "base/crypto.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#define BUCKETS 8192

struct entry {
    LIST_ENTRY(entry) bucket;
    TAILQ_ENTRY(entry) age;
    size_t cost;
    atomic_size_t holders; /* the cache, and each arena that has borrowed it */
    struct str key;
    _Alignas(max_align_t) char value[]; /* the key's bytes follow it */
};

LIST_HEAD(bucket, entry);

struct cache_index {
    TAILQ_HEAD(, entry) oldest_first;
    size_t total_cost;
    struct bucket buckets[BUCKETS];
};

static struct bucket *bucket_of(struct cache *cache, struct str key)
{
    if (!cache->index) {
        cache->index = must_calloc(sizeof *cache->index);
        TAILQ_INIT(&cache->index->oldest_first);
    }
    return &cache->index->buckets[crypto_table_hash(key) % BUCKETS];
}

static struct entry *find(const struct bucket *bucket, struct str key)
{
    struct entry *entry = LIST_FIRST(bucket);
    while (entry && !str_eq(entry->key, key)) {
        entry = LIST_NEXT(entry, bucket);
    }
    return entry;
}

void *cache_find(struct cache *cache, struct str key)
{
    struct entry *entry = find(bucket_of(cache, key), key);
    if (!entry) {
        return NULL;
    }
    TAILQ_REMOVE(&cache->index->oldest_first, entry, age);
    TAILQ_INSERT_TAIL(&cache->index->oldest_first, entry, age);
    return entry->value;
}

static void release(void *held)
{
    struct entry *entry = held;
    if (--entry->holders == 0) {
        free(entry);
    }
}

const void *cache_borrow(struct cache *cache, struct str key, struct arena *arena)
{
    char *value = cache_find(cache, key);
    if (value) {
        struct entry *entry = CONTAINER_OF(value, struct entry, value);
        entry->holders++;
        arena_on_free(arena, release, entry);
    }
    return value;
}

static void evict(struct cache_index *index, struct entry *entry)
{
    LIST_REMOVE(entry, bucket);
    TAILQ_REMOVE(&index->oldest_first, entry, age);
    index->total_cost -= entry->cost;
    release(entry);
}

void *cache_add(struct cache *cache, struct str key, size_t size)
{
    struct bucket *bucket = bucket_of(cache, key);
    struct cache_index *index = cache->index;
    struct entry *entry = find(bucket, key);
    if (entry) {
        evict(index, entry);
    }
    size_t bytes = sizeof *entry + size + key.len;
    size_t cost = bytes + cache->entry_cost;
    while (index->total_cost && index->total_cost + cost > cache->max_bytes) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it was unlinked */
        evict(index, TAILQ_FIRST(&index->oldest_first));
    }
    entry = must_realloc(NULL, bytes);
    entry->cost = cost;
    entry->holders = 1;
    entry->key = str_place(&(char *){entry->value + size}, key);
    LIST_INSERT_HEAD(bucket, entry, bucket);
    TAILQ_INSERT_TAIL(&index->oldest_first, entry, age);
    index->total_cost += cost;
    return entry->value;
}
