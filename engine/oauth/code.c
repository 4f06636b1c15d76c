#include "oauth/code.h"

#include "accounts/scope.h"
#include "base/crypto.h"
#include "base/embed.h"
#include "base/log.h"
#include "oauth/audience.h"
#include "oauth/pkce.h"
#include "oauth/token.h"
#include "web/reply.h"

#define CODE_BYTES 32
#define CODE_SECONDS 60

EMBED(oauth_code_sweep_sql, "engine/oauth/code_sweep.sql");

struct code {
    struct digest digest;
    struct authorization request;
    struct grant_terms terms;
    struct uuid grant; /* nil until it is used */
    bool has_expired;
};

struct str code_issue(struct db *db, const struct authorization *request,
                      const struct grant_terms *terms)
{
    struct str code = crypto_secret(db->arena, CODE_BYTES);
    struct digest digest = crypto_sha256(code);
    db_query(db,
             "INSERT INTO authorization_codes (digest, user_id, app_id, redirect_uri, "
             "redirect_uri_given, code_challenge, resource, scope, workspace_ids, expires_at) "
             "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, now() + $10 * interval '1 second')",
             db_bytes(digest_str(&digest)), db_uuid(terms->user), db_uuid(request->app),
             db_text(request->redirect_uri), db_bool(request->redirect_uri_given),
             db_text(request->code_challenge), db_text(request->resource),
             db_text(scopes_text(db->arena, terms->scopes)),
             db_bytes((struct str){terms->workspace_count ? (const char *)terms->workspaces : "",
                                   terms->workspace_count * sizeof *terms->workspaces}),
             db_int(CODE_SECONDS));
    return code;
}

static bool lock_code(struct db *db, struct uuid app, struct code *code)
{
    /* The person first, in the order in which disabling them takes its locks. */
    struct db_value digest = db_bytes(digest_str(&code->digest));
    db_query(db,
             "SELECT FROM users u JOIN authorization_codes ON user_id = u.id WHERE digest = $1 "
             "FOR SHARE OF u",
             digest);
    struct db_rows row = db_query(
        db,
        "SELECT redirect_uri, redirect_uri_given, code_challenge, user_id, scope, resource, "
        "workspace_ids, grant_id, expires_at <= now() FROM authorization_codes "
        "WHERE digest = $1 AND app_id = $2 FOR UPDATE",
        digest, db_uuid(app));
    struct str workspaces = db_get_text(row, 0, 6);
    code->request = (struct authorization){
        .redirect_uri = db_get_text(row, 0, 0),
        .redirect_uri_given = db_get_bool(row, 0, 1),
        .code_challenge = db_get_text(row, 0, 2),
    };
    code->terms = (struct grant_terms){
        .user = db_get_uuid(row, 0, 3),
        .app = app,
        .scopes = scopes_parse(db_get_text(row, 0, 4), NULL),
        .resource = db_get_text(row, 0, 5),
        .workspaces = (const struct uuid *)workspaces.ptr,
        .workspace_count = workspaces.len / sizeof(struct uuid),
        .lifetime_s = ACCESS_TOKEN_SECONDS,
    };
    code->grant = db_get_uuid(row, 0, 7);
    code->has_expired = db_get_bool(row, 0, 8);
    return row.count;
}

static bool refuse_grant(struct web_call *call, const char *message)
{
    return reply_refuse(call, 400, "invalid_grant", message);
}

/* Before the replay check, so that someone who only saw the code cannot end the connection. */
static bool check_holder(struct web_call *call, const struct code *code)
{
    struct str redirect_uri = form_get(&call->form, "redirect_uri");
    if (!pkce_verify(call->arena, form_get(&call->form, "code_verifier"),
                     code->request.code_challenge)) {
        return refuse_grant(call, "code_verifier is missing, or does not match the challenge.");
    }
    if (redirect_uri.ptr ? !str_eq(redirect_uri, code->request.redirect_uri)
                         : code->request.redirect_uri_given) {
        return refuse_grant(call, "redirect_uri is not the one in the authorization request.");
    }
    return true;
}

static bool check_resource(struct web_call *call, const struct code *code)
{
    struct str asked = audience_asked(&call->form);
    struct str resource = audience_resolve(call->arena, call->request->endpoint,
                                           asked.ptr ? asked : code->terms.resource);
    return str_eq(resource, code->terms.resource) ||
           reply_refuse(call, 400, "invalid_target",
                        "resource is not the one that was authorized.");
}

static void redeem(struct web_call *call, const struct code *code)
{
    struct uuid grant = grant_create(call->db, &code->terms);
    db_query(call->db, "UPDATE authorization_codes SET grant_id = $2 WHERE digest = $1",
             db_bytes(digest_str(&code->digest)), db_uuid(grant));
    token_issue(call, grant, code->terms.scopes);
}

/* Returns whether it was a replay. */
static bool exchange(struct web_call *call, const struct app *app, struct str text)
{
    struct code code = {.digest = crypto_sha256(text)};
    if (!lock_code(call->db, app->id, &code)) {
        return refuse_grant(call, "The code is unknown, has expired, or is another client's.");
    }
    if (!check_holder(call, &code)) {
        return false;
    }
    if (!uuid_is_nil(code.grant)) {
        grant_end(call->db, code.grant, "code replayed");
        refuse_grant(call, "The code was used before, so its connection has been ended.");
        return true;
    }
    if (code.has_expired) {
        return refuse_grant(call, "The code has expired.");
    }
    if (check_resource(call, &code)) {
        redeem(call, &code);
    }
    return false;
}

void code_exchange(struct web_call *call, const struct app *app)
{
    struct str text = form_get(&call->form, "code");
    if (!text.ptr) {
        reply_refuse(call, 400, "invalid_request", "code is missing.");
        return;
    }
    db_begin(call->db);
    bool is_replay = exchange(call, app, text);
    if (db_commit(call->db) && is_replay) {
        revocation_await(call->db);
    }
}

void code_sweep(struct db *db)
{
    struct db_rows unused = db_select(db, oauth_code_sweep_sql);
    for (int i = 0; i < unused.count; i++) {
        log_warn("oauth: %s issued but never used; does a firewall or bot filter stop the app's "
                 "calls? client=%.*s",
                 db_get_bool(unused, i, 1) ? "token" : "code", STR_FMT(db_get_text(unused, i, 0)));
    }
}
