#include "runs/run.h"

#include "runs/chat.h"
#include "runs/question.h"

#define EXPIRY_BATCH 100
#define AWAIT_NGINX_S 5

EMBED(run_load_sql, "engine/runs/run_load.sql");
EMBED(cancel_task_json, "engine/runs/cancel_task.json");

enum column {
    WORKSPACE,
    KIND,
    INITIATOR,
    ORDERS,
    EVENTS,
    COUNTS,
    STEPS,
    TOKENS,
    FAILURES,
    APPROVAL,
    MAY_USE_MODEL,
    GRANT,
    USER,
    APP,
    SCOPE,
    AUDIT_MODE,
    GRANT_STATE,
    ROLE,
    DOOR_IS_PRESENT,
    DOOR_THEN,
    DOOR_NOW = DOOR_THEN + 2,
};

static struct arena *lasting;
static const struct tool *cancel_own_tool;

static bool door_offers(struct db_rows row, const struct tool *tool)
{
    bool offers = true;
    for (int column = DOOR_THEN; column <= DOOR_NOW; column += 2) {
        offers &=
            gate_offers(&(struct wire_endpoint){.toolsets = db_get_text(row, 0, column),
                                                .deny_tools = db_get_text(row, 0, column + 1)},
                        tool);
    }
    return offers;
}

/* A model sees no pictures here, and a file's move leaves no revision to revert. */
static struct wire_endpoint endpoint_of(struct arena *arena, const struct run *run,
                                        struct db_rows row)
{
    struct buf denied = {.arena = arena};
    buf_puts(&denied, "get_media move_media");
    for (const struct tool *tool = registry_first(); tool; tool = tool->next) {
        if (strcmp(tool->toolset->name, "pages") == 0 && !door_offers(row, tool)) {
            buf_printf(&denied, " %.*s", STR_FMT(tool->name));
        }
    }
    return (struct wire_endpoint){.surface = WIRE_SURFACE_MCP,
                                  .audit_mode = run->is_analysis,
                                  .is_pinned = true,
                                  .workspace = uuid_to_text(arena, run->workspace),
                                  .toolsets = STR("pages"),
                                  .deny_tools = buf_str(&denied)};
}

static const char *obstacle_of(const struct run *run, struct db_rows row)
{
    if (!str_is(db_get_text(row, 0, GRANT_STATE), "live")) {
        return "The connection that started it was ended or paused.";
    }
    if (run->authority.best_role == ROLE_NONE || !(run->authority.scopes & SCOPE_READ)) {
        return "The connection that started it has lost its access to the workspace.";
    }
    if (str_is(db_get_text(row, 0, DOOR_IS_PRESENT), "false")) {
        return "The endpoint that started it has been removed.";
    }
    struct str starter = arena_printf(run->db->arena, "run_docs_%.*s", STR_FMT(run->kind));
    return door_offers(row, registry_find(starter))
               ? NULL
               : "The endpoint that started it no longer offers such runs.";
}

bool run_load(struct db *db, struct uuid id, struct run *run)
{
    struct arena *arena = db->arena;
    struct db_rows row = db_query(db, run_load_sql, db_uuid(id));
    if (!row.count) {
        return false;
    }
    *run = (struct run){
        .db = db,
        .id = id,
        .workspace = db_get_uuid(row, 0, WORKSPACE),
        .kind = db_get_text(row, 0, KIND),
        .initiator = arena_copy(arena, db_get_text(row, 0, INITIATOR)).ptr,
        .orders = json_parse_stored(arena, db_get_text(row, 0, ORDERS)),
        .events = db_get_text(row, 0, EVENTS),
        .counts = db_get_text(row, 0, COUNTS),
        .steps = db_get_int(row, 0, STEPS),
        .tokens = db_get_int(row, 0, TOKENS),
        .failures = db_get_int(row, 0, FAILURES),
        .approval = db_get_uuid(row, 0, APPROVAL),
        .may_use_model = db_get_bool(row, 0, MAY_USE_MODEL),
        .awaits_nginx = !db_get_text(row, 0, DOOR_IS_PRESENT).ptr,
        .is_analysis = str_is(db_get_text(row, 0, KIND), "analyze"),
        .authority = {.grant = db_get_uuid(row, 0, GRANT),
                      .user = db_get_uuid(row, 0, USER),
                      .app = db_get_uuid(row, 0, APP),
                      .scopes = scopes_implied(scopes_parse(db_get_text(row, 0, SCOPE), NULL)),
                      .best_role = (uint8_t)role_parse(db_get_text(row, 0, ROLE)),
                      .audit_mode = db_get_bool(row, 0, AUDIT_MODE)}};
    struct str under = json_text(json_get(run->orders, "under"));
    path_of_subtree(arena, under.ptr ? under : STR(""), &run->under);
    run->endpoint = endpoint_of(arena, run, row);
    const char *obstacle = obstacle_of(run, row);
    if (obstacle) {
        run_end(run, "access_lost", obstacle);
    }
    return !obstacle;
}

void run_end(const struct run *run, const char *error, const char *note)
{
    db_query(run->db,
             "UPDATE runs SET state = CASE WHEN $2 IS NULL THEN 'completed' ELSE 'failed' END,"
             " error = $2, note = $3, updated_at = now() WHERE id = $1 AND state = 'working'",
             db_uuid(run->id), db_text(str_from(error)), db_text(str_from(note)));
}

void run_give_up(const struct run *run, const char *error, const char *note)
{
    if (run->is_analysis) {
        run_end(run, NULL,
                arena_printf(run->db->arena, "Done, without the model's review. %s", note).ptr);
    } else {
        run_end(run, error, note);
    }
}

void run_note(const struct run *run, const char *note)
{
    db_query(run->db,
             "UPDATE runs SET note = $2, updated_at = now() WHERE id = $1 AND state = 'working'",
             db_uuid(run->id), db_text(str_from(note)));
}

bool run_hold(const struct run *run)
{
    db_begin(run->db);
    if (db_query(run->db,
                 "UPDATE runs SET updated_at = now() WHERE id = $1 AND state = 'working'"
                 " RETURNING id",
                 db_uuid(run->id))
            .count) {
        return true;
    }
    db_rollback(run->db);
    return false;
}

enum job_outcome run_later(const struct run *run, int64_t delay_s)
{
    job_enqueue(run->db, &run_job, uuid_to_text(run->db->arena, run->id), delay_s);
    return JOB_DONE;
}

int64_t run_cap(const struct run *run, const char *name, int64_t most)
{
    int64_t asked = json_int_or(json_get(run->orders, name), most);
    return asked < most ? asked : most;
}

static enum job_outcome advance(struct db *db, struct str subject)
{
    struct uuid id;
    struct run run;
    if (!uuid_from_text(subject, &id) || !run_load(db, id, &run)) {
        return JOB_DONE;
    }
    if (run.awaits_nginx) {
        run_note(&run, "Waiting for nginx: none that has its endpoint is in touch.");
        return run_later(&run, AWAIT_NGINX_S);
    }
    if (run.is_analysis && !run.counts.ptr) {
        return analysis_run(&run);
    }
    if (!run.may_use_model) {
        return model_use_begin(&run);
    }
    struct db_rows next = db_query(db,
                                   "SELECT id, tool_call FROM run_messages"
                                   " WHERE run_id = $1 AND message IS NULL ORDER BY id LIMIT 1",
                                   db_uuid(id));
    return next.count ? tool_call_make(&run, db_get_int(next, 0, 0), db_get_text(next, 0, 1))
                      : turn_take(&run);
}

const struct job_kind run_job = {.name = "run", .run = advance, .is_slow = true};

/* A run lasts as long as the ledger rows that name it. */
static enum job_outcome expire(struct db *db, struct str subject)
{
    (void)subject;
    struct db_rows gone = db_query(db,
                                   "DELETE FROM runs WHERE id IN (SELECT id FROM runs WHERE "
                                   "created_at < now() - interval '1 day' * greatest($1, (SELECT "
                                   "ledger_days + 2 FROM settings)) LIMIT $2) RETURNING id",
                                   db_int(RUN_DAYS), db_int(EXPIRY_BATCH));
    return gone.count == EXPIRY_BATCH ? JOB_AGAIN : JOB_DONE;
}

const struct job_kind run_expiry_job = {.name = "run expiry", .run = expire, .period_s = 3600};

static void cancel_own(struct call *call, struct db *db)
{
    struct uuid id;
    if (uuid_from_text(call_text(call, "run_id"), &id) &&
        db_query(db, "SELECT FROM runs WHERE workspace_id = $1 AND id = $2 AND grant_id = $3",
                 db_uuid(call->workspace.id), db_uuid(id), db_uuid(call->authority->grant))
            .count) {
        json_put_bool(call->arena, call_return_json(call), "cancelled",
                      run_cancel(db, call->workspace.id, id));
    } else {
        call_refuse(call, "not_found", "This connection has no such task.");
    }
}

const struct tool *run_cancel_own_tool(void)
{
    return cancel_own_tool;
}

void runs_start(struct uv_loop_s *loop, const char *database_url, struct db_pipeline *writes)
{
    static const struct tool_handler canceller = {.declaration = cancel_task_json,
                                                  .keeps_books = cancel_own};
    lasting = arena_new();
    cancel_own_tool = registry_read(lasting, &runs_toolset, &canceller);
    analysis_start(lasting);
    steps_start(lasting);
    bridge_start(loop);
    questions_start(loop, database_url, writes);
}

void runs_stop(void)
{
    bridge_stop();
    questions_stop();
    arena_free(lasting);
}
