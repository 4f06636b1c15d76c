/*
 * People. Here and in workspace.h, member.h and token.h, an operation runs inside a transaction
 * and returns NULL, or what is wrong and how to mend it: then roll back. That message may quote
 * the input, and means nothing if db->failure is set.
 */
#pragma once

#include "base/json.h"
#include "db/db.h"

struct user {
    struct uuid id;
    struct str email;
    bool is_disabled;
};

const char *user_find(struct db *db, struct str email, struct user *user);
/* Whether user_add() would take the address. */
const char *user_check_new(struct db *db, struct str email);
const char *user_add(struct db *db, struct str email, struct str password, bool is_admin,
                     struct user *user);
const char *user_set_password(struct db *db, const struct user *user, struct str password);
void user_enable(struct db *db, const struct user *user);

/* These take rights away: commit, then call revocation_await(). Disabling ends every grant. */
void user_disable(struct db *db, const struct user *user);
const char *user_remove(struct db *db, const struct user *user);

/* {id, email, admin, disabled, created_at} */
struct json *user_list(struct db *db);
