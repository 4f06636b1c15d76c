#include "oauth/code.h"

#include "accounts/scope.h"
#include "base/crypto.h"
#include "base/embed.h"
#include "base/log.h"
#include "oauth/consent.h"
#include "oauth/pkce.h"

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
             db_text(scopes_text(db->arena, terms->scopes)), consent_pack_workspaces(terms),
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
    };
    consent_unpack_workspaces(db_get_text(row, 0, 6), &code->terms);
    code->grant = db_get_uuid(row, 0, 7);
    code->has_expired = db_get_bool(row, 0, 8);
    return row.count;
}

static bool refuse_code(struct web_call *call, const struct code *code, const char *message)
{
    return token_refuse(call, code->terms.app, code->terms.user, message);
}

/* Before the replay check, so that someone who only saw the code cannot end the connection. */
static bool check_holder(struct web_call *call, const struct code *code)
{
    struct str redirect_uri = form_get(&call->form, "redirect_uri");
    if (!pkce_verify(call->arena, form_get(&call->form, "code_verifier"),
                     code->request.code_challenge)) {
        return refuse_code(call, code,
                           "code_verifier is missing, or does not match the challenge.");
    }
    if (redirect_uri.ptr ? !str_eq(redirect_uri, code->request.redirect_uri)
                         : code->request.redirect_uri_given) {
        return refuse_code(call, code, "redirect_uri is not the one in the authorization request.");
    }
    return true;
}

static void redeem(struct web_call *call, const struct code *code)
{
    struct uuid grant = token_connect(call, &code->terms);
    db_query(call->db, "UPDATE authorization_codes SET grant_id = $2 WHERE digest = $1",
             db_bytes(digest_str(&code->digest)), db_uuid(grant));
}

bool code_exchange(struct web_call *call, const struct app *app, struct str credential)
{
    struct code code = {.digest = crypto_sha256(credential)};
    if (!lock_code(call->db, app->id, &code)) {
        return refuse_code(call, &code,
                           "The code is unknown, has expired, or is another client's.");
    }
    if (!check_holder(call, &code)) {
        return false;
    }
    if (!uuid_is_nil(code.grant)) {
        grant_end(call->db, code.grant, "code replayed");
        refuse_code(call, &code, "The code was used before, so its connection has been ended.");
        return true;
    }
    if (code.has_expired) {
        return refuse_code(call, &code, "The code has expired.");
    }
    if (token_check_resource(call, code.terms.resource)) {
        redeem(call, &code);
    }
    return false;
}

void code_sweep(struct db *db)
{
    struct db_rows unused = db_select(db, oauth_code_sweep_sql);
    for (int i = 0; i < unused.count; i++) {
        log_line("warn", (struct log_subject){.client = db_get_text(unused, i, 0)},
                 "oauth: %s issued but never used; does a firewall or bot filter stop the app's "
                 "calls?",
                 db_get_bool(unused, i, 1) ? "token" : "code");
    }
}
