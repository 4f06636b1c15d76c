/* What the settings, an app's policy and a person's rights allow at this moment. */
#pragma once

#include "db/db.h"

struct standing {
    struct str client_id;
    struct str app_name;
    struct str app_kind;
    struct str app_status;
    uint32_t allowed_scopes;
    struct str default_resource; /* absent unless the policy names one */
    bool may_use_device;

    bool apps_are_on;
    int64_t connection_days;
    int64_t idle_days;

    bool may_connect;
    bool owns_a_workspace;
};

/* `user` is nil while nobody has signed in. */
struct standing standing_read(struct db *db, struct uuid app, struct uuid user);

/* A grant, as the view grant_states has it. */
struct grant_state {
    struct uuid id; /* nil if there is none */
    struct uuid app;
    struct uuid user;
    struct str email;
    struct str user_name;
    struct str resource;
    uint32_t scopes;
    bool is_live;
    bool is_paused;
    struct str end_reason;
    int64_t ends_at;      /* in Unix seconds, unless it is used again */
    int64_t seconds_left; /* however much it is used */
    int64_t refresh_grace_s;
};

struct grant_state standing_of_grant(struct db *db, struct uuid grant);
