#include "oauth/register.h"

#include "accounts/scope.h"
#include "base/crypto.h"
#include "base/embed.h"
#include "oauth/approval.h"
#include "oauth/metadata.h"
#include "oauth/token.h"
#include "web/reply.h"
#include "web/throttle.h"

#define CLIENT_ID_BYTES 16
#define SECRET_BYTES 32

EMBED(oauth_register_sql, "engine/oauth/register.sql");

/* High, because all the users of a hosted client share a few addresses. */
static const struct throttle by_address = {"register address", 600, 10 * 60};

static struct json *list_of_words(struct arena *arena, struct str words)
{
    struct json *list = json_new(arena, JSON_ARRAY);
    while (words.len) {
        json_push(list, json_string(arena, str_cut(&words, ' ')));
    }
    return list;
}

static void answer(struct web_call *call, const struct client_metadata *metadata,
                   struct db_rows app, struct str secret)
{
    struct arena *arena = call->arena;
    struct json *body = json_new(arena, JSON_OBJECT);
    json_put_text(arena, body, "client_id", db_get_text(app, 0, 0));
    json_put_int(arena, body, "client_id_issued_at", db_get_int(app, 0, 1));
    if (secret.ptr) {
        json_put_text(arena, body, "client_secret", secret);
        json_put_int(arena, body, "client_secret_expires_at", 0);
    }
    json_put_text(arena, body, "client_name", metadata->name);
    json_put(body, "redirect_uris", list_of_words(arena, metadata->redirect_uris));
    json_put_text(arena, body, "token_endpoint_auth_method", metadata->auth_method);
    if (metadata->jwks_uri.ptr) {
        json_put_text(arena, body, "jwks_uri", metadata->jwks_uri);
    } else if (metadata->jwks.ptr) {
        const char *error = NULL;
        json_put(body, "jwks", json_parse(arena, metadata->jwks, &error));
    }
    json_put(body, "grant_types", token_grant_types(arena));
    json_put(body, "response_types", list_of_words(arena, STR("code")));
    json_put_text(arena, body, "scope", scopes_text(arena, SCOPES_ANY_APP));
    reply_json(call, 201, body);
}

static bool may_add(struct web_call *call, const struct approval_rules *rules)
{
    if (rules->is_closed) {
        return reply_refuse(
            call, 403, "access_denied",
            "This server takes no new apps. Ask its administrator for a client_id.");
    }
    struct str network = throttle_network(call->request->http.address);
    int64_t wait_s = throttle_take(call->db, &by_address, network);
    if (wait_s) {
        reply_refuse(call, 429, "too_many_requests",
                     "More than 600 apps were registered from this address in 10 minutes.");
        reply_retry_after(call, wait_s);
        return false;
    }
    return true;
}

static struct db_rows add_app(struct db *db, const struct client_metadata *metadata,
                              struct str secret, struct str fingerprint)
{
    struct digest digest = crypto_sha256(secret);
    app_make_room(db);
    return db_query(db, oauth_register_sql, db_text(crypto_secret(db->arena, CLIENT_ID_BYTES)),
                    db_text(metadata->name), db_text(metadata->redirect_uris),
                    db_bytes(secret.ptr ? digest_str(&digest) : STR_NONE), db_text(metadata->jwks),
                    db_text(metadata->jwks_uri), db_bytes(fingerprint));
}

/* Some clients register at every start. Public ones that say the same are the same app. */
static struct str fingerprint_of(struct arena *arena, const struct client_metadata *metadata)
{
    if (!str_is(metadata->auth_method, "none")) {
        return STR_NONE;
    }
    struct digest digest = crypto_sha256(arena_printf(arena, "%.*s\n%.*s", STR_FMT(metadata->name),
                                                      STR_FMT(metadata->redirect_uris)));
    return arena_copy(arena, digest_str(&digest));
}

static struct db_rows find_same(struct db *db, struct str fingerprint)
{
    return db_query(
        db,
        "UPDATE apps SET unused_since = CASE WHEN unused_since IS NOT NULL THEN now() END "
        "WHERE fingerprint = $1 RETURNING client_id, date_part('epoch', created_at)::int8",
        db_bytes(fingerprint));
}

void register_app(struct web_call *call)
{
    struct approval_rules rules = approval_load_rules(call->db);
    struct client_metadata metadata;
    struct metadata_problem problem = metadata_read_registration(
        call->arena, call->request->http.body, rules.editor_schemes, &metadata);
    if (problem.code) {
        reply_refuse(call, 400, problem.code, problem.message);
        return;
    }
    struct str secret = str_starts(metadata.auth_method, "client_secret")
                            ? crypto_secret(call->arena, SECRET_BYTES)
                            : STR_NONE;
    struct str fingerprint = fingerprint_of(call->arena, &metadata);
    struct db_rows row = find_same(call->db, fingerprint);
    if (!row.count && may_add(call, &rules)) {
        row = add_app(call->db, &metadata, secret, fingerprint);
    }
    struct app app;
    if (row.count) {
        app_find(call, db_get_text(row, 0, 0), &app);
        approval_review(call->db, &rules, &app);
        answer(call, &metadata, row, secret);
        call->outcome =
            app.is_pending ? STR("registered, waiting for approval") : STR("registered");
    }
}
