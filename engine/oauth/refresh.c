#include "oauth/refresh.h"

#include "accounts/scope.h"
#include "oauth/held.h"
#include "web/reply.h"

#define MAX_ACCESS_TOKENS 1000

static bool check_connection(struct web_call *call, const struct grant_state *grant)
{
    if (grant->end_reason.ptr) {
        struct str message = arena_printf(call->arena, "The connection has ended: %.*s.",
                                          STR_FMT(grant->end_reason));
        return token_refuse(call, grant->app, grant->user, message.ptr);
    }
    if (grant->is_paused) {
        return token_refuse_paused(call, grant->app, grant->user);
    }
    return grant->scopes & SCOPE_OFFLINE_ACCESS ||
           token_refuse(call, grant->app, grant->user,
                        "The connection no longer has offline_access.");
}

/* By connection, since a hosted client calls for all its users from a few addresses. */
static bool check_pace(struct web_call *call, const struct grant_state *grant)
{
    struct db_rows row =
        db_query(call->db,
                 "SELECT ceil(date_part('epoch', min(expires_at) - now()))::bigint FROM "
                 "access_tokens WHERE grant_id = $1 AND expires_at > now() HAVING count(*) >= $2",
                 db_uuid(grant->id), db_int(MAX_ACCESS_TOKENS));
    if (!row.count) {
        return true;
    }
    reply_retry_after(call, db_get_int(row, 0, 0));
    return reply_refuse(call, 429, "too_many_requests",
                        "This connection holds 1,000 access tokens. Use one until it expires.");
}

/*
 * `scope` is ignored (RFC 6749, 3.3). Clients repeat what they first asked for, which is seldom
 * what the person chose.
 */
bool refresh_exchange(struct web_call *call, const struct app *app, struct str credential)
{
    struct held_token held = held_lock(call->db, credential);
    const struct grant_state *grant = &held.grant;
    if (held.kind == HELD_UNKNOWN || held.kind == HELD_ACCESS || !uuid_eq(grant->app, app->id)) {
        return token_refuse(call, app->id, grant->user,
                            "The refresh token is unknown, or is another client's.");
    }
    if (!check_connection(call, grant)) {
        return false;
    }
    if (held.kind == HELD_SPENT) {
        grant_end(call->db, grant->id, "refresh token reused");
        token_refuse(call, app->id, grant->user,
                     "The refresh token was used before, so its connection has been ended.");
        return true;
    }
    if (token_check_resource(call, grant->resource) && check_pace(call, grant)) {
        db_query(call->db, "UPDATE grants SET last_used_at = now() WHERE id = $1",
                 db_uuid(grant->id));
        token_issue(call, grant,
                    held.successor.ptr ? held.successor : held_rotate(call->db, grant, credential));
    }
    return false;
}
