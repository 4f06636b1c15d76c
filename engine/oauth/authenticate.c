/* Client authentication (RFC 6749, 2.3). */
#include "oauth/app.h"

#include "base/crypto.h"
#include "oauth/assertion.h"
#include "oauth/document_fetch.h"
#include "web/reply.h"

#define ASSERTION_TYPE "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"

struct credentials {
    struct str client_id;
    struct str secret;
    struct jwt assertion; /* with no claims if there is none */
};

bool app_refuse(struct web_call *call, const char *message)
{
    response_header(call->request, "WWW-Authenticate", STR("Basic realm=\"oauth\""));
    return reply_refuse(call, 401, "invalid_client", message);
}

static bool refuse_assertion(struct web_call *call, const char *problem)
{
    return app_refuse(
        call, arena_printf(call->arena, "The client assertion is refused. %s", problem).ptr);
}

static bool read_basic(struct web_call *call, struct credentials *given)
{
    struct str header = request_header(call->request, "authorization", NULL);
    /* Some clients put their old bearer token on every request. */
    if (!str_is_nocase(str_cut(&header, ' '), "Basic")) {
        return true;
    }
    struct str pair = base64_decode(call->arena, str_trim(header));
    struct str client_id = form_decode(call->arena, str_cut(&pair, ':'));
    struct str secret = form_decode(call->arena, pair);
    if (!client_id.len || !secret.ptr) {
        return app_refuse(call, "The Basic credentials are malformed.");
    }
    if ((given->client_id.ptr && !str_eq(given->client_id, client_id)) ||
        (given->secret.ptr && !crypto_equal(given->secret, secret))) {
        return reply_refuse(call, 400, "invalid_request",
                            "The header and the body hold different client credentials.");
    }
    given->client_id = client_id;
    given->secret = secret;
    return true;
}

static bool read_assertion(struct web_call *call, struct credentials *given)
{
    struct str type = form_get(&call->form, "client_assertion_type");
    struct str text = form_get(&call->form, "client_assertion");
    if (!type.len && !text.len) {
        return true;
    }
    if (given->secret.len) {
        return reply_refuse(call, 400, "invalid_request",
                            "Send a client secret or a client assertion, not both.");
    }
    if (!str_is(type, ASSERTION_TYPE)) {
        return app_refuse(call, "client_assertion_type must be " ASSERTION_TYPE ".");
    }
    const char *problem = jwt_parse(call->arena, text, &given->assertion);
    if (!problem) {
        problem = assertion_check_claims(call, &given->assertion, &given->client_id);
    }
    return !problem || refuse_assertion(call, problem);
}

static bool check_key(struct web_call *call, struct app *app, const struct jwt *assertion)
{
    /* Its keys, and whether it needs any, are whatever its document says today. */
    if (app->has_document && !document_ensure_for_keys(call, app)) {
        return false;
    }
    if (!assertion->claims) {
        return app_refuse(call, "This client must authenticate with private_key_jwt.");
    }
    const char *problem = NULL;
    app->is_confidential = assertion_accept(call, app, assertion, &problem);
    return problem ? refuse_assertion(call, problem) : app->is_confidential;
}

bool app_authenticate(struct web_call *call, struct app *app)
{
    struct credentials given = {
        .client_id = form_get(&call->form, "client_id"),
        .secret = form_get(&call->form, "client_secret"),
    };
    if (!read_basic(call, &given) || !read_assertion(call, &given)) {
        return false;
    }
    if (!app_find(call, given.client_id, app)) {
        return app_refuse(call, "The client_id is missing or unknown. Register again.");
    }
    if (app->is_revoked) {
        return app_refuse(call, "An administrator has revoked this app.");
    }
    if (given.assertion.claims || ((app->jwks.ptr || app->jwks_uri.ptr) && !app->key_is_optional)) {
        return check_key(call, app, &given.assertion);
    }
    struct digest digest = crypto_sha256(given.secret);
    app->is_confidential = crypto_equal(digest_str(&digest), app->secret_digest);
    return app->is_confidential || !app->secret_digest.ptr ||
           app_refuse(call, "The client secret is missing or wrong.");
}
