#include "oauth/standing.h"

#include "accounts/app.h"
#include "base/embed.h"

EMBED(oauth_standing_sql, "engine/oauth/standing.sql");
EMBED(oauth_standing_of_grant_sql, "engine/oauth/standing_of_grant.sql");

struct standing standing_read(struct db *db, struct uuid app, struct uuid user)
{
    struct db_rows row = db_query(db, oauth_standing_sql, db_uuid(app), db_uuid(user));
    return (struct standing){
        .client_id = db_get_text(row, 0, 0),
        .app_name = db_get_text(row, 0, 1),
        .app_kind = db_get_text(row, 0, 2),
        .app_status = db_get_text(row, 0, 3),
        .allowed_scopes = app_allowed_scopes(db, app),
        .default_resource = db_get_text(row, 0, 4),
        .may_use_device = db_get_bool(row, 0, 5),
        .apps_are_on = db_get_bool(row, 0, 6),
        .connection_days = db_get_int(row, 0, 7),
        .idle_days = db_get_int(row, 0, 8),
        .may_connect = db_get_bool(row, 0, 9),
        .owns_a_workspace = db_get_bool(row, 0, 10),
    };
}

struct grant_state standing_of_grant(struct db *db, struct uuid grant)
{
    struct db_rows row = db_query(db, oauth_standing_of_grant_sql, db_uuid(grant));
    return (struct grant_state){
        .id = db_get_uuid(row, 0, 0),
        .app = db_get_uuid(row, 0, 1),
        .user = db_get_uuid(row, 0, 2),
        .email = db_get_text(row, 0, 3),
        .user_name = db_get_text(row, 0, 4),
        .resource = db_get_text(row, 0, 5),
        .scopes = scopes_parse(db_get_text(row, 0, 6), NULL),
        .is_live = str_is(db_get_text(row, 0, 7), "live"),
        .is_paused = str_is(db_get_text(row, 0, 7), "paused"),
        .end_reason = db_get_text(row, 0, 8),
        .ends_at = db_get_int(row, 0, 9),
        .seconds_left = db_get_int(row, 0, 10),
        .refresh_grace_s = db_get_int(row, 0, 11),
    };
}
