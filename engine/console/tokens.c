/* How a person connects something: a client's set-up line, or a personal token. */
#include "accounts/app.h"
#include "accounts/connection.h"
#include "accounts/records.h"
#include "accounts/token.h"
#include "base/embed.h"
#include "console/page.h"
#include "console/routes.h"
#include "oauth/audience.h"

EMBED(console_clients_html, "engine/console/clients.html");
EMBED(console_tokens_html, "engine/console/tokens.html");

static bool is_member(struct web_call *call, struct str workspace)
{
    return db_query(call->db,
                    "SELECT FROM members JOIN workspaces ON id = workspace_id "
                    "WHERE user_id = $1 AND lower($2) IN (slug, id::text)",
                    db_uuid(call->session.user), db_text(workspace))
        .count;
}

/*
 * Adds the URLs of this issuer's resources on one surface, but none that would give away someone
 * else's workspace. Several locations can share a URL, and a regex location has no one URL.
 */
static void add_resources(struct web_call *call, enum wire_surface surface, struct json *urls)
{
    const struct link_endpoint *here = call->request->endpoint;
    for (const struct link_endpoint *other = here->first; other; other = other->next) {
        const struct wire_endpoint *settings = &other->settings;
        bool is_wanted = settings->surface == surface && !settings->pattern.len &&
                         str_eq(settings->issuer, here->settings.issuer);
        JSON_EACH (url, urls) {
            is_wanted = is_wanted && !str_eq(url->text, settings->url);
        }
        if (is_wanted && (!settings->workspace.len || is_member(call, settings->workspace))) {
            json_push(urls, json_string(call->arena, settings->url));
        }
    }
}

static bool has_regex_endpoint(const struct web_call *call)
{
    const struct link_endpoint *endpoint = call->request->endpoint->first;
    while (endpoint && !endpoint->settings.pattern.len) {
        endpoint = endpoint->next;
    }
    return endpoint != NULL;
}

void clients_show(struct web_call *call)
{
    struct json *data = page_data(call);
    add_resources(call, WIRE_SURFACE_MCP,
                  json_put(data, "endpoints", json_new(call->arena, JSON_ARRAY)));
    page_show(call, "Set up a client", console_clients_html, data);
}

static void add_choices(struct web_call *call, struct json *data)
{
    static const struct field fields[] = {{"may_connect", FIELD_BOOL}, {"max_days", FIELD_INT},
                                          {"days", FIELD_INT},         {"idle_days", FIELD_INT},
                                          {"own", FIELD_JSON},         {0}};
    struct db_rows row = db_query(
        call->db,
        "SELECT may_connect AND connected_apps, connection_days, least(connection_days, $2), "
        "idle_days, "
        "(SELECT json_agg(slug ORDER BY slug) FROM members JOIN workspaces ON id = workspace_id "
        "WHERE user_id = $1) FROM users, settings WHERE id = $1",
        db_uuid(call->session.user), db_int(TOKEN_DEFAULT_SECONDS / 86400));
    struct db_rows added = db_query(
        call->db,
        "SELECT t.name || ' in ' || slug FROM members JOIN workspaces w ON w.id = workspace_id "
        "JOIN added_toolsets t ON t.workspace = slug WHERE user_id = $1 ORDER BY 1",
        db_uuid(call->session.user));
    struct json *names = json_put(data, "added", json_new(call->arena, JSON_ARRAY));
    for (int i = 0; i < added.count; i++) {
        json_push(names, json_string(call->arena, db_get_text(added, i, 0)));
    }
    json_put_bool(call->arena, data, "has_added", added.count);
    json_put(data, "choices", records_from(call->arena, row, fields));
    struct json *resources = json_put(data, "resources", json_new(call->arena, JSON_ARRAY));
    add_resources(call, WIRE_SURFACE_MCP, resources);
    add_resources(call, WIRE_SURFACE_API, resources);
    add_resources(call, WIRE_SURFACE_PROTECTED, resources);
    json_put_bool(call->arena, data, "has_unlisted", has_regex_endpoint(call));
}

void tokens_show(struct web_call *call)
{
    struct connection_filter filter = {.user = call->session.user,
                                       .is_brief = true,
                                       .offset = page_offset(call),
                                       .limit = PAGE_ROWS + 1};
    app_lookup(call->db, STR(APP_PERSONAL), &filter.app);
    struct json *data = page_data(call);
    page_cut(call, data, connection_list(call->db, &filter), NULL);
    add_choices(call, data);
    page_show(call, "Personal tokens", console_tokens_html, data);
}

/* The form is checked against the person's own workspaces, so it tells nothing of any other. */
static struct json *ticked_workspaces(struct web_call *call)
{
    struct db_rows rows =
        db_query(call->db,
                 "SELECT slug FROM members JOIN workspaces ON id = workspace_id "
                 "WHERE user_id = $1 AND slug = ANY (string_to_array($2, ' '))",
                 db_uuid(call->session.user), db_text(page_ticked(call, "workspace")));
    struct json *slugs = json_new(call->arena, JSON_ARRAY);
    for (int row = 0; row < rows.count; row++) {
        json_push(slugs, json_string(call->arena, db_get_text(rows, row, 0)));
    }
    return slugs;
}

static const char *read_request(struct web_call *call, struct token_request *request)
{
    int64_t days;
    if (!str_to_int(page_text(call, "days"), &days) || days < 1 || days > INT32_MAX) {
        return "Say after how many days the token expires.";
    }
    struct str typed = page_text(call, "unlisted");
    struct str resource = typed.len ? typed : page_text(call, "resource");
    *request = (struct token_request){
        .user = {.id = call->session.user, .email = call->session.email},
        .scope = page_text(call, "scope"),
        .resource = audience_resolve(call->arena, call->request->endpoint, resource),
        .workspaces = ticked_workspaces(call),
        .lifetime_s = days * 86400,
        .is_personal = true,
    };
    return request->resource.ptr ? NULL : "This server has no resource at that address.";
}

void tokens_add(struct web_call *call)
{
    struct token_request request;
    struct json *record = NULL;
    page_begin(call);
    const char *problem = read_request(call, &request);
    problem = problem ? problem : token_create(call->db, &request, &record);
    page_reveal(call, problem, record);
}
