/* The tokens that a client holds: finding what one stands for, and making refresh tokens. */
#pragma once

#include "oauth/standing.h"

enum held_kind {
    HELD_UNKNOWN,
    HELD_ACCESS,
    HELD_REFRESH,  /* the newest of its connection */
    HELD_IN_GRACE, /* a refresh token that has just been used */
    HELD_SPENT,    /* one that was used before that */
};

struct held_token {
    enum held_kind kind;
    struct grant_state grant;
    int64_t expires_at;   /* in Unix seconds */
    struct str successor; /* during the grace */
};

struct held_token held_find(struct db *db, struct str token);
/* The same for a transaction that may rotate it: others wait until this one has committed. */
struct held_token held_lock(struct db *db, struct str token);

struct str held_issue_refresh(struct db *db, struct uuid grant);
/* Uses up a locked refresh token, and returns its successor. */
struct str held_rotate(struct db *db, const struct grant_state *grant, struct str token);
void held_sweep(struct db *db);
