/* Apps and their policies, for an administrator. */
#include "base/embed.h"
#include "console/page.h"
#include "console/routes.h"
#include "oauth/preregister.h"
#include "web/reply.h"

/* Each connection is judged on its own, so only the command line counts them all. */
#define MOST_COUNTED 1000

EMBED(console_apps_html, "engine/console/apps.html");
EMBED(console_app_html, "engine/console/app.html");

static struct json *list_apps(struct web_call *call, struct app_filter filter)
{
    filter.most_counted = MOST_COUNTED;
    struct json *apps = app_list(call->db, &filter);
    JSON_EACH (app, apps) {
        json_put_bool(call->arena, app, "may_have_more",
                      json_int_or(json_get(app, "connections"), 0) == MOST_COUNTED);
    }
    return apps;
}

void apps_show(struct web_call *call)
{
    struct app_filter filter = {
        .status = form_get(&call->form, "status"),
        .search = str_trim(form_get(&call->form, "q")),
        .offset = page_offset(call),
        .limit = PAGE_ROWS + 1,
    };
    struct json *data = page_data(call);
    page_cut(call, data, list_apps(call, filter), NULL);
    json_put_bool(call->arena, data, "some_wait",
                  db_select(call->db, "SELECT FROM apps WHERE status = 'pending' LIMIT 1").count);
    page_show(call, "Apps", console_apps_html, data);
}

void apps_add(struct web_call *call)
{
    struct app_request request = {
        .name = page_text(call, "name"),
        .client_id = str_trim(form_get(&call->form, "client_id")),
        .redirect_uris = form_get(&call->form, "redirect_uris"),
        .is_service = page_text(call, "service").len,
        .gets_all_scopes = page_text(call, "all_scopes").len,
        .has_secret = page_text(call, "secret").len,
        .jwks = form_get(&call->form, "jwks"),
        .jwks_uri = str_trim(form_get(&call->form, "jwks_uri")),
    };
    struct json *record = NULL;
    page_begin(call);
    const char *problem = app_add(call->db, &request, &record);
    page_reveal(call, problem, record);
}

static struct json *scope_boxes(struct web_call *call, uint32_t offered, const struct json *agreed)
{
    struct json *boxes = json_new(call->arena, JSON_ARRAY);
    uint32_t ticked = scopes_implied(scopes_parse(json_text(agreed), NULL));
    for (uint32_t scope = 1; scope <= offered; scope <<= 1) {
        if (scope & offered) {
            struct json *box = json_push(boxes, page_data(call));
            json_put_text(call->arena, box, "scope_name", scopes_text(call->arena, scope));
            json_put_bool(call->arena, box, "is_ticked", scope & ticked);
        }
    }
    return boxes;
}

static struct json *share_boxes(struct web_call *call, const struct json *agreed)
{
    struct json *boxes = json_new(call->arena, JSON_ARRAY);
    struct db_rows shares = db_select(call->db, "SELECT label FROM share_labels ORDER BY 1");
    for (int row = 0; row < shares.count; row++) {
        struct json *box = json_push(boxes, page_data(call));
        json_put_text(call->arena, box, "label", db_get_text(shares, row, 0));
        json_put_bool(call->arena, box, "is_ticked",
                      json_lists(agreed, db_get_text(shares, row, 0)));
    }
    return boxes;
}

void apps_show_one(struct web_call *call)
{
    struct app_filter filter = {.app = page_id(call, "id")};
    struct json *record = uuid_is_nil(filter.app) ? NULL : json_first(list_apps(call, filter));
    if (!record) {
        reply_refuse(call, 404, NULL, "There is no such app.");
        return;
    }
    json_put(
        record, "scope_boxes",
        scope_boxes(call, SCOPES_ALL & ~(uint32_t)SCOPES_DESTRUCTIVE, json_get(record, "scope")));
    json_put(record, "share_boxes", share_boxes(call, json_get(record, "shares")));
    json_put_bool(call->arena, record, "has_every_share",
                  str_is(json_text(json_get(record, "client_id")), APP_COMMAND_LINE));
    json_put(record, "destructive_boxes",
             scope_boxes(call, SCOPES_DESTRUCTIVE, json_get(record, "destructive_scope")));
    page_show(call, arena_copy(call->arena, json_text(json_get(record, "name"))).ptr,
              console_app_html, record);
}

/* Begins the transaction, or answers. */
static bool begin(struct web_call *call, struct uuid *app)
{
    page_begin(call);
    const char *problem = app_lookup(call->db, page_text(call, "id"), app);
    return !problem || page_commit(call, problem);
}

static void apply(struct web_call *call, const char *operation(struct db *db, struct uuid app))
{
    struct uuid app;
    if (begin(call, &app)) {
        page_finish(call, operation(call->db, app));
    }
}

void apps_approve(struct web_call *call)
{
    struct uuid app;
    if (begin(call, &app)) {
        page_finish(call, app_approve(call->db, app, page_text(call, "seen")));
    }
}

void apps_revoke(struct web_call *call)
{
    apply(call, app_revoke);
}

void apps_reinstate(struct web_call *call)
{
    apply(call, app_reinstate);
}

void apps_rotate(struct web_call *call)
{
    struct uuid app;
    struct json *record = NULL;
    if (begin(call, &app)) {
        const char *problem = app_rotate(call->db, app, &(struct app_request){0}, &record);
        page_reveal(call, problem, record);
    }
}

void apps_pin(struct web_call *call)
{
    struct uuid app;
    if (begin(call, &app)) {
        page_finish(call, app_set_pinned(call->db, app, str_is(page_text(call, "pin"), "on")));
    }
}

void apps_set_policy(struct web_call *call)
{
    struct uuid app;
    struct app_policy policy = {
        .scope = page_ticked(call, "scope"),
        .shares = page_ticked(call, "share"),
        .default_resource = page_text(call, "default_resource"),
        .refresh_grace_s = page_text(call, "refresh_grace_s"),
        .device = str_from(page_text(call, "device").len ? "on" : "off"),
    };
    if (begin(call, &app)) {
        /* To app_set_policy(), an empty list means the default, which is wider. */
        page_finish(call, policy.scope.len ? app_set_policy(call->db, app, &policy)
                                           : "Tick at least one scope, or revoke the app.");
    }
}

void apps_set_destructive_policy(struct web_call *call)
{
    struct uuid app;
    if (begin(call, &app)) {
        page_finish(call, app_set_destructive_policy(call->db, app, page_ticked(call, "scope")));
    }
}
