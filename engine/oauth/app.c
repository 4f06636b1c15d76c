#include "oauth/app.h"

#include "base/crypto.h"
#include "web/reply.h"

struct credentials {
    struct str client_id;
    struct str secret;
};

void app_name_in_log(struct web_call *call, struct str client_id)
{
    call->subject = arena_printf(call->arena, "client=%.*s", STR_FMT(client_id));
}

bool app_find(struct web_call *call, struct str client_id, struct app *app)
{
    struct db_rows row =
        db_query(call->db,
                 "SELECT id, name, array_to_string(redirect_uris, ' '), secret_digest FROM apps "
                 "WHERE client_id = $1 AND redirect_uris IS NOT NULL",
                 db_text(client_id));
    *app = (struct app){
        .id = db_get_uuid(row, 0, 0),
        .client_id = client_id,
        .name = db_get_text(row, 0, 1),
        .redirect_uris = db_get_text(row, 0, 2),
        .secret_digest = db_get_text(row, 0, 3),
    };
    /* An id that we do not know could be a secret in the wrong field. */
    if (row.count) {
        app_name_in_log(call, client_id);
    }
    return row.count;
}

void app_mark_used(struct db *db, struct uuid app)
{
    db_query(db, "UPDATE apps SET unused_since = NULL WHERE id = $1 AND unused_since IS NOT NULL",
             db_uuid(app));
}

static bool refuse_client(struct web_call *call, const char *message)
{
    response_header(call->request, "WWW-Authenticate", STR("Basic realm=\"oauth\""));
    return reply_refuse(call, 401, "invalid_client", message);
}

static bool read_credentials(struct web_call *call, struct credentials *given)
{
    given->client_id = form_get(&call->form, "client_id");
    given->secret = form_get(&call->form, "client_secret");
    struct str header = request_header(call->request, "authorization", NULL);
    /* Some clients put their old bearer token on every request. */
    if (!str_is_nocase(str_cut(&header, ' '), "Basic")) {
        return true;
    }
    struct str pair = base64_decode(call->arena, str_trim(header));
    struct str client_id = form_decode(call->arena, str_cut(&pair, ':'));
    struct str secret = form_decode(call->arena, pair);
    if (!client_id.len || !secret.ptr) {
        return refuse_client(call, "The Basic credentials are malformed.");
    }
    if ((given->client_id.ptr && !str_eq(given->client_id, client_id)) ||
        (given->secret.ptr && !crypto_equal(given->secret, secret))) {
        return reply_refuse(call, 400, "invalid_request",
                            "The header and the body hold different client credentials.");
    }
    *given = (struct credentials){client_id, secret};
    return true;
}

bool app_authenticate(struct web_call *call, struct app *app)
{
    struct credentials given;
    if (!read_credentials(call, &given)) {
        return false;
    }
    if (!app_find(call, given.client_id, app)) {
        return refuse_client(call, "The client_id is missing or unknown. Register again.");
    }
    struct digest digest = crypto_sha256(given.secret);
    return !app->secret_digest.ptr || crypto_equal(digest_str(&digest), app->secret_digest) ||
           refuse_client(call, "The client secret is missing or wrong.");
}
