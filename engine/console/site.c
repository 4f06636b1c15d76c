/* Who may read a workspace's site. Here an owner acts in person, so nothing waits for approval. */
#include "base/embed.h"
#include "console/page.h"
#include "console/routes.h"
#include "site/gate.h"

EMBED(console_site_html, "engine/console/site.html");

void site_show(struct web_call *call)
{
    struct arena *arena = call->arena;
    struct site_gate gate = site_gate_find(call->db, call->workspace.slug);
    struct json *data = page_data(call);
    json_put_text(arena, data, "access", str_from(site_gate_access(&gate)));
    json_put_text(arena, data, "issuer", gate.issuer);
    json_put_text(arena, data, "client_id", gate.client_id);
    json_put_text(arena, data, "unconfirmed", site_gate_unconfirmed(call->db, call->workspace.id));
    json_put(data, "readers", gate.readers);
    json_put_bool(arena, data, "is_public",
                  db_query(call->db, "SELECT FROM workspaces WHERE id = $1 AND is_public",
                           db_uuid(call->workspace.id))
                      .count);
    page_show(call, "Site", console_site_html, data);
}

static void set_access(struct web_call *call)
{
    struct json *readers = page_lines(call, "readers");
    struct site_terms terms = {page_text(call, "access"),        form_get(&call->form, "password"),
                               page_text(call, "issuer"),        page_text(call, "client_id"),
                               page_text(call, "client_secret"), readers};
    const char *problem = site_terms_check(call->arena, &terms);
    page_begin(call);
    if (!problem) {
        struct site_gate gate = site_gate_lock(call->db, call->workspace.id);
        site_gate_set(call->db, &gate, &terms, &(struct event){0});
    }
    page_finish(call, problem);
}

void site_set_access(struct web_call *call)
{
    web_continue(call, WEB_LANE_PASSWORDS, set_access);
}
