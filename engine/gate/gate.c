#include "gate/gate.h"

#include "base/crypto.h"

#define USUAL_LIST_BYTES 16000

static bool is_anonymous(const struct caller *caller)
{
    return caller->endpoint->is_anonymous && caller->endpoint->is_pinned &&
           uuid_is_nil(caller->authority->grant);
}

enum gate_verdict gate_admit(const struct caller *caller)
{
    if (is_anonymous(caller)) {
        return GATE_ALLOWED;
    }
    if (!wire_is_audience(caller->endpoint->surface, caller->endpoint->url, caller->audience)) {
        return GATE_WRONG_AUDIENCE;
    }
    return caller->authority->scopes & SCOPE_USE ? GATE_ALLOWED : GATE_NO_MCP_SCOPE;
}

bool gate_offers(const struct wire_endpoint *endpoint, const struct tool *tool)
{
    bool is_rest_only = tool->scope & SCOPES_DESTRUCTIVE;
    return registry_has_tool_at(endpoint, tool) &&
           (!tool->handler->is_offered || tool->handler->is_offered()) &&
           (!is_rest_only || endpoint->surface == WIRE_SURFACE_API) &&
           !str_has_word(endpoint->deny_tools, tool->name);
}

/* The names are a second net, under a tool that is wrongly declared a read. */
static bool may_change_things(const struct tool *tool)
{
    static const char *const prefixes[] = {"update_", "set_", "register_webhook", "enable_",
                                           "disable_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (str_starts(tool->name, prefixes[i]) || str_starts(tool->own_name, prefixes[i])) {
            return true;
        }
    }
    return tool->effect != EFFECT_READ;
}

static enum gate_verdict judge_workspace(const struct tool *tool, const struct access *access)
{
    if (access->workspace.role == ROLE_NONE) {
        return GATE_NO_WORKSPACE;
    }
    if (access->workspace.role < tool->role) {
        return GATE_LOW_ROLE;
    }
    return access->is_consented ? GATE_ALLOWED : GATE_NO_CONSENT;
}

enum gate_verdict gate_judge(const struct caller *caller, const struct tool *tool,
                             bool arguments_fit, const struct access *access)
{
    enum gate_verdict verdict = gate_admit(caller);
    if (verdict != GATE_ALLOWED) {
        return verdict;
    }
    if (!tool || !gate_offers(caller->endpoint, tool)) {
        return GATE_UNKNOWN_TOOL;
    }
    if (tool_is_added(tool) && access->workspace.role == ROLE_NONE) {
        return GATE_UNKNOWN_TOOL;
    }
    bool is_public = is_anonymous(caller);
    if (is_public && !tool->is_anonymous) {
        return GATE_NO_TOKEN;
    }
    if (!is_public && (caller->authority->scopes & tool->scope) != tool->scope) {
        return GATE_MISSING_SCOPE;
    }
    if (!arguments_fit) {
        return GATE_BAD_ARGUMENTS;
    }
    bool needs_none = tool->role == ROLE_NONE || (tool->may_omit_workspace && access->is_unnamed);
    verdict = needs_none && !is_public ? GATE_ALLOWED : judge_workspace(tool, access);
    if (verdict != GATE_ALLOWED) {
        return verdict;
    }
    if (tool->is_held) {
        return GATE_HELD;
    }
    bool is_audit = caller->endpoint->audit_mode || caller->authority->audit_mode;
    return is_audit && may_change_things(tool) ? GATE_AUDIT_MODE : GATE_ALLOWED;
}

static bool lists_added(const struct caller *caller, const struct reach *reach,
                        const struct tool *tool)
{
    return reach && gate_judge(caller, tool, true, &reach->access) == GATE_ALLOWED;
}

bool gate_lists(const struct caller *caller, const struct tool *tool)
{
    if (tool_is_added(tool)) {
        const struct reach *reach = caller->reach;
        while (reach && reach->toolset != tool->toolset) {
            reach = reach->next;
        }
        return lists_added(caller, reach, tool);
    }
    if (tool->toolset->needs_share && !caller->endpoint->toolsets.len &&
        !caller->authority->reaches_share) {
        return false;
    }
    struct access best = {.workspace.role = caller->authority->best_role,
                          .is_consented = true,
                          .is_unnamed = !caller->endpoint->is_pinned};
    return gate_judge(caller, tool, true, &best) == GATE_ALLOWED;
}

void gate_write_tools(struct buf *out, const struct caller *caller)
{
    buf_reserve(out, USUAL_LIST_BYTES);
    buf_puts(out, "\"tools\":[");
    const char *separator = "";
    for (const struct tool *tool = registry_first(); tool; tool = tool->next) {
        if (registry_has_toolset_at(caller->endpoint, tool->toolset) && gate_lists(caller, tool)) {
            buf_puts(out, separator);
            buf_add(out, tool_form_at(tool, caller->endpoint)->listing);
            separator = ",";
        }
    }
    for (const struct reach *reach = caller->reach; reach; reach = reach->next) {
        for (const struct tool *tool = reach->tools; tool; tool = tool->next) {
            if (!tool_is_unlisted(tool) && lists_added(caller, reach, tool)) {
                buf_puts(out, separator);
                buf_add(out, tool->usual.listing);
                separator = ",";
            }
        }
    }
    buf_putc(out, ']');
}

uint64_t gate_fingerprint_tools(const struct caller *caller)
{
    uint64_t sum = 0;
    for (const struct tool *tool = registry_first(); tool; tool = tool->next) {
        sum += gate_lists(caller, tool) ? crypto_table_hash(tool->name) : 0;
    }
    for (const struct reach *reach = caller->reach; reach; reach = reach->next) {
        for (const struct tool *tool = reach->tools; tool; tool = tool->next) {
            sum += lists_added(caller, reach, tool) ? tool->fingerprint : 0;
        }
    }
    return sum;
}

static void refuse_for_scope(struct call *call, const char *lack, const char *remedy)
{
    struct str scope = scopes_text(call->arena, call->tool->scope);
    struct json *refusal = call_refuse(
        call, "insufficient_scope",
        "This connection %s. Ask the user to re-authorize this app and to tick %s on the consent "
        "page, or to use a token that has it.",
        lack, remedy);
    json_put_text(call->arena, refusal, "tool", call->tool->name);
    json_put_text(call->arena, refusal, "scope_required", scope);
}

void gate_refuse(struct call *call, enum gate_verdict verdict, const char *argument_problem)
{
    switch (verdict) {
    case GATE_ALLOWED:
    case GATE_WRONG_AUDIENCE:
        call_refuse(call, "invalid_token", "The token is not valid here.");
        break;
    case GATE_NO_MCP_SCOPE:
        call_refuse(call, "insufficient_scope", "The token has no MCP scope.");
        break;
    case GATE_UNKNOWN_TOOL:
        call_refuse(call, "unknown_tool", "Unknown tool. Call tools/list for those offered here.");
        break;
    case GATE_NO_TOKEN:
        refuse_for_scope(call, "has no token, and the tool is not public", "that permission");
        break;
    case GATE_MISSING_SCOPE:
        refuse_for_scope(call, "lacks the scope that the tool needs", "that permission");
        break;
    case GATE_BAD_ARGUMENTS:
        call_refuse(call, "invalid_arguments", "%s", argument_problem);
        break;
    case GATE_NO_WORKSPACE:
        call_refuse(call, "workspace_not_found", "Workspace not found.");
        break;
    case GATE_LOW_ROLE:
        call_refuse(call, "forbidden",
                    "This needs the %s role in the workspace. An owner can give it to the user.",
                    role_name(call->tool->role));
        break;
    case GATE_NO_CONSENT:
        if (tool_is_added(call->tool)) {
            refuse_for_scope(call,
                             "was not given access to this toolset, which takes fresh consent",
                             arena_printf(call->arena, "the toolset \"%s\" and its workspace",
                                          call->tool->toolset->name)
                                 .ptr);
        } else {
            refuse_for_scope(call, "was not given access to that workspace", "the workspace");
        }
        break;
    case GATE_HELD:
        call_refuse(call, "tool_held",
                    "This tool is new or has changed, and is held until an administrator accepts "
                    "it in the console. Tell the user.");
        break;
    case GATE_AUDIT_MODE:
        call_refuse(call, "audit_mode",
                    "Audit mode is on, so nothing can be changed through this connection. Tell "
                    "the user what you would change instead.");
        break;
    }
}
