#include "runs/agents.h"

#include "accounts/grant.h"
#include "accounts/records.h"
#include "base/text.h"
#include "gate/approvals.h"
#include "gate/gate.h"
#include "runs/door.h"
#include "runs/runs.h"
#include "runs/schedule.h"
#include "webhooks/webhook.h"

#include <ctype.h>
#include <time.h>

#define MAX_AGENTS 20
#define BRIEF_BYTES 255
#define APP_ADOPTED_AGENTS "ngx-mcp-agents"

EMBED(agent_save_sql, "engine/runs/agent_save.sql");
EMBED(agent_list_sql, "engine/runs/agent_list.sql");
EMBED(agent_wake_sql, "engine/runs/agent_wake.sql");

struct json *agent_list(struct db *db, struct uuid workspace, struct str name)
{
    static const struct field fields[] = {{"name", FIELD_TEXT},
                                          {"kind", FIELD_TEXT},
                                          {"schedule", FIELD_TEXT},
                                          {"next_run_at", FIELD_TIME},
                                          {"events", FIELD_JSON},
                                          {"status", FIELD_TEXT},
                                          {"runs_as", FIELD_TEXT},
                                          {"adopted", FIELD_BOOL},
                                          {"instructions", FIELD_TEXT},
                                          {"version", FIELD_UUID},
                                          {0}};
    return records_from(db->arena, db_query(db, agent_list_sql, db_uuid(workspace), db_text(name)),
                        fields);
}

struct json *agent_list_briefly(struct db *db, struct uuid workspace, struct str name)
{
    struct json *brief = json_new(db->arena, JSON_ARRAY);
    JSON_EACH (agent, agent_list(db, workspace, name)) {
        struct json *entry = json_push(brief, json_new(db->arena, JSON_OBJECT));
        JSON_EACH (member, agent) {
            if (json_is(member, JSON_STRING)) {
                member->text = text_truncate(db->arena, member->text, BRIEF_BYTES);
            }
            if (!str_has_word(STR("runs_as version"), member->key)) {
                json_push(entry, json_share(db->arena, member));
            }
        }
    }
    return brief;
}

static bool is_name(struct str name)
{
    size_t len = 0;
    while (len < name.len &&
           (islower((unsigned char)name.ptr[len]) || isdigit((unsigned char)name.ptr[len]) ||
            strchr("-_", name.ptr[len]))) {
        len++;
    }
    return len == name.len;
}

static const char *check_events(struct call *call, struct db *db)
{
    const struct json *known = webhook_event_names(db);
    JSON_EACH (event, json_get(call->arguments, "events")) {
        if (!json_lists(known, json_text(event))) {
            return arena_printf(call->arena, "Each of `events` must be one of %.*s.",
                                STR_FMT(json_to_text(call->arena, known)))
                .ptr;
        }
    }
    return NULL;
}

static const struct tool *starter_of(struct call *call)
{
    return registry_find(
        arena_printf(call->arena, "run_docs_%.*s", STR_FMT(call_text(call, "kind"))));
}

static const char *check_orders(struct call *call, struct db *db, int64_t first_at)
{
    struct str kind = call_text(call, "kind");
    bool has_schedule = call_text(call, "schedule").len;
    if (!is_name(call_text(call, "name"))) {
        return "`name` may have only a-z, 0-9, - and _.";
    }
    if (!gate_offers(call->endpoint, starter_of(call))) {
        return "This endpoint does not offer runs of that `kind`.";
    }
    if (!str_trim(call_text(call, "instructions")).len && !str_is(kind, "analyze")) {
        return "Say in `instructions` what the agent is to do.";
    }
    if (has_schedule && !first_at) {
        return "`schedule` must be an interval of 1m or more, such as 6h, or a cron expression in "
               "UTC that comes due, such as \"0 9 * * mon\".";
    }
    if (!has_schedule && !json_first(json_get(call->arguments, "events"))) {
        return "Give a `schedule`, `events`, or both.";
    }
    return check_events(call, db);
}

static void lock_agents(struct db *db, struct uuid workspace)
{
    db_query(db, "SELECT pg_advisory_xact_lock(uuid_hash_extended($1, hashtext('agents')))",
             db_uuid(workspace));
}

void agent_enable(struct call *call, struct db *db)
{
    struct arena *arena = call->arena;
    struct db_value workspace = db_uuid(call->workspace.id);
    struct str name = call_text(call, "name");
    struct str schedule = call_text(call, "schedule");
    int64_t first_at = schedule_next(schedule, time(NULL));
    const char *problem = check_orders(call, db, first_at);
    if (problem) {
        call_refuse(call, "invalid_arguments", "%s", problem);
        return;
    }
    /* Its runs start with no call of that tool, so the yes is needed now. */
    if (approvals_needed(starter_of(call)) && !call_has_owners_yes(call)) {
        return;
    }
    lock_agents(db, call->workspace.id);
    if (db_query(db, "SELECT FROM agents WHERE workspace_id = $1 AND name <> $2", workspace,
                 db_text(name))
            .count >= MAX_AGENTS) {
        call_refuse(call, "conflict", "A workspace may have %d agents. Turn one off first.",
                    MAX_AGENTS);
        return;
    }
    const struct json *events = json_get(call->arguments, "events");
    struct str door = run_door_open(call, db);
    db_query(db, agent_save_sql, workspace, db_text(name), db_uuid(call->authority->grant),
             db_text(events ? json_to_text(arena, events) : STR("[]")), db_text(door),
             db_text(call_text(call, "kind")), db_text(json_to_text(arena, call->arguments)),
             db_text(schedule.len ? schedule : STR_NONE), db_int(first_at),
             db_text(call->endpoint->toolsets), db_text(call->endpoint->deny_tools));
}

bool agent_remove(struct db *db, struct uuid workspace, struct str name)
{
    struct db_rows gone = db_query(db,
                                   "DELETE FROM subscribers WHERE id = (SELECT id FROM agents"
                                   " WHERE workspace_id = $1 AND name = $2) RETURNING id",
                                   db_uuid(workspace), db_text(name));
    struct db_rows working = db_query(
        db, "SELECT id FROM runs WHERE workspace_id = $1 AND state = 'working' AND agent_id = $2",
        db_uuid(workspace), db_uuid(db_get_uuid(gone, 0, 0)));
    run_cancel(db, workspace, db_get_uuid(working, 0, 0));
    return gone.count;
}

/* The app is made when it is first needed. Nil if an administrator has revoked it. */
static struct uuid adopters_grant(struct db *db, struct uuid workspace, struct uuid owner)
{
    db_select(db,
              "INSERT INTO apps (client_id, name, kind, policy_scope) VALUES ('" APP_ADOPTED_AGENTS
              "', 'Adopted agents', 'built-in', 'mcp:admin') ON CONFLICT DO NOTHING");
    struct db_rows app = db_query(
        db,
        "SELECT id, (SELECT g.id FROM grants g WHERE g.user_id = $2 AND g.app_id = apps.id AND"
        " is_backed($1, g.id, NULL) LIMIT 1) FROM apps WHERE client_id = '" APP_ADOPTED_AGENTS
        "' AND kind = 'built-in'",
        db_uuid(workspace), db_uuid(owner));
    struct uuid grant = db_get_uuid(app, 0, 1);
    return uuid_is_nil(grant)
               ? grant_create(db, &(struct grant_terms){.user = owner,
                                                        .app = db_get_uuid(app, 0, 0),
                                                        .scopes = scopes_implied(SCOPE_ADMIN),
                                                        .resource = STR("agents"),
                                                        .workspaces = &workspace,
                                                        .workspace_count = 1})
               : grant;
}

const char *agent_adopt(struct db *db, struct uuid workspace, struct str name, struct uuid version,
                        struct uuid owner)
{
    lock_agents(db, workspace);
    if (db_query(db,
                 "SELECT FROM agents WHERE workspace_id = $1 AND name = $2"
                 " AND NOT is_present('doors', door)",
                 db_uuid(workspace), db_text(name))
            .count) {
        return "the endpoint that enabled that agent has been removed, so enable it again through "
               "another";
    }
    struct uuid grant = adopters_grant(db, workspace, owner);
    struct db_rows adopted =
        db_query(db,
                 "UPDATE subscribers SET grant_id = $3 WHERE id = (SELECT id FROM"
                 " agents WHERE workspace_id = $1 AND name = $2 AND version = $4)"
                 " RETURNING is_backed($1, $3, NULL)",
                 db_uuid(workspace), db_text(name), db_uuid(grant), db_uuid(version));
    return !adopted.count ? "that agent has changed or gone since you saw it, so look again"
           : db_get_bool(adopted, 0, 0)
               ? NULL
               : "an administrator has paused your connected apps, or revoked adopted agents";
}

/*
 * The agent's row is locked, so each time and each event starts one run on one node. A time that
 * comes during its last run is skipped; events wait for that to end.
 */
static enum job_outcome wake(struct db *db, struct str subject)
{
    struct uuid id;
    if (!uuid_from_text(subject, &id)) {
        return JOB_DONE;
    }
    db_begin(db);
    struct db_rows agent = db_query(db,
                                    "SELECT workspace_id, schedule, next_at <= now(), now() FROM "
                                    "agents WHERE id = $1 FOR UPDATE",
                                    db_uuid(id));
    bool is_due = db_get_bool(agent, 0, 2);
    if (is_due) {
        int64_t next =
            schedule_next(db_get_text(agent, 0, 1), db_get_unix_us(agent, 0, 3) / 1000000);
        db_query(
            db,
            "WITH agent AS (UPDATE agents SET next_at = to_timestamp($2) WHERE id = $1 RETURNING *)"
            " INSERT INTO jobs (kind, subject, run_at) SELECT 'agent', id, next_at FROM agent",
            db_uuid(id), db_int(next));
    }
    if (agent.count &&
        !db_query(
             db, "SELECT FROM runs WHERE workspace_id = $1 AND state = 'working' AND agent_id = $2",
             db_uuid(db_get_uuid(agent, 0, 0)), db_uuid(id))
             .count) {
        db_query(db, agent_wake_sql, db_uuid(id), db_bool(is_due));
    }
    db_commit(db);
    return JOB_DONE;
}

const struct job_kind agent_job = {.name = "agent", .run = wake};
