#include "accounts/connection.h"

#include "accounts/event.h"
#include "accounts/grant.h"
#include "accounts/records.h"
#include "base/embed.h"
#include "db/planned.h"

#define NO_SUCH_CONNECTION "no token or connection has that id"

EMBED(connection_list_sql, "engine/accounts/connection_list.sql");

struct json *connection_list(struct db *db, const struct connection_filter *filter)
{
    static const struct field fields[] = {
        {"id", FIELD_UUID},
        {"user_id", FIELD_UUID},
        {"email", FIELD_TEXT},
        {"app_id", FIELD_UUID},
        {"app", FIELD_TEXT},
        {"client_id", FIELD_TEXT},
        {"scope", FIELD_TEXT},
        {"resource", FIELD_TEXT},
        {"workspaces", FIELD_JSON},
        {"unconsented", FIELD_JSON},
        {"status", FIELD_TEXT},
        {"audit_mode", FIELD_BOOL},
        {"created_at", FIELD_TIME},
        {"expires_at", FIELD_TIME},
        {"last_used_at", FIELD_TIME},
        {"end_reason", FIELD_TEXT},
        {"toolsets", FIELD_JSON},
        {"audit_until", FIELD_TIME},
        {0},
    };
    struct db_rows rows = db_query_planned(
        db, connection_list_sql, db_uuid(filter->user), db_uuid(filter->app),
        db_uuid(filter->grant), db_bool(filter->with_ended), db_int(filter->offset),
        db_int(filter->limit), db_bool(filter->with_restorable), db_bool(filter->is_brief),
        db_int(filter->most_unconsented));
    return records_from(db->arena, rows, fields);
}

struct json *connection_record(struct db *db, struct uuid grant, struct uuid owner)
{
    struct connection_filter filter = {.user = owner, .grant = grant, .with_ended = true};
    return uuid_is_nil(grant) ? NULL : json_first(connection_list(db, &filter));
}

static bool exists(struct db *db, struct uuid grant, struct uuid owner)
{
    return db_query(db, "SELECT FROM grants WHERE id = $1 AND ($2 IS NULL OR user_id = $2)",
                    db_uuid(grant), db_uuid(owner))
               .count > 0;
}

const char *connection_end(struct db *db, struct uuid grant, struct uuid owner)
{
    const char *reason =
        uuid_is_nil(owner) ? "revoked by an administrator" : "disconnected by the person";
    return exists(db, grant, owner) && grant_end(db, grant, reason) ? NULL : NO_SUCH_CONNECTION;
}

const char *connection_set_audit_mode(struct db *db, struct uuid grant, struct uuid owner,
                                      bool is_on)
{
    if (!exists(db, grant, owner)) {
        return NO_SUCH_CONNECTION;
    }
    if (db_query(db,
                 "UPDATE grants SET audit_mode = $2, audit_until = NULL"
                 " WHERE id = $1 AND (audit_mode <> $2 OR audit_until > now()) RETURNING id",
                 db_uuid(grant), db_bool(is_on))
            .count) {
        event_record(db, &(struct event){"connection.audit-mode", .grant = grant,
                                         .detail = str_from(is_on ? "on" : "off")});
    }
    return NULL;
}

void connection_audit_for(struct db *db, struct uuid grant, int64_t seconds)
{
    bool was_on = db_get_bool(
        db_query(db, "SELECT audit_mode FROM grant_states WHERE id = $1", db_uuid(grant)), 0, 0);
    db_query(db,
             "UPDATE grants SET audit_until = greatest(audit_until, now() + $2 * interval '1 "
             "second') WHERE id = $1",
             db_uuid(grant), db_int(seconds));
    if (!was_on) {
        event_record(db, &(struct event){"connection.audit-mode", .grant = grant,
                                         .detail = STR("on, for a skill")});
    }
}

int connection_end_all(struct db *db, const struct user *user)
{
    return connection_end_all_for(db, user, "everything was disconnected");
}

static int end_all(struct db *db, const struct user *user, const char *reason, bool by_sign_in)
{
    /* A consent that is not yet redeemed would become a connection afterwards. */
    db_query(db,
             "WITH devices AS (DELETE FROM device_codes WHERE user_id = $1)"
             " DELETE FROM authorization_codes WHERE user_id = $1 AND grant_id IS NULL",
             db_uuid(user->id));
    struct db_rows open = db_query(
        db,
        "SELECT id FROM grant_states WHERE user_id = $1 AND state <> 'ended'"
        " AND NOT ($2 AND (client_id IN ('ngx-mcp-cli', 'ngx-mcp-agents') OR (SELECT issuer_scope"
        " FROM grants WHERE id = grant_states.id) IS NOT NULL)) ORDER BY id",
        db_uuid(user->id), db_bool(by_sign_in));
    for (int row = 0; row < open.count; row++) {
        grant_end(db, db_get_uuid(open, row, 0), reason);
    }
    return open.count;
}

int connection_end_all_for(struct db *db, const struct user *user, const char *reason)
{
    return end_all(db, user, reason, false);
}

void connection_end_for_password(struct db *db, const struct user *user)
{
    end_all(db, user, "the password was changed", true);
}
