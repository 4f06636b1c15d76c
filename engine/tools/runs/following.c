/* get_run, list_runs and cancel_run. */
#include "base/text.h"
#include "gate/listing.h"
#include "runs/agents.h"
#include "runs/runs.h"

#define SHOWN_CHANGES 40
#define SHOWN_INSTRUCTION_BYTES 1024

/* NULL after a refusal. */
static struct json *find(struct call *call, struct db *db, struct uuid *id)
{
    struct json *record = NULL;
    if (uuid_from_text(call_text(call, "run_id"), id) && !uuid_is_nil(*id)) {
        record = json_first(
            run_list(db, &(struct run_filter){.workspace = call->workspace.id, .id = *id}));
    }
    if (record) {
        run_take_position(record);
    } else {
        call_refuse(call, "not_found", "The workspace has no such run. Call list_runs.");
    }
    return record;
}

static void put_members(struct listing *listing, const struct json *record)
{
    JSON_EACH (member, record) {
        listing_put(listing, member->key.ptr, json_share(listing->call->arena, member));
    }
}

static void put_report(struct listing *listing, struct db *db, struct uuid id)
{
    struct call *call = listing->call;
    struct json *report =
        run_report(db, id, call->authority->user, call->workspace.role == ROLE_OWNER);
    struct json *instructions = json_get(report, "instructions");
    if (json_is(instructions, JSON_STRING)) {
        instructions->text =
            text_truncate(call->arena, instructions->text, SHOWN_INSTRUCTION_BYTES);
    }
    put_members(listing, report);
    listing_put(listing, "changes", run_changes(db, id, SHOWN_CHANGES));
}

static void get(struct call *call, struct db *db)
{
    int64_t after;
    struct uuid id;
    const struct json *record = listing_number(call, &after, NULL) ? find(call, db, &id) : NULL;
    if (!record) {
        return;
    }
    struct listing listing = listing_start(call, "findings");
    put_members(&listing, record);
    if (!after) {
        put_report(&listing, db, id);
    }
    struct db_rows rows =
        run_findings(db, id, call->authority->user, call->workspace.role == ROLE_OWNER,
                     call_text(call, "finding"), after, listing_rows_wanted(call));
    for (int row = 0; row < rows.count; row++) {
        if (!listing_add(&listing, json_parse_stored(call->arena, db_get_text(rows, row, 1)),
                         arena_printf(call->arena, "%lld", (long long)db_get_int(rows, row, 0)))) {
            break;
        }
    }
}

static void list(struct call *call, struct db *db)
{
    struct run_filter filter = {.workspace = call->workspace.id,
                                .status = call_text(call, "status"),
                                .limit = listing_rows_wanted(call)};
    if (!run_filter_after(&filter, listing_position(call))) {
        listing_refuse_cursor(call);
    }
    if (call->refusal) {
        return;
    }
    struct listing listing = listing_start(call, "runs");
    if (!filter.before_us && call->workspace.role == ROLE_OWNER &&
        call->authority->scopes & SCOPE_ADMIN) {
        listing_put(&listing, "agents", agent_list_briefly(db, call->workspace.id, STR_NONE));
    }
    JSON_EACH (record, run_list(db, &filter)) {
        struct str position = run_take_position(record);
        if (!listing_add(&listing, json_share(call->arena, record), position)) {
            break;
        }
    }
}

static void cancel(struct call *call, struct db *db)
{
    struct uuid id;
    if (!find(call, db, &id)) {
        return;
    }
    if (call->workspace.role < ROLE_OWNER &&
        !db_query(db, "SELECT FROM runs WHERE id = $1 AND user_id = $2", db_uuid(id),
                  db_uuid(call->authority->user))
             .count) {
        call_refuse(call, "forbidden", "Only whoever started a run, or an owner, can cancel it.");
        return;
    }
    run_cancel(db, call->workspace.id, id);
    struct json *record = find(call, db, &id);
    if (record) {
        call->json = record;
    }
}

TOOL(runs, get_run, .run = get);
TOOL(runs, list_runs, .run = list);
TOOL(runs, cancel_run, .run = cancel);
