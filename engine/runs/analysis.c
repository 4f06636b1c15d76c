/*
 * The checks that need no model. What they learn is held in memory, so an analysis that is
 * interrupted begins again.
 */
#include "runs/run.h"

#include "db/table.h"
#include "runs/chat.h"
#include "runs/survey.h"

#define KEPT_ANALYSES 10

EMBED(analyze_pages_json, "engine/runs/analyze_pages.json");
EMBED(analysis_trim_sql, "engine/runs/analysis_trim.sql");

static const struct tool *step_tool;
static atomic_bool is_under_way;

static void run_stage(struct call *call, struct db *db)
{
    struct survey *survey = call->context;
    struct str stage = call_text(call, "stage");
    survey->searcher = call->workspace.role == ROLE_OWNER ? UUID_NIL : call->authority->user;
    (str_is(stage, "list")   ? survey_list
     : str_is(stage, "read") ? survey_read
                             : survey_searches)(survey, db);
    struct json *result = call_return_json(call);
    json_put_int(call->arena, result, "pages_read", (int64_t)survey->read);
    json_put_int(call->arena, result, "pages_total", (int64_t)survey->count);
}

void analysis_start(struct arena *arena)
{
    static const struct tool_handler handler = {.declaration = analyze_pages_json,
                                                .run = run_stage};
    step_tool = registry_read(arena, &runs_toolset, &handler);
}

static bool invoke_stage(struct run *run, struct survey *survey, const char *stage)
{
    struct arena *arena = run->db->arena;
    struct json *arguments = json_new(arena, JSON_OBJECT);
    json_put_text(arena, arguments, "stage", str_from(stage));
    struct step step = {.invocation = {.arena = arena,
                                       .own_tool = step_tool,
                                       .tool_name = STR("analyze_pages"),
                                       .arguments = arguments,
                                       .context = survey}};
    if (!step_take(&step, run)) {
        return false;
    }
    const struct call *call = &step.invocation.call;
    if (call->refusal) {
        run_end(run, call->refusal, "A step was refused. The ledger has the reason.");
        return false;
    }
    db_query(run->db,
             "UPDATE runs SET pages_read = $2, pages_total = $3, updated_at = now(),"
             " note = format('Read %s of %s pages.', $2, $3) WHERE id = $1 AND state = 'working'",
             db_uuid(run->id), db_int((int64_t)survey->read), db_int((int64_t)survey->count));
    return true;
}

/* Each step has the authority of its own moment. */
static bool take_step(const struct run *begun, struct survey *survey, const char *stage)
{
    struct db *db = begun->db;
    struct arena *lasting = db->arena;
    db->arena = arena_new();
    struct run run;
    bool is_taken = run_load(db, begun->id, &run) && invoke_stage(&run, survey, stage);
    arena_free(db->arena);
    db->arena = lasting;
    return is_taken;
}

static void keep_findings(const struct run *run, const struct survey *survey)
{
    struct db *db = run->db;
    struct db_table table = {.cells.arena = db->arena};
    struct json *counts = json_new(db->arena, JSON_OBJECT);
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        json_put_int(db->arena, counts, finding_names[kind], survey->counts[kind]);
        for (size_t i = 0; i < BUF_COUNT(&survey->findings[kind], struct str); i++) {
            db_table_add(&table, db_text(str_from(finding_names[kind])),
                         db_text(BUF_ITEMS(&survey->findings[kind], struct str)[i]));
        }
    }
    db_query(db,
             "INSERT INTO run_findings SELECT $1, n, kind, finding"
             " FROM unnest($2, $3) WITH ORDINALITY found (kind, finding, n)",
             db_uuid(run->id), db_texts(&table, 0), db_texts(&table, 1));
    db_query(db, "UPDATE runs SET counts = $2 WHERE id = $1", db_uuid(run->id),
             db_text(json_to_text(db->arena, counts)));
    db_query(db, analysis_trim_sql, db_uuid(run->id), db_int(KEPT_ANALYSES));
    if (!chat_is_offered() || json_is(json_get(run->orders, "use_model"), JSON_FALSE)) {
        run_end(run, NULL, "Done.");
    }
}

static bool analyze(const struct run *run)
{
    struct survey survey = {.arena = run->db->arena,
                            .workspace = run->workspace,
                            .under = run->under,
                            .stale_days = json_int_or(json_get(run->orders, "stale_days"), 0)};
    bool goes_on = take_step(run, &survey, "list");
    while (goes_on && survey.read < survey.count) {
        goes_on = take_step(run, &survey, "read");
    }
    if (!goes_on || !take_step(run, &survey, "searches")) {
        return false;
    }
    survey_conclude(&survey);
    if (run_hold(run)) {
        keep_findings(run, &survey);
        db_commit(run->db);
    }
    return true;
}

/* One at a time, which bounds their memory and leaves runners for other jobs. */
enum job_outcome analysis_run(struct run *run)
{
    if (atomic_exchange(&is_under_way, true)) {
        return run_later(run, 1);
    }
    bool is_done = analyze(run);
    is_under_way = false;
    return is_done ? JOB_AGAIN : run_later(run, 1);
}
