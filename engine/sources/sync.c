/*
 * A sync works through source_items, one transaction an item, so it survives a restart. No
 * transaction is open while it waits for the other side. Only a sync with no failure deletes.
 */
#include "sources/sync.h"

#include "base/clock.h"
#include "base/embed.h"
#include "pages/store.h"
#include "sources/mirror.h"

#include <unistd.h>

#define STEP_MS 2000
#define MAX_SLEEP_MS 1000
#define MAX_WAITS 5
#define YIELD_S 2
#define SCHEDULE_S 30

EMBED(sync_begin_sql, "engine/sources/sync_begin.sql");
EMBED(sync_found_sql, "engine/sources/sync_found.sql");
EMBED(sync_end_sql, "engine/sources/sync_end.sql");

enum item_column {
    KEY,
    IS_LISTING,
    VERSION,
    VALIDATOR,
    LINKS,
    PATH,
};

static bool may_go_on(const struct source *source)
{
    return source->is_backed && source->mirror_to.ptr && source->is_due;
}

/* Begins a transaction. False if the source was changed, removed or cut off since it was read. */
static bool hold(struct db *db, const struct source *source)
{
    db_begin(db);
    pages_lock_several(db, source->workspace);
    struct source now = source_lock(db, source->id);
    return may_go_on(&now) && now.run == source->run;
}

static void pause_for(struct db *db, const struct source *source, int64_t seconds)
{
    db_query(db, "UPDATE sources SET due_at = now() + $2 * interval '1 second' WHERE id = $1",
             db_uuid(source->id), db_int(seconds));
    job_enqueue(db, &sync_job, uuid_to_text(db->arena, source->id), seconds);
}

static void end(struct db *db, const struct source *source, const char *why)
{
    struct str error = why ? arena_printf(db->arena, "%s Nothing was deleted.", why) : STR_NONE;
    db_query(db, sync_end_sql, db_uuid(source->id), db_text(error));
}

/* The first reason stays. */
static void mark_partial(struct db *db, const struct source *source, const char *why)
{
    db_query(db, "UPDATE sources SET error = coalesce(error, $2) WHERE id = $1",
             db_uuid(source->id), db_text(str_from(why)));
}

/* That nothing leads to a site's page any more does not show that it is gone, so it is asked for.
 */
static bool recall_unlisted(struct db *db, const struct source *source)
{
    return db_query(db,
                    "UPDATE source_items i SET run = s.run, is_pending = true, problem = NULL"
                    " FROM sources s WHERE s.id = $1 AND source_id = $1 AND i.run <> s.run"
                    " AND path IS NOT NULL AND error IS NULL RETURNING true",
                    db_uuid(source->id))
        .count;
}

/* Whether there was a step left between a site's last item and the sweep. */
static bool weigh_answers(struct db *db, const struct source *source)
{
    const char *failure = NULL;
    bool has_stepped = mirror_take_offer(db, source) || recall_unlisted(db, source) ||
                       mirror_compare(db, source, &failure);
    if (failure) {
        mark_partial(db, source, failure);
    }
    return has_stepped;
}

static void finish(struct db *db, const struct source *source)
{
    if (!source->api.ptr && weigh_answers(db, source)) {
        return;
    }
    struct db_rows state =
        db_query(db,
                 "SELECT error, EXISTS (SELECT FROM source_items i"
                 " WHERE source_id = $1 AND i.run = s.run AND path IS NOT NULL AND NOT is_gone) "
                 "FROM sources s WHERE id = $1",
                 db_uuid(source->id));
    const char *error = arena_copy(db->arena, db_get_text(state, 0, 0)).ptr;
    if (error || !db_get_bool(state, 0, 1)) {
        end(db, source, error ? error : "The source has no page that can be mirrored.");
    } else if (mirror_sweep(db, source)) {
        end(db, source, NULL);
    }
}

static void add_found(struct db *db, const struct visit *visit)
{
    const struct source *source = visit->source;
    int64_t most = visit->errand.settings.max_pages;
    struct db_rows fresh = db_query(db, sync_found_sql, db_uuid(source->id), db_int(source->run),
                                    db_int(source->found), db_int(most), db_texts(&visit->found, 0),
                                    db_bools(&visit->found, 1), db_texts(&visit->found, 2));
    int64_t found = source->found + db_get_int(fresh, 0, 0);
    db_query(db, "UPDATE sources SET found = $2, waits = 0 WHERE id = $1", db_uuid(source->id),
             db_int(found < most ? found : most));
    if (found > most) {
        mark_partial(db, source,
                     arena_printf(db->arena,
                                  "The source has more than %lld items, which is max_pages in "
                                  "[sources], so only a part was read.",
                                  (long long)most)
                         .ptr);
    }
}

static void settle(struct db *db, struct visit *visit, enum visit_outcome outcome, struct str path)
{
    struct str saved = outcome == VISIT_PAGE ? mirror_save(db, visit) : STR_NONE;
    struct errand *errand = &visit->errand;
    path = saved.ptr ? saved : path;
    bool is_gone = outcome == VISIT_NO_PAGE;
    bool is_current = path.ptr && !is_gone && !errand->error;
    db_query(db,
             "UPDATE source_items SET is_pending = false, path = $3, saved_version = $4,"
             " validator = $5, links = $6, problem = $7, is_gone = $8,"
             " answer = coalesce(sha256($9), answer) WHERE source_id = $1 AND key = $2",
             db_uuid(visit->source->id), db_text(visit->key), db_text(path),
             db_text(is_current ? visit->version : STR_NONE),
             db_text(is_current ? visit->validator : STR_NONE), db_text(visit->links),
             db_text(str_from(errand->error ? errand->message : NULL)), db_bool(is_gone),
             db_bytes(path.ptr ? visit->moved_to : STR_NONE));
    add_found(db, visit);
}

/* Whether every other item would fail in the same way. */
static bool dooms_all(const struct errand *errand)
{
    return errand->wait_s || errand->status == 401 ||
           str_has_word(STR("source_paused host_not_allowed robots_unavailable"),
                        str_from(errand->error)) ||
           clock_monotonic_ms() >= errand->deadline_ms;
}

/* What has been fetched is still saved. */
static void give_up(struct db *db, const struct source *source, const char *why)
{
    db_query(db,
             "WITH dropped AS (UPDATE source_items SET is_pending = false, run = run - 1"
             " WHERE source_id = $1 AND is_pending) UPDATE sources SET error = $2 WHERE id = $1",
             db_uuid(source->id), db_text(str_from(why)));
}

static void record(struct db *db, struct visit *visit, enum visit_outcome outcome, struct str path)
{
    const struct source *source = visit->source;
    const struct errand *errand = &visit->errand;
    if (errand->wait_s && source->waits < MAX_WAITS) {
        db_query(db, "UPDATE sources SET waits = waits + 1 WHERE id = $1", db_uuid(source->id));
        pause_for(db, source, errand->wait_s);
        return;
    }
    if (source->api.ptr && !visit->key.len && outcome != VISIT_FAILED) {
        source_set_private(db, source, visit->is_private);
    } else if (!source->api.ptr && !source->is_private && errand_went_inside(errand)) {
        source_set_private(db, source, true);
    }
    if (sources_exposed(db, source->workspace, source->id).ptr) {
        end(db, source, SOURCE_IS_EXPOSED);
        return;
    }
    settle(db, visit, outcome, path);
    if (visit->rest_ms > MAX_SLEEP_MS) {
        pause_for(db, source, (visit->rest_ms + 999) / 1000);
    }
    if (outcome == VISIT_FAILED && dooms_all(errand)) {
        give_up(db, source, errand->message);
    } else if (outcome == VISIT_FAILED) {
        mark_partial(db, source, errand->message);
    }
}

static void take_item(struct db *db, const struct source *source, struct db_rows item)
{
    struct visit visit = {.errand = errand_new(db->arena, source->workspace),
                          .source = source,
                          .key = db_get_text(item, 0, KEY),
                          .is_listing = db_get_bool(item, 0, IS_LISTING),
                          .has_page = db_get_text(item, 0, PATH).ptr,
                          .version = db_get_text(item, 0, VERSION),
                          .validator = db_get_text(item, 0, VALIDATOR),
                          .links = db_get_text(item, 0, LINKS),
                          .found.cells.arena = db->arena};
    visit.errand.blocks = true;
    enum visit_outcome outcome = source->api.ptr ? visit_github(&visit) : visit_site(&visit);
    if (hold(db, source)) {
        record(db, &visit, outcome, db_get_text(item, 0, PATH));
    }
    db_commit(db);
    if (visit.rest_ms <= MAX_SLEEP_MS) {
        usleep((useconds_t)visit.rest_ms * 1000);
    }
}

/* False if there is nothing to do now. */
static bool advance(struct db *db, struct uuid id)
{
    struct source source = source_by_id(db, id);
    if (!may_go_on(&source)) {
        return false;
    }
    struct db_rows item =
        db_query(db,
                 "SELECT key, is_listing, version, validator, links, path FROM source_items"
                 " WHERE source_id = $1 AND is_pending ORDER BY place LIMIT 1",
                 db_uuid(id));
    if (source.is_syncing && item.count) {
        take_item(db, &source, item);
        return true;
    }
    bool is_held = hold(db, &source);
    if (is_held && source.is_syncing) {
        finish(db, &source);
    } else if (is_held) {
        db_query(db, sync_begin_sql, db_uuid(id));
    }
    return db_commit(db);
}

/* A workspace syncs one source at a time, so its slow sites cannot take every runner. */
static bool takes_turn(struct db *db, struct uuid id)
{
    struct db_rows turn = db_query(db,
                                   "SELECT pg_try_advisory_lock(uuid_hash_extended(workspace_id,"
                                   " hashtext('source sync'))) FROM sources WHERE id = $1",
                                   db_uuid(id));
    return turn.count == 0 || db_get_bool(turn, 0, 0);
}

static bool has_others_due(struct db *db, struct uuid id)
{
    return db_query(db,
                    "SELECT FROM sources s JOIN sources other USING (workspace_id)"
                    " WHERE s.id = $1 AND other.id <> $1 AND other.due_at <= now()"
                    " AND source_may_sync(other)",
                    db_uuid(id))
        .count;
}

static enum job_outcome run_step(struct db *db, struct str subject)
{
    struct arena *lasting = db->arena;
    int64_t until_ms = clock_monotonic_ms() + STEP_MS;
    struct uuid id;
    bool goes_on = uuid_from_text(subject, &id);
    if (goes_on && !takes_turn(db, id)) {
        job_enqueue(db, &sync_job, subject, 1);
        return JOB_DONE;
    }
    while (goes_on && !db->failure && clock_monotonic_ms() < until_ms) {
        db->arena = arena_new();
        goes_on = advance(db, id);
        arena_free(db->arena);
        db->arena = lasting;
    }
    if (goes_on && has_others_due(db, id)) {
        job_enqueue(db, &sync_job, subject, YIELD_S);
        return JOB_DONE;
    }
    return goes_on ? JOB_AGAIN : JOB_DONE;
}

const struct job_kind sync_job = {
    .name = "source sync", .run = run_step, .waits_on_any_host = true};

static enum job_outcome start_due(struct db *db, struct str subject)
{
    (void)subject;
    db_query(db,
             "INSERT INTO jobs (kind, subject) SELECT $1, id FROM sources s"
             " WHERE due_at <= now() AND source_may_sync(s)"
             " AND NOT EXISTS (SELECT FROM jobs WHERE kind = $1 AND subject = s.id::text"
             " AND (run_at < now() + interval '5 seconds' OR attempts > 0))",
             db_text(str_from(sync_job.name)));
    return JOB_DONE;
}

const struct job_kind sync_schedule_job = {
    .name = "source schedules", .run = start_due, .period_s = SCHEDULE_S};

void sync_request(struct db *db, const struct source *source)
{
    db_query(db,
             "UPDATE sources SET wants_again = true,"
             " due_at = CASE WHEN is_syncing THEN due_at ELSE now() END WHERE id = $1",
             db_uuid(source->id));
    job_enqueue(db, &sync_job, uuid_to_text(db->arena, source->id), 0);
}
