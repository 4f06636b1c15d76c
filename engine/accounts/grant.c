#include "accounts/grant.h"

#include "accounts/scope.h"
#include "base/crypto.h"

#include <unistd.h>

#define ACCESS_TOKEN_BYTES 48
#define FIRST_POLL_US 500
#define SLOWEST_POLL_US 32000

static void add_workspaces(struct db *db, struct uuid grant, const struct grant_terms *terms)
{
    struct db_value *ids = arena_calloc(db->arena, terms->workspace_count, sizeof *ids);
    for (size_t i = 0; i < terms->workspace_count; i++) {
        ids[i] = db_uuid(terms->workspaces[i]);
    }
    db_query(db,
             "INSERT INTO grant_workspaces (grant_id, workspace_id, user_id)"
             " SELECT $1, workspace_id, user_id FROM members"
             " WHERE user_id = $2 AND workspace_id = ANY ($3) FOR KEY SHARE",
             db_uuid(grant), db_uuid(terms->user),
             db_array(db->arena, db_uuid(UUID_NIL), ids, terms->workspace_count, 1));
}

struct uuid grant_create(struct db *db, const struct grant_terms *terms)
{
    /* The lock makes a concurrent user_disable() either stop this grant or see it and end it. */
    struct db_rows created = db_query(
        db,
        "INSERT INTO grants (user_id, app_id, scope, resource, expires_at)"
        " SELECT id, coalesce($2, (SELECT id FROM apps WHERE client_id = 'ngx-mcp-cli')),"
        " $3, $4, now() + make_interval(secs => $5)"
        " FROM users WHERE id = $1 AND disabled_at IS NULL FOR SHARE RETURNING id",
        db_uuid(terms->user), db_uuid(terms->app), db_text(scopes_text(db->arena, terms->scopes)),
        db_text(terms->resource), db_int(terms->lifetime_s));
    struct uuid grant = db_get_uuid(created, 0, 0);
    if (created.count && terms->workspace_count) {
        add_workspaces(db, grant, terms);
    }
    return grant;
}

struct str grant_issue_token(struct db *db, struct uuid grant, int64_t lifetime_s)
{
    struct str token = crypto_secret(db->arena, ACCESS_TOKEN_BYTES);
    struct digest digest = crypto_sha256(token);
    db_query(db,
             "INSERT INTO access_tokens (digest, grant_id, expires_at) VALUES ($1, $2, least("
             "now() + make_interval(secs => $3), (SELECT expires_at FROM grants WHERE id = $2)))",
             db_bytes(digest_str(&digest)), db_uuid(grant), db_int(lifetime_s));
    return token;
}

bool grant_end(struct db *db, struct uuid grant, const char *reason)
{
    struct db_rows found = db_query(db,
                                    "WITH ended AS (UPDATE grants SET ended_at = now(),"
                                    " end_reason = $2 WHERE id = $1 AND ended_at IS NULL)"
                                    " SELECT FROM grants WHERE id = $1",
                                    db_uuid(grant), db_text(str_from(reason)));
    return found.count > 0;
}

static bool some_node_is_behind(struct db *db, int64_t number)
{
    struct db_rows behind = db_query(
        db, "SELECT FROM nodes WHERE acknowledged < $1 AND lease_until > clock_timestamp() LIMIT 1",
        db_int(number));
    return behind.count > 0;
}

bool revocation_await(struct db *db)
{
    int64_t number = db_get_int(db_select(db, "SELECT value FROM revocation_counter"), 0, 0);
    useconds_t pause = FIRST_POLL_US;
    while (some_node_is_behind(db, number)) {
        usleep(pause);
        pause *= pause < SLOWEST_POLL_US ? 2 : 1;
    }
    return db->failure == DB_OK;
}
