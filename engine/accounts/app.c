#include "accounts/app.h"

#include "accounts/event.h"
#include "accounts/records.h"
#include "base/embed.h"
#include "base/text.h"
#include "db/planned.h"

EMBED(app_list_sql, "engine/accounts/app_list.sql");

const char *app_lookup(struct db *db, struct str name, struct uuid *app)
{
    struct uuid id;
    bool is_id = uuid_from_text(name, &id);
    struct db_rows found =
        db_query(db, "SELECT id FROM apps WHERE id = $1 OR client_id = $2",
                 db_uuid(is_id ? id : UUID_NIL), db_text(text_is_storable(name) ? name : STR_NONE));
    *app = db_get_uuid(found, 0, 0);
    return found.count ? NULL
                       : arena_printf(db->arena, "no app has the id \"%.*s\"", STR_FMT(name)).ptr;
}

uint32_t app_allowed_scopes(struct db *db, struct uuid app)
{
    struct db_rows found = db_query(db,
                                    "SELECT array_to_string(allowed_scopes, ' ') FROM apps"
                                    " WHERE id = $1 AND status <> 'revoked'",
                                    db_uuid(app));
    return scopes_parse(db_get_text(found, 0, 0), NULL);
}

struct json *app_list(struct db *db, const struct app_filter *filter)
{
    static const struct field fields[] = {
        {"id", FIELD_UUID},
        {"client_id", FIELD_TEXT},
        {"name", FIELD_TEXT},
        {"kind", FIELD_TEXT},
        {"status", FIELD_TEXT},
        {"auth", FIELD_TEXT},
        {"redirect_uris", FIELD_JSON},
        {"scope", FIELD_TEXT},
        {"destructive_scope", FIELD_TEXT},
        {"shares", FIELD_JSON},
        {"default_resource", FIELD_TEXT},
        {"refresh_grace_s", FIELD_INT},
        {"device", FIELD_BOOL},
        {"pinned", FIELD_BOOL},
        {"reinstatable", FIELD_BOOL},
        {"connections", FIELD_INT},
        {"created_at", FIELD_TIME},
        {"service_account", FIELD_TEXT},
        {"service_account_id", FIELD_UUID},
        {"all_scopes", FIELD_BOOL},
        {0},
    };
    struct str status = filter->status.len ? text_printable(db->arena, filter->status) : STR_NONE;
    struct db_rows rows = db_query_planned(db, app_list_sql, db_uuid(filter->app), db_text(status),
                                           db_int(filter->offset), db_int(filter->limit),
                                           db_text(scopes_text(db->arena, SCOPES_ANY_APP)),
                                           db_text(filter->search), db_int(filter->most_counted));
    return records_from(db->arena, rows, fields);
}

struct json *app_record(struct db *db, struct uuid app)
{
    return uuid_is_nil(app) ? NULL : json_first(app_list(db, &(struct app_filter){.app = app}));
}

/* Runs a change that returns a row if it applies, and records it. */
static bool change(struct db *db, struct uuid app, const char *kind, const char *sql)
{
    bool applies = db_query(db, sql, db_uuid(app)).count > 0;
    if (applies) {
        event_record(db, &(struct event){kind, .app = app});
    }
    return applies;
}

static void end_grants(struct db *db, struct uuid app)
{
    db_query(
        db,
        "WITH voided AS (DELETE FROM authorization_codes WHERE app_id = $1 AND grant_id IS NULL),"
        " devices AS (DELETE FROM device_codes WHERE app_id = $1)"
        " UPDATE grants SET ended_at = now(), end_reason = 'app revoked'"
        " WHERE app_id = $1 AND ended_at IS NULL",
        db_uuid(app));
}

const char *app_approve(struct db *db, struct uuid app, struct str seen)
{
    struct db_rows document = db_query(db,
                                       "SELECT array_to_string(redirect_uris, ' ') FROM apps"
                                       " WHERE id = $1 AND kind = 'document' FOR NO KEY UPDATE",
                                       db_uuid(app));
    for (struct str uris = db_get_text(document, 0, 0); uris.len;) {
        struct str uri = str_cut(&uris, ' ');
        if (!str_has_word(seen, uri)) {
            return arena_printf(
                       db->arena,
                       "the app's document redirects to %.*s, which this approval does not "
                       "name: look at the app again",
                       STR_FMT(uri))
                .ptr;
        }
    }
    bool applies = change(db, app, "app.approved",
                          "UPDATE apps SET status = 'approved', approved_by_rule = false"
                          " WHERE id = $1 AND status <> 'revoked' RETURNING id");
    return applies ? NULL : "a revoked app cannot be approved";
}

const char *app_revoke(struct db *db, struct uuid app)
{
    /* With no fingerprint, the same registration makes a new app. */
    change(db, app, "app.revoked",
           "UPDATE apps SET status = 'revoked', fingerprint = NULL"
           " WHERE id = $1 AND status <> 'revoked' RETURNING id");
    end_grants(db, app);
    return db_query(db, "SELECT FROM apps WHERE id = $1", db_uuid(app)).count
               ? NULL
               : "there is no such app";
}

const char *app_reinstate(struct db *db, struct uuid app)
{
    if (!change(db, app, "app.reinstated",
                "UPDATE apps SET status = 'approved', approved_by_rule = false"
                " WHERE id = $1 AND status = 'revoked' AND "
                "kind IN ('document', 'built-in', 'outside') "
                "RETURNING id")) {
        return "only a revoked app whose id is a URL, or a built-in one, can be reinstated; any "
               "other registers again";
    }
    /* A grant that was being made during the revocation must not come to life. */
    end_grants(db, app);
    return NULL;
}

const char *app_set_pinned(struct db *db, struct uuid app, bool is_pinned)
{
    bool applies =
        is_pinned
            ? change(
                  db, app, "app.pinned",
                  "UPDATE apps SET is_pinned = true, unused_since = NULL"
                  " WHERE id = $1 AND kind = 'document' AND redirect_uris IS NOT NULL RETURNING id")
            : change(db, app, "app.unpinned",
                     "UPDATE apps SET is_pinned = false WHERE id = $1 AND kind = 'document' "
                     "RETURNING id");
    return applies ? NULL : "only an app whose client document has been fetched can be pinned";
}
