/*
 * Our prompts are the skills: the list comes from find_skill, and getting one is a call of
 * use_skill. Where an endpoint has several workspaces, one's own skill is named WORKSPACE:PATH.
 */
#include "mcp/relay.h"
#include "mcp/resources.h"
#include "mcp/tour.h"
#include "mcp/uri.h"

#define FIND_TOOL STR("find_skill")
#define USE_TOOL STR("use_skill")
#define SKILLS_AT_ONCE 200
/* Each costs a call, even if it has no skills. */
#define WORKSPACES_AT_ONCE 10

/* A cursor of ours is that of list_workspaces. */
struct walk {
    struct tour tour;
    struct json *prompts;
    struct str workspace; /* empty for the skills that all have, and on a pinned endpoint */
};

bool skills_are_offered(const struct caller *caller)
{
    return gate_lists(caller, registry_find(USE_TOOL));
}

static bool is_upstreams(const struct caller *caller, struct str name)
{
    struct str own_name = name;
    const struct reach *reach = route_prompt(caller, &own_name);
    return reach && upstream_claims_prompt(upstream_of(reach->toolset), own_name);
}

static void add_argument(struct arena *arena, struct json *arguments, const char *name,
                         const char *description, bool is_required)
{
    struct json *argument = json_push(arguments, json_new(arena, JSON_OBJECT));
    json_put_text(arena, argument, "name", str_from(name));
    json_put_text(arena, argument, "description", str_from(description));
    json_put_bool(arena, argument, "required", is_required);
}

static void add_prompt(struct exchange *exchange, const struct json *skill)
{
    struct arena *arena = exchange->request->arena;
    struct walk *walk = exchange->state;
    struct str name =
        arena_printf(arena, "%.*s%s%.*s", STR_FMT(walk->workspace), walk->workspace.len ? ":" : "",
                     STR_FMT(json_text(json_get(skill, "name"))));
    if (is_upstreams(&exchange->caller, name)) {
        return;
    }
    bool is_audit = str_is(json_text(json_get(skill, "mode")), "audit");
    struct json *prompt = json_push(walk->prompts, json_new(arena, JSON_OBJECT));
    json_put_text(arena, prompt, "name", name);
    json_put_text(arena, prompt, "title", json_text(json_get(skill, "title")));
    json_put_text(
        arena, prompt, "description",
        str_trim(arena_printf(arena, "%s%.*s",
                              is_audit ? "Makes this connection read-only for a time. " : "",
                              STR_FMT(json_text(json_get(skill, "description"))))));
    struct json *arguments = json_put(prompt, "arguments", json_new(arena, JSON_ARRAY));
    if (!walk->workspace.len && !exchange->caller.endpoint->is_pinned) {
        add_argument(arena, arguments, "workspace_id", "The workspace's slug or UUID.", true);
    }
    add_argument(arena, arguments, "task", "What you want done.", false);
}

static void respond(struct exchange *exchange)
{
    struct walk *walk = exchange->state;
    if (walk->tour.cursor.len) {
        gather_later(exchange, GATHER_PROMPTS, walk->prompts, walk->tour.cursor);
    } else {
        gather(exchange, GATHER_PROMPTS, walk->prompts);
    }
}

static void find_skills(struct exchange *exchange, struct str cursor);
static void leave_workspace(struct exchange *exchange);

/* A workspace that has been lost meanwhile is passed over. */
static void on_skills(struct invocation *invocation)
{
    struct exchange *exchange = exchange_of(invocation);
    if ((invocation->verdict == GATE_ALLOWED || invocation->is_unavailable) &&
        method_failed(exchange)) {
        return;
    }
    JSON_EACH (skill, json_get(invocation->call.json, "skills")) {
        add_prompt(exchange, skill);
    }
    struct str cursor = json_text(json_get(invocation->call.json, "cursor"));
    if (cursor.ptr) {
        find_skills(exchange, cursor);
    } else {
        leave_workspace(exchange);
    }
}

static void find_skills(struct exchange *exchange, struct str cursor)
{
    struct arena *arena = exchange->request->arena;
    struct walk *walk = exchange->state;
    struct json *arguments = uri_arguments(arena, (struct page_address){walk->workspace, STR_NONE});
    json_put_int(arena, arguments, "limit", SKILLS_AT_ONCE);
    json_put_text(arena, arguments, "cursor", cursor);
    if (walk->workspace.len) {
        json_put_text(arena, arguments, "source", STR("workspace"));
    }
    invoke(exchange_prepare(exchange, FIND_TOOL, arguments, on_skills));
}

static void leave_workspace(struct exchange *exchange)
{
    struct walk *walk = exchange->state;
    if (!walk->tour.is_known) {
        struct str cursor = walk->tour.cursor;
        tour_ask(exchange, WORKSPACES_AT_ONCE, cursor.len ? cursor : STR(""), leave_workspace);
    } else if (walk->tour.next) {
        walk->workspace = tour_take(&walk->tour);
        find_skills(exchange, STR(""));
    } else {
        respond(exchange);
    }
}

void prompts_list(struct exchange *exchange)
{
    struct arena *arena = exchange->request->arena;
    const struct caller *caller = &exchange->caller;
    bool lists_skills = skills_are_offered(caller) && gate_lists(caller, registry_find(FIND_TOOL));
    bool walks = lists_skills && !caller->endpoint->is_pinned &&
                 gate_lists(caller, registry_find(WORKSPACES_TOOL));
    if (gather_resumes(exchange, GATHER_PROMPTS) || (!walks && method_refuses_cursor(exchange))) {
        return;
    }
    struct walk *walk = exchange->state = ARENA_NEW(arena, struct walk);
    *walk = (struct walk){.prompts = json_new(arena, JSON_ARRAY),
                          .tour.is_known = !walks,
                          .tour.cursor = json_text(json_get(exchange->message.params, "cursor"))};
    if (lists_skills && !walk->tour.cursor.len) {
        find_skills(exchange, STR(""));
    } else {
        leave_workspace(exchange);
    }
}

static void forward_or_fail(struct exchange *exchange)
{
    if (!forward_prompt(exchange)) {
        method_fail(exchange, 200, RPC_INVALID_PARAMS,
                    "params.name must be a name from prompts/list.");
    }
}

static void add_message(struct buf *out, struct str text)
{
    buf_puts(out, "{\"role\":\"user\",\"content\":{\"type\":\"text\",\"text\":");
    json_write_string(out, text);
    buf_puts(out, "}}");
}

static void on_used(struct invocation *invocation)
{
    struct exchange *exchange = exchange_of(invocation);
    struct arena *arena = invocation->arena;
    if (str_is(str_from(invocation->call.refusal), "not_found") && !invocation->is_unavailable) {
        forward_or_fail(exchange);
    } else if (!method_failed(exchange)) {
        struct str task =
            json_text(json_get(json_get(exchange->message.params, "arguments"), "task"));
        struct buf *out = answer_begin(exchange);
        buf_puts(out, "\"messages\":[");
        add_message(out, invocation->call.text);
        buf_putc(out, ',');
        add_message(
            out, str_trim(arena_printf(arena, "Use this skill in the workspace %.*s. %.*s",
                                       STR_FMT(invocation->call.workspace.slug), STR_FMT(task))));
        buf_putc(out, ']');
        method_finish(exchange);
    }
}

void prompts_get(struct exchange *exchange)
{
    struct arena *arena = exchange->request->arena;
    const struct caller *caller = &exchange->caller;
    const struct json *params = exchange->message.params;
    struct str name = json_text(json_get(params, "name"));
    struct str workspace = json_text(json_get(json_get(params, "arguments"), "workspace_id"));
    if (!name.ptr || !skills_are_offered(caller) || is_upstreams(caller, name)) {
        forward_or_fail(exchange);
        return;
    }
    if (caller->endpoint->is_pinned) {
        workspace = STR_NONE;
    } else if (str_find(name, STR(":"))) {
        workspace = str_cut(&name, ':');
    } else if (!workspace.len && forward_prompt(exchange)) {
        return;
    }
    struct json *arguments = uri_arguments(arena, (struct page_address){workspace, STR_NONE});
    json_put_text(arena, arguments, "name", name);
    invoke(exchange_prepare(exchange, USE_TOOL, arguments, on_used));
}
