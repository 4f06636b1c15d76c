#include "accounts/activity.h"

#include "accounts/email.h"
#include "accounts/records.h"
#include "base/embed.h"
#include "base/text.h"

EMBED(activity_sql, "engine/accounts/activity.sql");

static bool was_ever_an_account(struct db *db, struct str email)
{
    return db_query(db, "SELECT FROM ledger_names WHERE name = $1", db_text(email)).count > 0;
}

const char *activity_open(struct db *db, const struct activity_filter *filter)
{
    struct str email = email_normalise(db->arena, filter->email);
    if (filter->email.ptr && !was_ever_an_account(db, email)) {
        return arena_printf(db->arena, "%.*s has never had an account", STR_FMT(filter->email)).ptr;
    }
    if (!text_is_storable(filter->tool) || !text_is_storable(filter->outcome)) {
        return "a tool or an outcome must be UTF-8 text";
    }
    db_query(db, activity_sql, db_uuid(filter->workspace), db_text(email), db_text(filter->tool),
             db_text(filter->outcome), db_time(filter->since_us), db_int(filter->last),
             db_bool(filter->with_results));
    return NULL;
}

struct json *activity_next(struct db *db, struct arena *arena)
{
    static const struct field fields[] = {
        {"at", FIELD_TIME},
        {"id", FIELD_INT},
        {"workspace_id", FIELD_UUID},
        {"workspace", FIELD_TEXT},
        {"user_id", FIELD_UUID},
        {"email", FIELD_TEXT},
        {"app_id", FIELD_UUID},
        {"client_id", FIELD_TEXT},
        {"app", FIELD_TEXT},
        {"grant_id", FIELD_UUID},
        {"tool", FIELD_TEXT},
        {"initiator", FIELD_TEXT},
        {"outcome", FIELD_TEXT},
        {"duration_us", FIELD_INT},
        {"arguments", FIELD_JSON},
        {"result", FIELD_JSON},
        {0},
    };
    struct arena *lasting = db->arena;
    db->arena = arena;
    struct db_rows rows = db_select(db, "FETCH 500 FROM activity");
    db->arena = lasting;
    return records_from(arena, rows, fields);
}
