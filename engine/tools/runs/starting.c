/* The four tools that start a run, and the one that has an agent start them. */
#include "gate/registry.h"
#include "pages/arguments.h"
#include "runs/agents.h"
#include "runs/chat.h"
#include "runs/runs.h"

static void begin(struct call *call, struct db *db)
{
    struct subtree under;
    if (argument_under(call, &under)) {
        run_begin(call, db, str_skip(call->tool->name, strlen("run_docs_")));
    }
}

static void begin_with_model(struct call *call, struct db *db)
{
    struct chat_allowance allowance =
        chat_allowance_of(db, chat_settings(), call->workspace.id, call->authority->user);
    if (allowance.error) {
        call_refuse(call, allowance.error, "%s", allowance.message);
    } else {
        begin(call, db);
    }
}

static void enable(struct call *call, struct db *db)
{
    struct str name = call_text(call, "name");
    bool is_enabled = call_bool(call, "enabled");
    struct subtree under;
    if (!is_enabled && !agent_remove(db, call->workspace.id, name)) {
        call_refuse(call, "not_found", "There is no such agent. list_runs shows them.");
    } else if (is_enabled && argument_under(call, &under)) {
        agent_enable(call, db);
    }
    if (!call->refusal) {
        struct json *agent = json_first(agent_list_briefly(db, call->workspace.id, name));
        call->json = agent ? agent : call_return_json(call);
        json_put_bool(call->arena, call->json, "enabled", is_enabled);
        call_mark_untrusted(call);
    }
}

TOOL(runs, run_docs_analyze, .keeps_books = begin);
TOOL(runs, run_docs_create, .run = begin_with_model, .is_offered = chat_is_offered);
TOOL(runs, run_docs_manage, .run = begin_with_model, .is_offered = chat_is_offered);
TOOL(runs, run_docs_automate, .run = begin_with_model, .is_offered = chat_is_offered);
TOOL(runs, enable_agent, .run = enable, .is_offered = chat_is_offered);
