#include "oauth/consent.h"

#include "base/embed.h"
#include "oauth/redirect.h"
#include "web/csrf.h"
#include "web/reply.h"
#include "web/sign_in.h"

EMBED(oauth_consent_html, "engine/oauth/consent.html");

static struct json *list_workspaces(struct web_call *call)
{
    struct db_rows rows = db_query(call->db,
                                   "SELECT id, slug, role FROM members JOIN workspaces "
                                   "ON id = workspace_id WHERE user_id = $1 ORDER BY slug",
                                   db_uuid(call->session.user));
    struct json *list = json_new(call->arena, JSON_ARRAY);
    for (int i = 0; i < rows.count; i++) {
        struct json *item = json_push(list, json_new(call->arena, JSON_OBJECT));
        json_put_text(call->arena, item, "id", uuid_to_text(call->arena, db_get_uuid(rows, i, 0)));
        json_put_text(call->arena, item, "slug", db_get_text(rows, i, 1));
        json_put_text(call->arena, item, "role", db_get_text(rows, i, 2));
    }
    return list;
}

void consent_ask(struct web_call *call, const struct consent_question *question)
{
    struct arena *arena = call->arena;
    struct url target = {0};
    enum redirect_kind kind = redirect_classify(arena, question->redirect_uri, &target);
    struct json *data = json_new(arena, JSON_OBJECT);
    json_put_text(arena, data, "csrf", csrf_token(call));
    json_put_text(arena, data, "action", str_from(question->action));
    json_put_text(arena, data, "request", uuid_to_text(arena, question->request));
    json_put_text(arena, data, "next", sign_in_return_here(call));
    json_put_text(arena, data, "email", call->session.email);
    json_put_text(arena, data, "app", question->app_name);
    json_put_text(arena, data, "resource", question->resource);
    json_put_text(arena, data, "destination", redirect_destination(kind, &target));
    json_put_bool(arena, data, "is_local", kind != REDIRECT_WEB);
    json_put(data, "workspaces", list_workspaces(call));
    reply_page(call, 200, "Connect an app", oauth_consent_html, data);
}

/* Each box has a name of its own, such as "scope:mcp:read", since no name may come twice. */
static void read_boxes(struct web_call *call, struct grant_terms *terms)
{
    struct uuid *workspaces = arena_calloc(call->arena, call->form.count, sizeof *workspaces);
    uint32_t ticked = SCOPE_USE;
    for (size_t i = 0; i < call->form.count; i++) {
        struct str name = call->form.fields[i].name;
        struct str group = str_cut(&name, ':');
        if (str_is(group, "scope")) {
            ticked |= scopes_parse(name, NULL);
        } else if (str_is(group, "workspace")) {
            terms->workspace_count += uuid_from_text(name, &workspaces[terms->workspace_count]);
        }
    }
    terms->scopes = scopes_implied(ticked & CONSENT_SCOPES);
    terms->workspaces = workspaces;
}

bool consent_read(struct web_call *call, struct consent_answer *answer)
{
    struct str decision = form_get(&call->form, "decision");
    *answer = (struct consent_answer){
        .allowed = str_is(decision, "allow"),
        .terms.user = call->session.user,
    };
    if (!uuid_from_text(form_get(&call->form, "request"), &answer->request) ||
        !(answer->allowed || str_is(decision, "deny"))) {
        return reply_refuse(call, 400, NULL, "The form is incomplete. Choose Allow or Deny.");
    }
    read_boxes(call, &answer->terms);
    return true;
}
