#include "gate/approvals.h"
#include "site/gate.h"

#define STILL_PUBLIC "A cache in front of it can show its pages until it is purged. Tell the user."

static void update_access(struct call *call, struct db *db)
{
    struct arena *arena = call->arena;
    struct site_terms terms = {
        call_text(call, "access"),        call_text(call, "password"),
        call_text(call, "issuer"),        call_text(call, "client_id"),
        call_text(call, "client_secret"), json_get(call->arguments, "readers")};
    const char *problem = site_terms_check(arena, &terms);
    if (problem) {
        call_refuse(call, "invalid_arguments", "%s", problem);
        return;
    }
    struct site_gate gate = site_gate_lock(db, call->workspace.id);
    if (site_terms_widen(&gate, &terms) && !call_has_owners_yes(call)) {
        return;
    }
    struct event cause = {.actor = call->authority->user, .grant = call->authority->grant};
    bool closed_workspace = site_gate_set(db, &gate, &terms, &cause);
    call->revokes = true;

    struct json *result = call_return_json(call);
    json_put_text(arena, result, "access", terms.access);
    json_put_text(arena, result, "previous_access", str_from(site_gate_access(&gate)));
    if (terms.issuer.len) {
        json_put_text(
            arena, result, "redirect_path",
            arena_printf(arena, WIRE_SITE_PATH "%.*s/callback", STR_FMT(call->workspace.slug)));
    }
    json_put_text(
        arena, result, "message",
        arena_printf(
            arena,
            "It holds wherever nginx has mcp_site for this workspace, and all earlier passes have "
            "ended.%s%s%s",
            uuid_is_nil(gate.version) && !str_is(terms.access, "public") ? " " STILL_PUBLIC : "",
            terms.issuer.len ? " The provider must allow the redirect URI that is the site's "
                               "origin and redirect_path."
                             : "",
            closed_workspace
                ? " The workspace was open to anonymous MCP callers, and is now closed to them too."
                : ""));
}

static void confirm(struct call *call, struct db *db)
{
    struct str warning = site_gate_unconfirmed(db, call->workspace.id);
    if (warning.ptr) {
        call_refuse(call, "not_yet_in_force",
                    "%s Tell the user. The console's Site tab shows when it is over.", warning.ptr);
    }
}

TOOL(site, update_access, .run = update_access, .confirm = confirm);
