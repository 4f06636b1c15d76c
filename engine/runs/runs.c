#include "runs/runs.h"

#include "accounts/records.h"
#include "gate/listing.h"
#include "runs/door.h"

#define MAX_WORKING 5

EMBED(run_begin_sql, "engine/runs/run_begin.sql");
EMBED(runs_list_sql, "engine/runs/runs_list.sql");
EMBED(runs_changes_sql, "engine/runs/runs_changes.sql");

void run_begin(struct call *call, struct db *db, struct str kind)
{
    struct arena *arena = call->arena;
    /* Its row is locked from here on, so that calls at one time are counted in turn. */
    struct str door = run_door_open(call, db);
    struct db_rows made =
        db_query(db, run_begin_sql, db_uuid(call->workspace.id), db_uuid(call->authority->user),
                 db_uuid(call->authority->grant), db_text(door), db_text(call->endpoint->toolsets),
                 db_text(call->endpoint->deny_tools), db_text(kind),
                 db_text(json_to_text(arena, call->arguments)), db_int(MAX_WORKING));
    if (!made.count) {
        call_refuse(call, "conflict",
                    "The user has %d runs under way in this workspace, which is the limit. Wait "
                    "for one to end, or cancel one.",
                    MAX_WORKING);
        return;
    }
    struct uuid id = db_get_uuid(made, 0, 0);
    job_enqueue(db, &run_job, uuid_to_text(arena, id), 0);
    call->json =
        json_first(run_list(db, &(struct run_filter){.workspace = call->workspace.id, .id = id}));
    if (call->json) {
        run_take_position(call->json);
        json_put_text(arena, call->json, "message",
                      STR("It runs in the background. Call get_run every few seconds until its "
                          "status is no longer working."));
    }
}

bool run_cancel(struct db *db, struct uuid workspace, struct uuid id)
{
    return db_query(db,
                    "UPDATE runs SET state = 'cancelled', note = 'It was cancelled.',"
                    " updated_at = now() WHERE workspace_id = $1 AND id = $2 AND state = 'working'"
                    " RETURNING id",
                    db_uuid(workspace), db_uuid(id))
        .count;
}

bool run_filter_after(struct run_filter *filter, struct str position)
{
    int64_t us = 0;
    bool is_valid =
        !position.len || (str_to_int(str_cut(&position, ':'), &us) && us > 0 &&
                          us <= LISTING_MAX_NUMBER && uuid_from_text(position, &filter->before_id));
    filter->before_us = is_valid ? us : 0;
    return is_valid;
}

struct json *run_list(struct db *db, const struct run_filter *filter)
{
    static const struct field fields[] = {{"position", FIELD_TEXT},
                                          {"run_id", FIELD_UUID},
                                          {"kind", FIELD_TEXT},
                                          {"status", FIELD_TEXT},
                                          {"progress", FIELD_TEXT},
                                          {"stopped_by", FIELD_TEXT},
                                          {"initiator", FIELD_TEXT},
                                          {"agent", FIELD_TEXT},
                                          {"created_at", FIELD_TIME},
                                          {"updated_at", FIELD_TIME},
                                          {"reverted_at", FIELD_TIME},
                                          {"steps", FIELD_INT},
                                          {"tokens", FIELD_INT},
                                          {"pages_read", FIELD_INT},
                                          {"pages_total", FIELD_INT},
                                          {"pages_changed", FIELD_INT},
                                          {0}};
    return records_from(
        db->arena,
        db_query(db, runs_list_sql, db_uuid(filter->workspace), db_uuid(filter->id),
                 db_text(filter->status),
                 db_time(filter->before_us ? filter->before_us : LISTING_MAX_NUMBER),
                 db_uuid(filter->before_id), db_int(filter->limit)),
        fields);
}

struct str run_take_position(struct json *record)
{
    struct str position = json_text(record->first);
    record->first = record->first->next;
    record->count--;
    return position;
}

struct json *run_report(struct db *db, struct uuid id, struct uuid reader, bool is_owner)
{
    static const struct field fields[] = {
        {"instructions", FIELD_TEXT}, {"summary", FIELD_TEXT}, {"counts", FIELD_JSON}, {0}};
    return json_first(records_from(
        db->arena,
        db_query(db,
                 "SELECT CASE WHEN user_id = $2 OR $3 THEN orders::json ->> 'instructions' END,"
                 " CASE WHEN user_id = $2 OR $3 OR (events IS NULL"
                 " AND coalesce(counts::json ->> 'failed_search', '0') = '0') THEN summary END,"
                 " coalesce(counts, 'null') FROM runs WHERE id = $1",
                 db_uuid(id), db_uuid(reader), db_bool(is_owner)),
        fields));
}

struct json *run_changes(struct db *db, struct uuid id, int64_t limit)
{
    static const struct field fields[] = {{"path", FIELD_TEXT}, {"change", FIELD_TEXT}, {0}};
    return records_from(db->arena, db_query(db, runs_changes_sql, db_uuid(id), db_int(limit)),
                        fields);
}

struct db_rows run_findings(struct db *db, struct uuid id, struct uuid reader, bool is_owner,
                            struct str kind, int64_t after, int64_t limit)
{
    return db_query(db,
                    "SELECT n, finding FROM run_findings WHERE run_id = $1 AND n > $3"
                    " AND ($2 IS NULL OR kind = $2) AND (kind <> 'failed_search' OR $6"
                    " OR (SELECT user_id FROM runs WHERE id = $1) = $5) ORDER BY n LIMIT $4",
                    db_uuid(id), db_text(kind), db_int(after), db_int(limit), db_uuid(reader),
                    db_bool(is_owner));
}
