/* Grants as people see and control them. See user.h for how operations report. */
#pragma once

#include "accounts/user.h"

/* What is nil or 0 narrows nothing. */
struct connection_filter {
    struct uuid user;
    struct uuid app;
    struct uuid grant;
    bool with_ended;
    bool with_restorable; /* those of outside issuers that have ended */
    bool is_brief;        /* `unconsented` stays empty */
    int64_t most_unconsented;
    int64_t offset;
    int64_t limit;
};

/*
 * {id, user_id, email, app_id, app, client_id, scope, resource, workspaces, unconsented, status,
 * audit_mode, audit_until, created_at, expires_at, last_used_at, end_reason}, oldest first. `scope`
 * is what the app's policy leaves. `unconsented` has the person's other workspaces. `status` is
 * "active", "paused", "expired" or "ended".
 */
struct json *connection_list(struct db *db, const struct connection_filter *filter);

/* In these three, `owner` is the person whose connection it must be, or nil for an administrator.
 */
struct json *connection_record(struct db *db, struct uuid grant, struct uuid owner); /* or NULL */
/* From here on: commit, then call revocation_await(). */
const char *connection_end(struct db *db, struct uuid grant, struct uuid owner);
const char *connection_set_audit_mode(struct db *db, struct uuid grant, struct uuid owner,
                                      bool is_on);
/* Audit mode for this long from now, unless it was to last longer. */
void connection_audit_for(struct db *db, struct uuid grant, int64_t seconds);

/* Disconnects everything for a person, and returns how many that was. */
int connection_end_all(struct db *db, const struct user *user);
int connection_end_all_for(struct db *db, const struct user *user, const char *reason);
/* Ends those that whoever knew the old password could hold a token of. */
void connection_end_for_password(struct db *db, const struct user *user);
