#include "cli/surfaces.h"

#include "api/api.h"
#include "console/console.h"
#include "gate/approvals.h"
#include "gate/registry.h"
#include "mcp/mcp.h"
#include "oauth/oauth.h"
#include "scim/scim.h"
#include "site/site.h"

/* It can change only with the file or the tools. */
static struct str unknown_approval(void)
{
    static const struct config *config;
    static uint64_t version;
    static struct str name;
    if (config != config_now() || version != registry_version()) {
        config = config_now();
        version = registry_version();
        name = approvals_unknown_name(config);
    }
    return name;
}

/* A misspelt name would leave open the very tool that it was meant to guard. */
static bool refuse_if_closed(struct link_request *request)
{
    const struct wire_endpoint *settings = &request->endpoint->settings;
    struct str denied = registry_unknown_name(settings->deny_tools);
    struct str unknown = denied.len ? denied : unknown_approval();
    if (!unknown.len || !wire_is_resource(settings->surface)) {
        return false;
    }
    struct arena *arena = request->arena;
    struct json *body = json_new(arena, JSON_OBJECT);
    json_put_text(arena, body, "error", STR("temporarily_unavailable"));
    json_put_text(
        arena, body, "error_description",
        arena_printf(
            arena,
            "This endpoint is closed until its operator mends %s names \"%.*s\", which is no tool.",
            denied.len ? "nginx.conf: mcp_deny_tools" : "the engine's file: [approvals]",
            STR_FMT(unknown)));
    response_unavailable(request);
    request->response.body = json_to_text(arena, body);
    link_respond(request);
    return true;
}

void surfaces_serve(struct link_request *request)
{
    if (refuse_if_closed(request)) {
        return;
    }
    switch (request->endpoint->settings.surface) {
    case WIRE_SURFACE_MCP:
        mcp_serve(request);
        break;
    case WIRE_SURFACE_API:
        api_serve(request);
        break;
    case WIRE_SURFACE_OAUTH:
        if (str_starts(request->http.path, WIRE_SCIM_PATH)) {
            scim_serve(request);
        } else {
            oauth_serve(request);
        }
        break;
    case WIRE_SURFACE_CONSOLE:
        console_serve(request);
        break;
    case WIRE_SURFACE_SITE:
        site_pages_serve(request);
        break;
    default:
        response_set(request, 404, NULL, STR_NONE);
        link_respond(request);
    }
}
