#include "oauth/authorize.h"

#include "base/embed.h"
#include "oauth/app.h"
#include "oauth/audience.h"
#include "oauth/code.h"
#include "oauth/consent.h"
#include "oauth/offer.h"
#include "oauth/pkce.h"
#include "oauth/redirect.h"
#include "web/reply.h"
#include "web/sign_in.h"

#define REQUEST_SECONDS 600
#define MAX_REQUESTS_PER_SESSION 32
#define MAX_STATE_BYTES 4096

EMBED(oauth_authorize_sql, "engine/oauth/authorize.sql");

struct refusal {
    const char *code;
    const char *message;
};

static struct str answer_url(struct web_call *call, const struct authorization *request,
                             const char *name, struct str value, const char *description)
{
    struct buf url = {.arena = call->arena};
    buf_add(&url, request->redirect_uri);
    form_add_to_url(&url, name, value);
    form_add_to_url(&url, "error_description", str_from(description));
    form_add_to_url(&url, "state", request->state);
    form_add_to_url(&url, "iss", call->request->endpoint->settings.issuer);
    return buf_str(&url);
}

/* Anyone can register a web address, so going to one takes a click (RFC 9700, 4.11.2). */
static void refuse_to_app(struct web_call *call, const struct authorization *request,
                          struct refusal refusal)
{
    struct str url = answer_url(call, request, "error", str_from(refusal.code), refusal.message);
    struct url target;
    reply_log_refusal(call, refusal.message);
    if (redirect_classify(call->arena, request->redirect_uri, &target) != REDIRECT_WEB) {
        reply_redirect(call, url);
        return;
    }
    struct json *data = json_new(call->arena, JSON_OBJECT);
    json_put_text(call->arena, data, "return_url", url);
    json_put_text(call->arena, data, "return_to", redirect_destination(REDIRECT_WEB, &target));
    reply_error_page(call, 400, refusal.message, data);
}

static bool check_app(struct web_call *call, struct authorization *request)
{
    struct app app = {0};
    bool is_admitted = app_admit(call, &app, &request->redirect_uri);
    request->app = app.id;
    request->redirect_uri_given = form_get(&call->form, "redirect_uri").ptr;
    if (!is_admitted && !call->next_step && !uuid_is_nil(app.id)) {
        offer_record_refusal(call, app.id, call->refusal);
    }
    return is_admitted;
}

static struct refusal check_parameters(struct web_call *call, struct authorization *request)
{
    const struct form *form = &call->form;
    struct str response_type = form_get(form, "response_type");
    request->state = form_get(form, "state");
    request->code_challenge = form_get(form, "code_challenge");
    request->resource = audience_choose(
        call->request, form, standing_read(call->db, request->app, UUID_NIL).default_resource);

    if (request->state.len > MAX_STATE_BYTES) {
        request->state = STR_NONE;
        return (struct refusal){"invalid_request", "state is longer than 4096 bytes."};
    }
    if (!str_is(response_type, "code")) {
        return (struct refusal){response_type.ptr ? "unsupported_response_type" : "invalid_request",
                                "response_type must be code."};
    }
    if (!str_is(form_get(form, "code_challenge_method"), "S256") ||
        !pkce_is_challenge(request->code_challenge)) {
        return (struct refusal){"invalid_request",
                                "PKCE is required: send code_challenge_method=S256 and a "
                                "code_challenge of 43 base64url characters."};
    }
    if (!request->resource.ptr) {
        return (struct refusal){"invalid_target", AUDIENCE_ADVICE};
    }
    return (struct refusal){0};
}

static struct uuid store_request(struct web_call *call, const struct authorization *request)
{
    struct db_rows stored = db_query(call->db, oauth_authorize_sql, db_uuid(call->session.id),
                                     db_uuid(request->app), db_text(request->redirect_uri),
                                     db_bool(request->redirect_uri_given), db_text(request->state),
                                     db_text(request->code_challenge), db_text(request->resource),
                                     db_int(REQUEST_SECONDS), db_int(MAX_REQUESTS_PER_SESSION));
    return db_get_uuid(stored, 0, 0);
}

static struct consent_question question_of(const struct authorization *request)
{
    return (struct consent_question){
        .app = request->app, .resource = request->resource, .redirect_uri = request->redirect_uri};
}

void authorize_begin(struct web_call *call)
{
    struct authorization request = {0};
    if (!check_app(call, &request)) {
        return;
    }
    struct refusal refusal = check_parameters(call, &request);
    if (refusal.code) {
        offer_record_refusal(call, request.app, refusal.message);
        refuse_to_app(call, &request, refusal);
    } else if (uuid_is_nil(call->session.user)) {
        call->outcome = STR("asked to sign in");
        sign_in_ask(call);
    } else {
        struct consent_question question = question_of(&request);
        question.request = store_request(call, &request);
        question.asked = scopes_parse(form_get(&call->form, "scope"), NULL);
        consent_ask(call, &question, AUTHORIZE_CONSENT, sign_in_return_here(call));
    }
}

static bool take_request(struct web_call *call, struct uuid id, struct authorization *request)
{
    struct db_rows row = db_query(
        call->db,
        "DELETE FROM authorization_requests r USING apps a "
        "WHERE r.id = $1 AND session_id = $2 AND expires_at > now() AND a.id = app_id RETURNING "
        "app_id, redirect_uri, redirect_uri_given, state, code_challenge, resource, client_id",
        db_uuid(id), db_uuid(call->session.id));
    if (!row.count) {
        return reply_refuse(call, 400, NULL,
                            "This request has expired or has been answered already. Start "
                            "connecting again from the app.");
    }
    *request = (struct authorization){
        .app = db_get_uuid(row, 0, 0),
        .redirect_uri = db_get_text(row, 0, 1),
        .redirect_uri_given = db_get_bool(row, 0, 2),
        .state = db_get_text(row, 0, 3),
        .code_challenge = db_get_text(row, 0, 4),
        .resource = db_get_text(row, 0, 5),
    };
    app_name_in_log(call, db_get_text(row, 0, 6));
    return true;
}

static void answer_app(struct web_call *call, const struct authorization *request,
                       struct consent_answer *answer)
{
    struct consent_question question = question_of(request);
    if (!consent_accept(call, &question, answer)) {
        return;
    }
    if (answer->allowed) {
        app_mark_used(call->db, request->app);
        struct str code = code_issue(call->db, request, &answer->terms);
        reply_redirect(call, answer_url(call, request, "code", code, NULL));
    } else {
        reply_redirect(call,
                       answer_url(call, request, "error", STR("access_denied"), CONSENT_DENIED));
    }
}

void authorize_decide(struct web_call *call)
{
    struct consent_answer answer;
    struct authorization request = {0};
    if (!consent_read(call, &answer)) {
        return;
    }
    grant_begin(call->db);
    if (take_request(call, answer.request, &request)) {
        answer_app(call, &request, &answer);
    }
    db_commit(call->db);
}

void authorize_sweep(struct db *db)
{
    db_select(db, "DELETE FROM authorization_requests WHERE expires_at < now()");
}
