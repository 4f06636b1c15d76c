/* A workspace's runs, agents and chat hooks. */
#include "runs/runs.h"
#include "base/clock.h"
#include "console/page.h"
#include "console/readable.h"
#include "console/routes.h"
#include "ledger/ledger.h"
#include "runs/agents.h"
#include "runs/hooks.h"
#include "runs/revert.h"
#include "web/reply.h"

#define SHOWN_CHANGES 500

EMBED(console_runs_html, "engine/console/runs.html");
EMBED(console_run_html, "engine/console/run.html");
EMBED(console_agents_html, "engine/console/agents.html");

void runs_show(struct web_call *call)
{
    struct run_filter filter = {.workspace = call->workspace.id, .limit = PAGE_ROWS + 1};
    run_filter_after(&filter, page_text(call, "after"));
    struct json *data = page_data(call);
    page_cut(call, data, run_list(call->db, &filter), "position");
    page_show(call, "Runs", console_runs_html, data);
}

static void put_findings(struct web_call *call, struct json *data, struct uuid id)
{
    struct json *findings = json_new(call->arena, JSON_ARRAY);
    struct db_rows rows = run_findings(call->db, id, call->session.user, true, STR_NONE,
                                       page_offset(call), PAGE_ROWS + 1);
    for (int row = 0; row < rows.count; row++) {
        json_push(findings, json_parse_stored(call->arena, db_get_text(rows, row, 1)));
    }
    page_cut(call, data, findings, NULL);
}

void run_show(struct web_call *call)
{
    struct arena *arena = call->arena;
    struct uuid id = page_id(call, "id");
    struct json *data = json_first(
        run_list(call->db, &(struct run_filter){.workspace = call->workspace.id, .id = id}));
    if (!data) {
        reply_refuse_with_advice(call, 404, "There is no such run.", "It may have expired.");
        return;
    }
    json_put_text(arena, data, "id", uuid_to_text(arena, id));
    struct db_rows person = db_query(
        call->db, "SELECT email FROM runs JOIN users ON users.id = user_id WHERE runs.id = $1",
        db_uuid(id));
    json_put_text(arena, data, "person", db_get_text(person, 0, 0));
    JSON_EACH (part, run_report(call->db, id, call->session.user, true)) {
        json_put(data, part->key.ptr, json_share(arena, part));
        if (json_is(part, JSON_STRING)) {
            json_put(data, arena_printf(arena, "%s_lines", part->key.ptr).ptr,
                     readable_lines(arena, part));
        }
    }
    const struct json *changes =
        json_put(data, "changes", run_changes(call->db, id, SHOWN_CHANGES));
    json_put_bool(arena, data, "has_changes", changes->count);
    put_findings(call, data, id);
    page_show(call, "Runs", console_run_html, data);
}

/* Commits with a row in the ledger, like the tool that does the same. */
static void finish(struct web_call *call, const char *action, const char *parameter,
                   const char *problem)
{
    struct json *arguments = page_data(call);
    json_put_text(call->arena, arguments, parameter, page_text(call, parameter));
    if (!problem) {
        ledger_insert(call->db, ledger_row_new(call->arena, &(struct ledger_entry){
                                                                .at_us = clock_us(CLOCK_REALTIME),
                                                                .workspace = call->workspace.id,
                                                                .user = call->session.user,
                                                                .tool = str_from(action),
                                                                .initiator = "console",
                                                                .outcome = "ok",
                                                                .trace = call->request->trace,
                                                                .arguments = arguments,
                                                                .result = page_data(call)}));
    }
    page_finish(call, problem);
}

void run_submit_cancel(struct web_call *call)
{
    page_begin(call);
    bool was_working = run_cancel(call->db, call->workspace.id, page_id(call, "id"));
    finish(call, "cancel_run", "id", was_working ? NULL : "that run has ended already");
}

void run_submit_revert(struct web_call *call)
{
    struct page_author author = {
        .workspace = call->workspace.id, .user = call->session.user, .action = "revert_run"};
    db_begin(call->db);
    finish(
        call, author.action, "id",
        run_revert(call->db, &author, page_id(call, "id"), form_get(&call->form, "overwrite").ptr));
}

void agents_show(struct web_call *call)
{
    struct json *data = page_data(call);
    JSON_EACH (agent,
               json_put(data, "agents", agent_list(call->db, call->workspace.id, STR_NONE))) {
        json_put(agent, "instruction_lines",
                 readable_lines(call->arena, json_get(agent, "instructions")));
    }
    struct hooks hooks = hooks_load(call->db, call->workspace.id);
    if (hooks.secret.ptr || hooks.is_unreadable) {
        struct json *shown = json_put(data, "hooks", hooks_describe(call->arena, &hooks));
        json_put_text(call->arena, shown, "version", uuid_to_text(call->arena, hooks.version));
        json_put_text(call->arena, shown, "status",
                      hooks.is_backed ? STR("active") : STR("stopped"));
    }
    page_show(call, "Agents", console_agents_html, data);
}

void agents_adopt(struct web_call *call)
{
    page_begin(call);
    finish(call, "adopt_agent", "name",
           agent_adopt(call->db, call->workspace.id, page_text(call, "name"),
                       page_id(call, "version"), call->session.user));
}

void agents_remove(struct web_call *call)
{
    page_begin(call);
    bool was_there = agent_remove(call->db, call->workspace.id, page_text(call, "name"));
    finish(call, "remove_agent", "name", was_there ? NULL : "there is no such agent");
}

void chat_hooks_adopt(struct web_call *call)
{
    page_begin(call);
    struct db_rows adopted =
        db_query(call->db,
                 "UPDATE chat_hooks SET adopter_id = $2 WHERE workspace_id = $1 AND version = $3"
                 " RETURNING true",
                 db_uuid(call->workspace.id), db_uuid(call->session.user),
                 db_uuid(page_id(call, "version")));
    finish(call, "adopt_chat_hooks", "workspace",
           adopted.count ? NULL
                         : "the hooks have changed or gone since you saw them, so look again");
}

void chat_hooks_remove(struct web_call *call)
{
    page_begin(call);
    hooks_save(call->db, call->workspace.id, UUID_NIL, &(struct hooks){0});
    finish(call, "remove_chat_hooks", "workspace", NULL);
}
