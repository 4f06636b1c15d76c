/* Apps as an administrator sees and controls them. See user.h for how operations report. */
#pragma once

#include "accounts/scope.h"
#include "base/json.h"
#include "db/db.h"

/* The client ids of the built-in apps. */
#define APP_COMMAND_LINE "ngx-mcp-cli"
#define APP_PERSONAL "ngx-mcp-personal"
#define APP_DEVICE "ngx-mcp-device"

/* Takes a client id, or the app's own id. */
const char *app_lookup(struct db *db, struct str name, struct uuid *app);
/* What its policies let it be granted, with what that implies. Nothing if it is revoked. */
uint32_t app_allowed_scopes(struct db *db, struct uuid app);

/* What is absent, nil or 0 narrows nothing. */
struct app_filter {
    struct uuid app;
    struct str status; /* "pending", "approved" or "revoked" */
    struct str search; /* part of a name or a client id */
    int64_t offset;
    int64_t limit;
    int64_t most_counted; /* of each app's connections */
};

/*
 * {id, client_id, name, kind, status, auth, redirect_uris, scope, destructive_scope, shares,
 * default_resource, refresh_grace_s, device, pinned, reinstatable, connections, created_at,
 * service_account, service_account_id, all_scopes}.
 * Those that people use come first, then the newest.
 */
struct json *app_list(struct db *db, const struct app_filter *filter);
/* One of those, or NULL. */
struct json *app_record(struct db *db, struct uuid app);

/*
 * A document can change after the administrator has looked, so its redirect URIs must all be among
 * the space-separated `seen`. No other app's can change.
 */
const char *app_approve(struct db *db, struct uuid app, struct str seen);
/* Only for an app that cannot register anew: one whose id is a URL, or a built-in one. */
const char *app_reinstate(struct db *db, struct uuid app);
/* A pinned client document stays as we last fetched it. */
const char *app_set_pinned(struct db *db, struct uuid app, bool is_pinned);

/* As typed. What is absent stays as it is, and what is empty goes back to the default. */
struct app_policy {
    struct str scope;
    struct str default_resource;
    struct str refresh_grace_s;
    struct str device; /* "on" or "off" */
    struct str shares; /* those that it may change, each as WORKSPACE/NAME, space-separated */
};

/* These take rights away: commit, then call revocation_await(). Revoking ends every grant. */
const char *app_revoke(struct db *db, struct uuid app);
const char *app_set_policy(struct db *db, struct uuid app, const struct app_policy *policy);
/* Some of SCOPES_DESTRUCTIVE, or none. */
const char *app_set_destructive_policy(struct db *db, struct uuid app, struct str scope);
