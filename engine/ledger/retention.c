#include "ledger/retention.h"

#include "base/embed.h"
#include "base/log.h"

EMBED(retention_next_sql, "engine/ledger/retention_next.sql");
EMBED(retention_counts_sql, "engine/ledger/retention_counts.sql");

/*
 * Dropping an attached partition would lock the whole ledger. Detaching it first holds up no
 * append, but waits for readers such as a backup; the job then fails, and is tried again.
 */
static void drop_partition(struct db *db, struct str name, struct str detach_sql, bool has_expired)
{
    /* A connection of its own, so that the time-out reaches no other job. */
    struct db own = {.url = db->url, .statement_timeout_ms = db->statement_timeout_ms};
    db_use(&own, db->arena);
    db_script(&own, "SET lock_timeout = '2s'");
    if (detach_sql.ptr) {
        db_script(&own, arena_copy(db->arena, detach_sql).ptr);
    }
    if (has_expired &&
        db_script(&own, arena_printf(db->arena, "DROP TABLE %.*s", STR_FMT(name)).ptr)) {
        log_info("dropped %.*s, which is older than ledger_days", STR_FMT(name));
    }
    db->failure = own.failure;
    memcpy(db->message, own.message, sizeof db->message);
    db_close(&own);
}

static enum job_outcome expire(struct db *db, struct str subject)
{
    (void)subject;
    struct db_rows kept =
        db_select(db, "SELECT (current_date - ledger_days)::timestamptz FROM settings");
    if (!kept.count) {
        return JOB_DONE;
    }
    struct db_value first_day = db_time(db_get_unix_us(kept, 0, 0));
    struct db_rows next = db_query(db, retention_next_sql, first_day);
    if (!next.count) {
        db_query(db, retention_counts_sql, first_day);
        return JOB_DONE;
    }
    drop_partition(db, db_get_text(next, 0, 0), db_get_text(next, 0, 1), db_get_bool(next, 0, 2));
    return JOB_AGAIN;
}

const struct job_kind retention_job = {.name = "retention", .run = expire, .period_s = 600};
