/* Tokens that are made by hand, with no app. See user.h for reporting. */
#pragma once

#include "accounts/user.h"

#define TOKEN_DEFAULT_SECONDS ((int64_t)30 * 86400)

struct token_request {
    struct user user;
    struct str scope;
    struct str resource;           /* absent for the one that nginx announced */
    const struct json *workspaces; /* an array of slugs or ids; NULL for all of the person's */
    int64_t lifetime_s;
    bool is_personal; /* the person makes it, within their rights and the settings */
};

/* *record is as in connection_list(), with `token` added. */
const char *token_create(struct db *db, const struct token_request *request, struct json **record);
