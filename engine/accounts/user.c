#include "accounts/user.h"

#include "accounts/email.h"
#include "accounts/member.h"
#include "accounts/password.h"
#include "accounts/records.h"

static const char *not_an_address(struct db *db, struct str email)
{
    return arena_printf(db->arena, "\"%.*s\" is not an email address", STR_FMT(email)).ptr;
}

static const char *already_taken(struct db *db, struct str email)
{
    return arena_printf(db->arena, "%.*s already has an account", STR_FMT(email)).ptr;
}

const char *user_find(struct db *db, struct str email, struct user *user)
{
    *user = (struct user){.email = email_normalise(db->arena, email)};
    if (!user->email.ptr) {
        return not_an_address(db, email);
    }
    struct db_rows found = db_query(
        db, "SELECT id, disabled_at IS NOT NULL FROM users WHERE email = $1", db_text(user->email));
    if (!found.count) {
        return arena_printf(db->arena, "%.*s has no account", STR_FMT(user->email)).ptr;
    }
    user->id = db_get_uuid(found, 0, 0);
    user->is_disabled = db_get_bool(found, 0, 1);
    return NULL;
}

const char *user_check_new(struct db *db, struct str email)
{
    struct user user;
    if (!user_find(db, email, &user)) {
        return already_taken(db, user.email);
    }
    return user.email.ptr ? NULL : not_an_address(db, email);
}

const char *user_add(struct db *db, struct str email, struct str password, bool is_admin,
                     struct user *user)
{
    *user = (struct user){.email = email_normalise(db->arena, email)};
    if (!user->email.ptr) {
        return not_an_address(db, email);
    }
    struct db_rows added = db_query(db,
                                    "INSERT INTO users (email, is_admin) VALUES ($1, $2)"
                                    " ON CONFLICT (email) DO NOTHING RETURNING id",
                                    db_text(user->email), db_bool(is_admin));
    user->id = db_get_uuid(added, 0, 0);
    return added.count ? user_set_password(db, user, password) : already_taken(db, user->email);
}

const char *user_set_password(struct db *db, const struct user *user, struct str password)
{
    const char *problem = password_problem(password);
    if (!problem) {
        db_query(db, "UPDATE users SET password_hash = $2 WHERE id = $1", db_uuid(user->id),
                 db_text(password_hash(db->arena, password)));
    }
    return problem;
}

void user_enable(struct db *db, const struct user *user)
{
    db_query(db, "UPDATE users SET disabled_at = NULL WHERE id = $1 AND disabled_at IS NOT NULL",
             db_uuid(user->id));
}

void user_disable(struct db *db, const struct user *user)
{
    db_query(db, "UPDATE users SET disabled_at = coalesce(disabled_at, now()) WHERE id = $1",
             db_uuid(user->id));
    db_query(db,
             "UPDATE grants SET ended_at = now(), end_reason = 'person disabled'"
             " WHERE user_id = $1 AND ended_at IS NULL",
             db_uuid(user->id));
}

const char *user_remove(struct db *db, const struct user *user)
{
    const char *problem = member_check_other_owner(db, UUID_NIL, user);
    if (!problem) {
        db_query(db, "DELETE FROM users WHERE id = $1", db_uuid(user->id));
    }
    return problem;
}

struct json *user_list(struct db *db)
{
    static const struct field fields[] = {
        {"id", FIELD_UUID},       {"email", FIELD_TEXT},      {"admin", FIELD_BOOL},
        {"disabled", FIELD_BOOL}, {"created_at", FIELD_TIME}, {0},
    };
    struct db_rows rows = db_select(db, "SELECT id, email, is_admin, disabled_at IS NOT NULL,"
                                        " created_at FROM users ORDER BY email");
    return records_from(db->arena, rows, fields);
}
