#include "purge/scrub.h"

#include "base/clock.h"
#include "base/embed.h"
#include "db/table.h"
#include "pages/translations.h"
#include "search/search.h"

#define BATCH_ROWS 500
#define HURRY_MS 3000
#define PURGED STR("{\"purged\":true}")

EMBED(scrub_book_sql, "engine/purge/scrub_book.sql");
EMBED(scrub_read_sql, "engine/purge/scrub_read.sql");
EMBED(scrub_write_sql, "engine/purge/scrub_write.sql");

enum column {
    ID,
    MAY_QUOTE,
    ARGUMENTS,
    RESULT,
    AT_US,
    ROW_WITH_RESULT,
};

struct finding {
    bool is_made;
    bool names_page;
    struct str masked;
};

int64_t scrub_book(struct db *db, struct uuid workspace, const struct traces *traces,
                   int64_t saved_us, int64_t previous_us)
{
    struct db_rows booked =
        db_query(db, scrub_book_sql, db_uuid(workspace), db_bytes(buf_str(&traces->hashes)),
                 db_time(saved_us), db_time(previous_us), db_text(str_from(scrub_job.name)));
    return db_get_int(booked, 0, 0);
}

/* A revision that was read again and again is gone through once. */
static struct finding examine_result(struct arena *arena, const struct traces *traces,
                                     struct db_rows rows, int row, struct finding *findings)
{
    int first = (int)db_get_int(rows, row, ROW_WITH_RESULT);
    if (!findings[first].is_made) {
        struct str result = db_get_text(rows, first, RESULT);
        findings[first] = (struct finding){true, traces_name_page(arena, traces, result),
                                           traces_mask(arena, traces, result)};
    }
    return findings[first];
}

/* A call that names the page may have quoted any part of it. Any other loses only words. */
static void clear_rows(struct db *db, struct uuid workspace, const struct traces *traces,
                       struct db_rows rows)
{
    struct arena *arena = db->arena;
    struct db_table clean = {.cells.arena = arena};
    struct finding findings[BATCH_ROWS] = {0};
    for (int row = 0; row < rows.count; row++) {
        struct str arguments = db_get_text(rows, row, ARGUMENTS);
        struct finding found = examine_result(arena, traces, rows, row, findings);
        bool is_about_page = db_get_bool(rows, row, MAY_QUOTE) &&
                             (found.names_page || traces_name_page(arena, traces, arguments));
        arguments = is_about_page ? PURGED : traces_mask(arena, traces, arguments);
        struct str result = is_about_page ? PURGED : found.masked;
        if (arguments.ptr || result.ptr) {
            db_table_add(&clean, db_int(db_get_int(rows, row, ID)), db_text(arguments),
                         db_text(result));
        }
    }
    if (db_table_count(&clean)) {
        db_query(db, scrub_write_sql, db_uuid(workspace), db_time(db_get_int(rows, 0, AT_US)),
                 db_time(db_get_int(rows, rows.count - 1, AT_US)), db_ints(&clean, 0),
                 db_texts(&clean, 1), db_texts(&clean, 2));
    }
}

void scrub_lock(struct db *db, struct uuid workspace)
{
    db_query(db, "SELECT pg_advisory_xact_lock(uuid_hash_extended($1, hashtext('scrub')))",
             db_uuid(workspace));
}

static enum job_outcome take_step(struct db *db, int64_t id)
{
    db_begin(db);
    struct db_rows scrub =
        db_query(db, "SELECT workspace_id, traces FROM ledger_scrubs WHERE id = $1", db_int(id));
    struct uuid workspace = db_get_uuid(scrub, 0, 0);
    scrub_lock(db, workspace);
    struct traces traces = {.hashes.arena = db->arena};
    buf_add(&traces.hashes, db_get_text(scrub, 0, 1));
    struct db_rows rows = db_query(db, scrub_read_sql, db_int(id), db_int(BATCH_ROWS));
    if (rows.count) {
        clear_rows(db, workspace, &traces, rows);
        db_query(db, "UPDATE ledger_scrubs SET after_at = $2, after_id = $3 WHERE id = $1",
                 db_int(id), db_time(db_get_int(rows, rows.count - 1, AT_US)),
                 db_int(db_get_int(rows, rows.count - 1, ID)));
    }
    if (!db_commit(db) || rows.count || !scrub.count) {
        return rows.count ? JOB_AGAIN : JOB_DONE;
    }
    if (search_forget(db, workspace) || translations_forget(db, workspace)) {
        return JOB_AGAIN;
    }
    db_query(db, "DELETE FROM ledger_scrubs WHERE id = $1", db_int(id));
    return JOB_DONE;
}

void scrub_hurry(struct db *db, int64_t id)
{
    struct arena *outer = db->arena;
    int64_t deadline_ms = clock_monotonic_ms() + HURRY_MS;
    enum job_outcome outcome = JOB_AGAIN;
    while (outcome == JOB_AGAIN && clock_monotonic_ms() < deadline_ms) {
        db->arena = arena_new();
        outcome = take_step(db, id);
        arena_free(db->arena);
    }
    db->arena = outer;
}

bool scrub_is_under_way(struct db *db, struct uuid workspace)
{
    return db_query(db, "SELECT FROM ledger_scrubs WHERE workspace_id = $1 AND is_main LIMIT 1",
                    db_uuid(workspace))
        .count;
}

static enum job_outcome run_job(struct db *db, struct str subject)
{
    int64_t id;
    return str_to_int(subject, &id) ? take_step(db, id) : JOB_DONE;
}

const struct job_kind scrub_job = {.name = "scrub", .run = run_job};
