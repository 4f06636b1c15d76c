/* Erases the pages that were deleted long enough ago. */
#include "base/embed.h"
#include "db/table.h"
#include "purge/purge.h"
#include "purge/scrub.h"

#define BATCH_PAGES 2000
#define BATCH_CALLS 20000

EMBED(expiry_unquote_sql, "engine/purge/expiry_unquote.sql");

/* An editor must not be able to empty the ledger by deleting the pages that it quotes. */
static void copy_to_ledger(struct db *db, struct uuid workspace, struct db_value pages)
{
    struct db_rows stretch;
    /* A call's time is when it began, by its engine's clock, so it can be before the revision's. */
    struct db_rows earliest = db_query(db,
                                       "SELECT min(at) - interval '1 day' FROM page_revisions"
                                       " WHERE workspace_id = $1 AND page_id = ANY ($2)",
                                       db_uuid(workspace), pages);
    int64_t from_us = db_get_unix_us(earliest, 0, 0);
    do {
        db_begin(db);
        scrub_lock(db, workspace);
        stretch = db_query(db, expiry_unquote_sql, db_uuid(workspace), pages, db_time(from_us),
                           db_int(BATCH_CALLS));
        from_us = db_get_unix_us(stretch, 0, 1);
    } while (db_commit(db) && db_get_int(stretch, 0, 0) == BATCH_CALLS);
}

static enum job_outcome expire(struct db *db, struct str subject)
{
    (void)subject;
    struct db_rows due = db_query(
        db,
        "WITH due AS (SELECT workspace_id, id FROM deleted_pages"
        " WHERE deleted_at < now() - $1 * interval '1 day')"
        " SELECT * FROM due WHERE workspace_id = (SELECT workspace_id FROM due LIMIT 1) LIMIT $2",
        db_int(DELETED_PAGE_DAYS), db_int(BATCH_PAGES));
    if (due.count == 0) {
        return JOB_DONE;
    }
    struct uuid workspace = db_get_uuid(due, 0, 0);
    struct db_table pages = {.cells.arena = db->arena};
    for (int row = 0; row < due.count; row++) {
        db_table_add(&pages, db_int(db_get_int(due, row, 1)));
    }
    copy_to_ledger(db, workspace, db_ints(&pages, 0));
    for (int row = 0; row < due.count; row++) {
        purge_erase(db, workspace, db_get_int(due, row, 1), DELETED_PAGE_DAYS);
    }
    return JOB_AGAIN;
}

const struct job_kind expiry_job = {.name = "page expiry", .run = expire, .period_s = 3600};
