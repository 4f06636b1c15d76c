/* Tokens that an administrator makes, and the list of all connections. See user.h for reporting. */
#pragma once

#include "accounts/user.h"

#define TOKEN_DEFAULT_SECONDS ((int64_t)30 * 86400)

struct token_request {
    struct user user;
    struct str scope;
    struct str resource;           /* absent for the one that nginx announced */
    const struct json *workspaces; /* an array of slugs or ids; NULL for all of the person's */
    int64_t lifetime_s;
};

/* *record is as in token_list(), with `token` added. The id is the grant's: see grant_end(). */
const char *token_create(struct db *db, const struct token_request *request, struct json **record);

/*
 * {id, email, app, client_id, scope, resource, workspaces, status, created_at, expires_at,
 * last_used_at, end_reason}, oldest first. A nil user means everyone.
 */
struct json *token_list(struct db *db, struct uuid user, bool with_ended);
