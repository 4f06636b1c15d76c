#include "oauth/register.h"

#include "base/crypto.h"
#include "base/embed.h"
#include "oauth/app.h"
#include "oauth/consent.h"
#include "oauth/metadata.h"
#include "oauth/token.h"
#include "web/reply.h"
#include "web/throttle.h"

#define CLIENT_ID_BYTES 16
#define SECRET_BYTES 32
#define MAX_UNUSED_APPS 10000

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
    json_put(body, "grant_types", token_grant_types(arena));
    json_put(body, "response_types", list_of_words(arena, STR("code")));
    json_put_text(arena, body, "scope", scopes_text(arena, CONSENT_SCOPES));
    reply_json(call, 201, body);
    call->outcome = STR("registered");
    app_name_in_log(call, db_get_text(app, 0, 0));
}

static void add_app(struct web_call *call, const struct client_metadata *metadata,
                    struct str fingerprint)
{
    struct str network = throttle_network(call->request->http.address);
    int64_t wait_s = throttle_wait(call->db, &by_address, network);
    if (wait_s) {
        reply_refuse(call, 429, "too_many_requests",
                     "More than 600 apps were registered from this address in 10 minutes.");
        reply_retry_after(call, wait_s);
        return;
    }
    struct str secret = fingerprint.ptr ? STR_NONE : crypto_secret(call->arena, SECRET_BYTES);
    struct digest digest = crypto_sha256(secret);
    throttle_count(call->db, &by_address, network);
    struct db_rows app =
        db_query(call->db, oauth_register_sql, db_text(crypto_secret(call->arena, CLIENT_ID_BYTES)),
                 db_text(metadata->name), db_text(metadata->redirect_uris),
                 db_bytes(secret.ptr ? digest_str(&digest) : STR_NONE), db_bytes(fingerprint),
                 db_int(MAX_UNUSED_APPS));
    answer(call, metadata, app, secret);
}

/* Some clients register at every start. Public ones that say the same are the same app. */
static void register_public(struct web_call *call, const struct client_metadata *metadata)
{
    struct digest fingerprint = crypto_sha256(arena_printf(
        call->arena, "%.*s\n%.*s", STR_FMT(metadata->name), STR_FMT(metadata->redirect_uris)));
    struct db_rows known =
        db_query(call->db,
                 "UPDATE apps SET unused_since = CASE WHEN unused_since IS NOT NULL THEN now() END "
                 "WHERE fingerprint = $1 RETURNING client_id, date_part('epoch', created_at)::int8",
                 db_bytes(digest_str(&fingerprint)));
    if (known.count) {
        answer(call, metadata, known, STR_NONE);
    } else {
        add_app(call, metadata, digest_str(&fingerprint));
    }
}

void register_app(struct web_call *call)
{
    const char *error = NULL;
    struct json *document = json_parse(call->arena, call->request->http.body, &error);
    if (!document) {
        reply_refuse(call, 400, "invalid_client_metadata",
                     arena_printf(call->arena, "The body is not acceptable JSON: %s", error).ptr);
        return;
    }
    struct client_metadata metadata;
    struct metadata_problem problem = metadata_read(call->arena, document, &metadata);
    if (problem.code) {
        reply_refuse(call, 400, problem.code, problem.message);
    } else if (str_is(metadata.auth_method, "none")) {
        register_public(call, &metadata);
    } else {
        add_app(call, &metadata, STR_NONE);
    }
}
