/* Grants (connections) and their access tokens. Call these inside a transaction. */
#pragma once

#include "db/db.h"

#define ACCESS_TOKEN_SECONDS 3600
#define GRANT_SECONDS ((int64_t)90 * 86400)

struct grant_terms {
    struct uuid user;
    struct uuid app; /* nil for the built-in app that owns command-line tokens */
    uint32_t scopes;
    struct str resource;
    const struct uuid *workspaces; /* those where the person is no member are left out */
    size_t workspace_count;
    int64_t lifetime_s;
};

/* Nil if the person has been disabled or removed. */
struct uuid grant_create(struct db *db, const struct grant_terms *terms);
/* Returns the token, of which only the digest is stored. */
struct str grant_issue_token(struct db *db, struct uuid grant, int64_t lifetime_s);
/* False if there is no such grant. Commit, then call revocation_await(). */
bool grant_end(struct db *db, struct uuid grant, const char *reason);

/*
 * Returns once every node has applied all the revocations committed so far, or has lost its
 * lease. Call it outside a transaction, after any loss of rights and before reporting success.
 */
bool revocation_await(struct db *db);
