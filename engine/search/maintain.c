/* Decides when to fold and what to merge. Each step is a transaction, so any of them can be lost.
 */
#include "search/maintain.h"
#include "search/segment.h"

#include <malloc.h>

/* So many segments of one tier become one of the next, which holds this many times more chunks. */
#define FAN_IN 4
#define TOP_TIER 3
/* A segment that has lost more is written afresh. */
#define MOST_REMOVED_PERCENT 25
#define LOAD_WAIT_S 2
#define BURST_MS 500
#define BURST_WAIT_S 1
#define VACUUM_CHANGES 2000
#define SEGMENT_LOCK "uuid_hash_extended($1, hashtext('search segments'))"

struct policy {
    int64_t least_fold;
    int64_t most_fold;
};

/* Every query reads the pending changes, so they are kept few. */
static const struct policy policies[] = {
    [UPKEEP_JOB] = {128, 16383},    [UPKEEP_LOAD_START] = {2000, 16383},
    [UPKEEP_LOAD] = {15000, 16383}, [UPKEEP_LOAD_END] = {1, 16383},
    [UPKEEP_FORGET] = {1, 2048},
};

/* Below 1,024 chunks, 4,096 and 16,384; larger segments are left as they are. */
static int tier_of(int64_t size)
{
    int tier = 0;
    for (int64_t limit = 1024; size >= limit && tier < TOP_TIER; limit *= FAN_IN) {
        tier++;
    }
    return tier;
}

static bool merge_some(struct db *db, struct uuid collection, enum upkeep upkeep)
{
    struct db_rows rows = db_query(db,
                                   "SELECT id, size, removed, removed > weeded FROM search_segments"
                                   " WHERE collection = $1 ORDER BY first_chunk",
                                   db_uuid(collection));
    struct db_value tiers[TOP_TIER][FAN_IN];
    size_t counts[TOP_TIER] = {0};
    for (int row = 0; row < rows.count; row++) {
        struct db_value id = db_int(db_get_int(rows, row, 0));
        int64_t size = db_get_int(rows, row, 1);
        int tier = tier_of(size);
        if (db_get_int(rows, row, 2) * 100 > size * MOST_REMOVED_PERCENT) {
            segment_merge(db, collection, db_array(db->arena, id, &id, 1, 1));
            return true;
        }
        if (upkeep == UPKEEP_FORGET && db_get_bool(rows, row, 3)) {
            segment_weed(db, collection, id);
            return true;
        }
        if (tier < TOP_TIER) {
            tiers[tier][counts[tier]++] = id;
        }
        if (tier < TOP_TIER && counts[tier] == FAN_IN) {
            segment_merge(db, collection, db_array(db->arena, id, tiers[tier], FAN_IN, 1));
            return true;
        }
    }
    return false;
}

/*
 * A fold writes a row for each term, however few chunks have it. Under a burst of writes a job
 * therefore lets the changes gather, and does not chase them with one small fold after another.
 */
static bool lets_changes_gather(struct db *db, struct uuid collection, int64_t pending)
{
    bool waits = pending < policies[UPKEEP_JOB].most_fold &&
                 db_query(db,
                          "SELECT FROM search_segments WHERE collection = $1"
                          " AND made_at BETWEEN now() - $2 * interval '1 ms' AND now()",
                          db_uuid(collection), db_int(BURST_MS))
                     .count;
    if (waits) {
        job_enqueue(db, &search_job, uuid_to_text(db->arena, collection), BURST_WAIT_S);
    }
    return waits;
}

static bool is_fold_due(struct db *db, struct uuid collection, enum upkeep upkeep)
{
    struct db_rows rows =
        db_query(db,
                 "SELECT count(*), bool_or(terms = '') FROM (SELECT terms FROM search_pending"
                 " WHERE collection = $1 LIMIT $2) some_pending",
                 db_uuid(collection), db_int(policies[upkeep].most_fold));
    int64_t pending = db_get_int(rows, 0, 0);
    bool has_enough = pending >= policies[upkeep].least_fold;
    if (upkeep != UPKEEP_JOB) {
        return has_enough;
    }
    /* No query sees a chunk that a load left unweighed, so a job does not let one wait. */
    return db_get_bool(rows, 0, 1) || (has_enough && !lets_changes_gather(db, collection, pending));
}

/* Many small folds cost several times what one large one does, so a job leaves a load alone. */
static bool may_run(struct db *db, struct uuid collection, enum upkeep upkeep)
{
    if (upkeep == UPKEEP_JOB &&
        !db_get_bool(
            db_query(db, "SELECT pg_try_advisory_xact_lock(" LOAD_LOCK ")", db_uuid(collection)), 0,
            0)) {
        /* If the load is cut short, what it left is this job's. */
        job_enqueue(db, &search_job, uuid_to_text(db->arena, collection), LOAD_WAIT_S);
        return false;
    }
    db_query(db, "SELECT pg_advisory_xact_lock(" SEGMENT_LOCK ")", db_uuid(collection));
    return true;
}

bool upkeep_step(struct db *db, struct uuid collection, enum upkeep upkeep)
{
    struct arena *outer = db->arena;
    db->arena = arena_new();
    db_script(db, "BEGIN; SET LOCAL enable_seqscan = off");
    bool did_some = false;
    int64_t folded = 0;
    if (may_run(db, collection, upkeep)) {
        did_some = merge_some(db, collection, upkeep);
        if (!did_some && is_fold_due(db, collection, upkeep)) {
            folded = segment_fold(db, collection, policies[upkeep].most_fold);
            did_some = true;
        }
    }
    did_some &= db_commit(db);
    if (folded >= VACUUM_CHANGES) {
        /* Until autovacuum came, each query would step over the dead rows. */
        db_script(db, "VACUUM (SKIP_LOCKED, TRUNCATE off) search_pending");
    }
    arena_free(db->arena);
    db->arena = outer;
    if (did_some) {
        /* Each thread that has ever folded would otherwise keep a fold's worth of memory. */
        malloc_trim(0);
    }
    return did_some;
}

bool search_forget(struct db *db, struct uuid collection)
{
    if (upkeep_step(db, collection, UPKEEP_FORGET)) {
        return true;
    }
    db_query(db, "SELECT forget_vectors($1)", db_uuid(collection));
    return false;
}

static enum job_outcome run_job(struct db *db, struct str subject)
{
    struct uuid collection;
    return uuid_from_text(subject, &collection) && upkeep_step(db, collection, UPKEEP_JOB)
               ? JOB_AGAIN
               : JOB_DONE;
}

const struct job_kind search_job = {.name = "search", .run = run_job};
