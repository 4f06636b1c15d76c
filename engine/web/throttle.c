#include "web/throttle.h"

#include "base/crypto.h"
#include "base/embed.h"

EMBED(web_throttle_count_sql, "engine/web/throttle_count.sql");

int64_t throttle_wait(struct db *db, const struct throttle *throttle, struct str subject)
{
    struct digest digest = crypto_sha256(subject);
    struct db_rows row = db_query(
        db,
        "SELECT ceil(extract(epoch FROM resets_at - now()))::bigint FROM throttles "
        "WHERE name = $1 AND slot = throttle_slot($2) AND count >= $3 AND resets_at > now()",
        db_text(str_from(throttle->name)), db_bytes(digest_str(&digest)), db_int(throttle->limit));
    return db_get_int(row, 0, 0);
}

void throttle_count(struct db *db, const struct throttle *throttle, struct str subject)
{
    struct digest digest = crypto_sha256(subject);
    db_query(db, web_throttle_count_sql, db_text(str_from(throttle->name)),
             db_bytes(digest_str(&digest)), db_int(throttle->window_s));
}

int64_t throttle_take(struct db *db, const struct throttle *throttle, struct str subject)
{
    int64_t wait_s = throttle_wait(db, throttle, subject);
    if (!wait_s) {
        throttle_count(db, throttle, subject);
    }
    return wait_s;
}

void throttle_clear(struct db *db, const struct throttle *throttle, struct str subject)
{
    struct digest digest = crypto_sha256(subject);
    db_query(db, "DELETE FROM throttles WHERE name = $1 AND slot = throttle_slot($2)",
             db_text(str_from(throttle->name)), db_bytes(digest_str(&digest)));
}

void throttle_sweep(struct db *db)
{
    db_select(db, "DELETE FROM throttles WHERE resets_at < now()");
}

struct str throttle_advice(struct arena *arena, int64_t wait_s)
{
    int minutes = (int)((wait_s + 59) / 60);
    return arena_printf(arena, "Too many failed attempts. Try again in %d minute%s.", minutes,
                        minutes == 1 ? "" : "s");
}

struct str throttle_network(struct str address)
{
    struct str mapped_ipv4 = STR("\0\0\0\0\0\0\0\0\0\0\xff\xff");
    if (str_eq(str_head(address, mapped_ipv4.len), mapped_ipv4)) {
        return str_skip(address, mapped_ipv4.len);
    }
    return str_head(address, 8);
}
