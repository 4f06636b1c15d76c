#include "gate/memo.h"

#include "base/crypto.h"

#include <stdlib.h>
#include <sys/queue.h>

#define MAX_BYTES ((size_t)12 << 20)
#define BUCKETS 8192

struct entry {
    LIST_ENTRY(entry) bucket;
    TAILQ_ENTRY(entry) age;
    size_t size;
    struct str key;
    struct memo memo;
    char bytes[];
};

LIST_HEAD(bucket, entry);

static struct bucket buckets[BUCKETS];
static TAILQ_HEAD(, entry) oldest_first = TAILQ_HEAD_INITIALIZER(oldest_first);
static size_t total_bytes;

struct str memo_key(struct arena *arena, const void *statement, const struct db_value *values,
                    size_t count)
{
    struct buf key = {.arena = arena};
    BUF_PUSH(&key, statement);
    for (const struct db_value *value = values; value < values + count; value++) {
        BUF_PUSH(&key, value->len);
        buf_add(&key, (struct str){db_value_bytes(value), value->len > 0 ? (size_t)value->len : 0});
    }
    return buf_str(&key);
}

static struct bucket *bucket_of(struct str key)
{
    return &buckets[crypto_table_hash(key) % BUCKETS];
}

static struct entry *find(struct str key)
{
    struct entry *entry = LIST_FIRST(bucket_of(key));
    while (entry && !str_eq(entry->key, key)) {
        entry = LIST_NEXT(entry, bucket);
    }
    return entry;
}

struct memo memo_find(struct arena *arena, struct str key)
{
    struct entry *entry = find(key);
    if (!entry) {
        return (struct memo){0};
    }
    TAILQ_REMOVE(&oldest_first, entry, age);
    TAILQ_INSERT_TAIL(&oldest_first, entry, age);
    return (struct memo){arena_copy(arena, entry->memo.version),
                         arena_copy(arena, entry->memo.text), entry->memo.receipt};
}

static void evict(struct entry *entry)
{
    LIST_REMOVE(entry, bucket);
    TAILQ_REMOVE(&oldest_first, entry, age);
    total_bytes -= entry->size;
    free(entry);
}

void memo_keep(struct str key, const struct memo *memo)
{
    struct entry *entry = find(key);
    if (entry) {
        evict(entry);
    }
    size_t size = sizeof *entry + key.len + memo->version.len + memo->text.len;
    while (total_bytes && total_bytes + size > MAX_BYTES) {
        evict(TAILQ_FIRST(&oldest_first)); /* NOLINT(clang-analyzer-unix.Malloc): it was unlinked */
    }
    entry = must_realloc(NULL, size);
    char *room = entry->bytes;
    entry->size = size;
    entry->key = str_place(&room, key);
    entry->memo.version = str_place(&room, memo->version);
    entry->memo.text = str_place(&room, memo->text);
    entry->memo.receipt = memo->receipt;
    LIST_INSERT_HEAD(bucket_of(key), entry, bucket);
    TAILQ_INSERT_TAIL(&oldest_first, entry, age);
    total_bytes += size;
}
