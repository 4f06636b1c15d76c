#include "gate/memo.h"

#include "base/cache.h"

static struct cache cache = {.max_bytes = 10 << 20};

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

struct memo memo_find(struct arena *arena, struct str key)
{
    const struct memo *kept = cache_borrow(&cache, key, arena);
    return kept ? *kept : (struct memo){0};
}

void memo_keep(struct str key, const struct memo *memo)
{
    struct memo *kept =
        cache_add(&cache, key, sizeof *kept + memo->version.len + memo->written_text.len);
    char *room = (char *)(kept + 1);
    *kept = *memo;
    kept->version = str_place(&room, memo->version);
    kept->written_text = str_place(&room, memo->written_text);
}
