/* The device's half: asking for codes, and polling. */
#include "oauth/device.h"

#include "base/crypto.h"
#include "base/embed.h"
#include "oauth/audience.h"
#include "oauth/consent.h"
#include "oauth/user_code.h"
#include "web/reply.h"
#include "web/throttle.h"

#define DEVICE_CODE_BYTES 32
#define LIFE_SECONDS 600
#define INTERVAL_SECONDS 5
#define MAX_CODES 100000

EMBED(oauth_device_begin_sql, "engine/oauth/device_begin.sql");
EMBED(oauth_device_poll_sql, "engine/oauth/device_poll.sql");

enum poll_column {
    ID,
    HAS_EXPIRED,
    IS_DENIED,
    USER,
    SCOPE,
    RESOURCE,
    WORKSPACES,
    IS_EARLY
};

static const struct throttle by_address = {"device codes", 600, LIFE_SECONDS};

static bool check_policy(struct web_call *call, const struct standing *standing)
{
    return standing->may_use_device ||
           reply_refuse(call, 400, "unauthorized_client",
                        "This app's policy does not allow the device grant.");
}

static bool check_pace(struct web_call *call)
{
    struct str network = throttle_network(call->request->http.address);
    int64_t wait_s = throttle_take(call->db, &by_address, network);
    if (wait_s) {
        reply_retry_after(call, wait_s);
        return reply_refuse(call, 429, "too_many_requests",
                            "This address asked for more than 600 device codes in 10 minutes.");
    }
    return true;
}

/* Returns the user code. */
static struct str store(struct web_call *call, struct uuid app, struct str device_code,
                        struct str resource)
{
    struct digest digest = crypto_sha256(device_code);
    struct str scope = scopes_text(call->arena, scopes_parse(form_get(&call->form, "scope"), NULL));
    for (;;) {
        struct str user_code = user_code_make(call->arena);
        struct db_rows made =
            db_query(call->db, oauth_device_begin_sql, db_bytes(digest_str(&digest)),
                     db_text(user_code), db_uuid(app), db_text(resource), db_text(scope),
                     db_int(LIFE_SECONDS), db_int(INTERVAL_SECONDS), db_int(MAX_CODES));
        if (made.count || call->db->failure) {
            return user_code;
        }
    }
}

static void issue(struct web_call *call, struct uuid app, struct str resource)
{
    struct arena *arena = call->arena;
    struct str device_code = crypto_secret(arena, DEVICE_CODE_BYTES);
    struct str user_code = store(call, app, device_code, resource);
    struct str page =
        arena_printf(arena, "%.*s" DEVICE_PAGE, STR_FMT(call->request->endpoint->settings.url));
    struct json *body = json_new(arena, JSON_OBJECT);
    json_put_text(arena, body, "device_code", device_code);
    json_put_text(arena, body, "user_code", user_code);
    json_put_text(arena, body, "verification_uri", page);
    json_put_text(arena, body, "verification_uri_complete",
                  arena_printf(arena, "%s?user_code=%s", page.ptr, user_code.ptr));
    json_put_int(arena, body, "expires_in", LIFE_SECONDS);
    json_put_int(arena, body, "interval", INTERVAL_SECONDS);
    reply_json(call, 200, body);
    call->outcome = STR("issued");
}

void device_begin(struct web_call *call)
{
    struct app app;
    if (!app_authenticate(call, &app)) {
        return;
    }
    struct standing standing = standing_read(call->db, app.id, UUID_NIL);
    if (!check_policy(call, &standing)) {
        return;
    }
    struct str resource = audience_choose(call->request, &call->form, standing.default_resource);
    if (!resource.ptr) {
        reply_refuse(call, 400, "invalid_target", AUDIENCE_ADVICE);
    } else if (check_pace(call)) {
        issue(call, app.id, resource);
    }
}

static void keep_waiting(struct web_call *call, struct uuid id, bool is_early)
{
    db_query(
        call->db,
        "UPDATE device_codes SET polled_at = now(), interval_s = interval_s + $2 WHERE id = $1",
        db_uuid(id), db_int(is_early ? INTERVAL_SECONDS : 0));
    if (is_early) {
        reply_refuse(call, 400, "slow_down", "Wait five seconds longer between requests.");
    } else {
        reply_refuse(call, 400, "authorization_pending", "The person has not answered yet.");
        call->outcome = STR_NONE;
    }
}

static void redeem(struct web_call *call, struct uuid app, struct db_rows row)
{
    struct grant_terms terms = {
        .user = db_get_uuid(row, 0, USER),
        .app = app,
        .scopes = scopes_parse(db_get_text(row, 0, SCOPE), NULL),
        .resource = db_get_text(row, 0, RESOURCE),
    };
    consent_unpack_workspaces(db_get_text(row, 0, WORKSPACES), &terms);
    if (token_check_resource(call, terms.resource) && !uuid_is_nil(token_connect(call, &terms))) {
        db_query(call->db, "DELETE FROM device_codes WHERE id = $1",
                 db_uuid(db_get_uuid(row, 0, ID)));
    }
}

bool device_exchange(struct web_call *call, const struct app *app, struct str credential)
{
    struct standing standing = standing_read(call->db, app->id, UUID_NIL);
    if (!check_policy(call, &standing)) {
        return false;
    }
    /* The person first, in the order in which disabling them takes its locks. */
    struct digest digest = crypto_sha256(credential);
    db_query(call->db,
             "SELECT FROM users u JOIN device_codes ON user_id = u.id WHERE digest = $1 "
             "FOR SHARE OF u",
             db_bytes(digest_str(&digest)));
    struct db_rows row =
        db_query(call->db, oauth_device_poll_sql, db_bytes(digest_str(&digest)), db_uuid(app->id));
    if (!row.count) {
        token_refuse(call, app->id, UUID_NIL,
                     "The device code is unknown, has been used, or is another client's.");
    } else if (db_get_bool(row, 0, IS_DENIED)) {
        reply_refuse(call, 400, "access_denied", CONSENT_DENIED);
    } else if (db_get_bool(row, 0, HAS_EXPIRED)) {
        reply_refuse(call, 400, "expired_token", "The device code has expired. Start again.");
    } else if (uuid_is_nil(db_get_uuid(row, 0, USER))) {
        keep_waiting(call, db_get_uuid(row, 0, ID), db_get_bool(row, 0, IS_EARLY));
    } else {
        redeem(call, app->id, row);
    }
    return false;
}

/* An hour late, so that a device that polls slowly still learns that its code expired. */
void device_sweep(struct db *db)
{
    db_select(db, "DELETE FROM device_codes WHERE expires_at < now() - interval '1 hour'");
}
