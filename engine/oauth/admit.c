/* The checks of an authorization request that come before anything is sent to the app. */
#include "oauth/app.h"

#include "oauth/approval.h"
#include "oauth/document.h"
#include "oauth/document_fetch.h"
#include "oauth/redirect.h"
#include "web/reply.h"

#define CONNECT_AFRESH                                                                             \
    "In the app, remove this server or clear its saved authentication, then connect again. The "   \
    "app will register afresh."
#define ASK_ADMINISTRATOR "Ask an administrator of this server."

static bool refuse_pending(struct web_call *call, const struct app *app)
{
    struct str advice = arena_printf(
        call->arena,
        "Ask an administrator to approve the app whose id is %.*s, then connect again.",
        STR_FMT(app->client_id));
    return reply_refuse_with_advice(
        call, 403, "This app is waiting for an administrator's approval.", advice.ptr);
}

static bool find(struct web_call *call, const struct approval_rules *rules, struct app *app)
{
    struct str client_id = form_get(&call->form, "client_id");
    bool is_known = app_find(call, client_id, app);
    if (app->is_revoked) {
        return reply_refuse_with_advice(call, 403, "An administrator has revoked this app.",
                                        app->has_document ? ASK_ADMINISTRATOR : CONNECT_AFRESH);
    }
    if (is_known ? !app->has_document || app->is_pinned
                 : !document_is_url(call->arena, client_id)) {
        return is_known || reply_refuse_with_advice(
                               call, 400, "This server does not know the app that sent you here.",
                               CONNECT_AFRESH);
    }
    if (!rules->takes_documents) {
        return reply_refuse_with_advice(
            call, 400, "This server does not take apps whose id is a URL.", CONNECT_AFRESH);
    }
    if (!is_known && rules->is_closed) {
        return reply_refuse_with_advice(call, 403, "This server takes no new apps.",
                                        ASK_ADMINISTRATOR);
    }
    return document_ensure_for_consent(call, app);
}

bool app_admit(struct web_call *call, struct app *app, struct str *redirect_uri)
{
    struct approval_rules rules = approval_load_rules(call->db);
    if (!find(call, &rules, app)) {
        return false;
    }
    /* It may be left out where there is only one; a list of several is no URI. */
    struct str given = form_get(&call->form, "redirect_uri");
    *redirect_uri = given.ptr ? given : app->redirect_uris;
    if (!redirect_is_registered(call->arena, app->redirect_uris, *redirect_uri)) {
        return reply_refuse_with_advice(
            call, 400, "The app did not name a redirect address that it has registered.",
            CONNECT_AFRESH);
    }
    approval_review(call->db, &rules, app);
    /* An app that also has untrusted addresses may use its trusted ones while it waits. */
    return !app->is_pending ||
           (rules.approves_by_rule &&
            approval_is_free(call->arena, &rules, app->client_id, *redirect_uri)) ||
           refuse_pending(call, app);
}
