#include "gate/gate.h"

enum gate_verdict gate_admit(const struct caller *caller)
{
    if (!str_eq(caller->audience, caller->endpoint->url)) {
        return GATE_WRONG_AUDIENCE;
    }
    return caller->authority->scopes & SCOPE_USE ? GATE_ALLOWED : GATE_NO_MCP_SCOPE;
}

static bool is_offered(const struct wire_endpoint *endpoint, const struct tool *tool)
{
    bool in_toolset = endpoint->toolsets.len
                          ? str_has_word(endpoint->toolsets, str_from(tool->toolset->name))
                          : tool->toolset->is_default;
    return in_toolset && !str_has_word(endpoint->deny_tools, tool->name);
}

/* The names are a second net, under a tool that is wrongly declared a read. */
static bool may_change_things(const struct tool *tool)
{
    static const char *const prefixes[] = {"update_", "set_", "register_webhook", "enable_",
                                           "disable_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (str_starts(tool->name, prefixes[i])) {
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
    if (!tool || !is_offered(caller->endpoint, tool)) {
        return GATE_UNKNOWN_TOOL;
    }
    if ((caller->authority->scopes & tool->scope) != tool->scope) {
        return GATE_MISSING_SCOPE;
    }
    if (!arguments_fit) {
        return GATE_BAD_ARGUMENTS;
    }
    verdict = tool->role == ROLE_NONE ? GATE_ALLOWED : judge_workspace(tool, access);
    if (verdict != GATE_ALLOWED) {
        return verdict;
    }
    bool is_audit = caller->endpoint->audit_mode || caller->authority->audit_mode;
    return is_audit && may_change_things(tool) ? GATE_AUDIT_MODE : GATE_ALLOWED;
}

bool gate_lists(const struct caller *caller, const struct tool *tool)
{
    struct access best = {.workspace.role = caller->authority->best_role, .is_consented = true};
    return gate_judge(caller, tool, true, &best) == GATE_ALLOWED;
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
        refuse_for_scope(call, "was not given access to that workspace", "the workspace");
        break;
    case GATE_AUDIT_MODE:
        call_refuse(call, "audit_mode",
                    "Audit mode is on, so nothing can be changed through this connection. Tell "
                    "the user what you would change instead.");
        break;
    }
}
