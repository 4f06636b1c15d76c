/* Connections: a person's own, and everyone's for an administrator. */
#include "accounts/connection.h"
#include "base/embed.h"
#include "console/page.h"
#include "console/routes.h"

#define MOST_UNSHARED 10

EMBED(console_own_connections_html, "engine/console/own_connections.html");
EMBED(console_connections_html, "engine/console/connections.html");

void own_connections_show(struct web_call *call)
{
    struct connection_filter filter = {.user = call->session.user,
                                       .with_restorable = true,
                                       .most_unconsented = MOST_UNSHARED + 1,
                                       .offset = page_offset(call),
                                       .limit = PAGE_ROWS + 1};
    struct json *records = connection_list(call->db, &filter);
    JSON_EACH (record, records) {
        json_put_bool(call->arena, record, "has_toolsets",
                      json_first(json_get(record, "toolsets")));
        const struct json *unconsented = json_get(record, "unconsented");
        struct json *unshared = json_new(call->arena, JSON_ARRAY);
        JSON_EACH (slug, unconsented) {
            if (unshared->count < MOST_UNSHARED) {
                json_push(unshared, json_share(call->arena, slug));
            }
        }
        json_put(record, "unshared", unshared);
        json_put_bool(call->arena, record, "has_unshared", unshared->count);
        json_put_bool(call->arena, record, "has_more_unshared", unconsented->count > MOST_UNSHARED);
    }
    struct json *data = page_data(call);
    page_cut(call, data, records, NULL);
    page_show(call, "Connected apps", console_own_connections_html, data);
}

void own_connection_end(struct web_call *call)
{
    page_begin(call);
    page_finish(call, connection_end(call->db, page_id(call, "connection"), call->session.user));
}

void own_connection_audit(struct web_call *call)
{
    page_begin(call);
    page_finish(call,
                connection_set_audit_mode(call->db, page_id(call, "connection"), call->session.user,
                                          !str_is(page_text(call, "audit"), "off")));
}

void connections_show(struct web_call *call)
{
    struct user user = {0};
    struct str email = form_get(&call->form, "person");
    struct json *data = page_data(call);
    if (!email.ptr || !user_find(call->db, email, &user)) {
        struct connection_filter filter = {
            .user = user.id,
            .app = page_id(call, "app"),
            .with_ended = str_is(page_text(call, "status"), "all"),
            .is_brief = true,
            .offset = page_offset(call),
            .limit = PAGE_ROWS + 1,
        };
        page_cut(call, data, connection_list(call->db, &filter), NULL);
    }
    page_show(call, "Connections", console_connections_html, data);
}

void connections_end(struct web_call *call)
{
    page_begin(call);
    page_finish(call, connection_end(call->db, page_id(call, "connection"), UUID_NIL));
}
