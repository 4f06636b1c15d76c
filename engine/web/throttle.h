/*
 * Counts of what strangers do, in Postgres, so that every node sees them. A subject is kept only
 * as one of a fixed number of slots: the table is bounded and holds no address or name.
 */
#pragma once

#include "db/db.h"

struct throttle {
    const char *name;
    int limit; /* in one window */
    int window_s;
};

/* Seconds until the subject may go on; 0 if it may now. */
int64_t throttle_wait(struct db *db, const struct throttle *throttle, struct str subject);
void throttle_count(struct db *db, const struct throttle *throttle, struct str subject);
/* Both: it counts the subject if that may go on. */
int64_t throttle_take(struct db *db, const struct throttle *throttle, struct str subject);
void throttle_clear(struct db *db, const struct throttle *throttle, struct str subject);
void throttle_sweep(struct db *db);
/* What to tell a person who must wait this long. */
struct str throttle_advice(struct arena *arena, int64_t wait_s);

/* The part of a binary address that one caller holds: all of IPv4, and the /64 of IPv6. */
struct str throttle_network(struct str address);
