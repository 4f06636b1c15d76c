/* The append-only log of what happens to accounts. */
#pragma once

#include "base/json.h"
#include "db/db.h"

struct event {
    const char *kind;  /* a subject, a dot and what happened: "sign-in.refused" */
    struct uuid actor; /* nil for whoever began the transaction, if anyone did */
    struct uuid user;  /* whom it concerns; this and the app default to the grant's */
    struct uuid app;
    struct uuid grant;
    struct str detail; /* any bytes but secrets; cut at 1,000 */
};

/* grant_begin(), for a transaction in whose events this person acts. */
void event_begin(struct db *db, struct uuid actor);
/* The same for a transaction that has begun. Nil is the command line. */
void event_act_as(struct db *db, struct uuid actor);
/* Call it in the transaction of what it records. */
void event_record(struct db *db, const struct event *event);
/*
 * For whatever a stranger or an app can cause at will. It keeps 20 an hour of each kind for each
 * person, and for nobody, and keeps them for 90 days. Call it after any rollback.
 */
void event_refusal(struct db *db, const struct event *event);

/* What is nil, absent or 0 narrows nothing. */
struct event_filter {
    struct str kind;  /* a whole kind, or its subject */
    struct str email; /* who acted or was concerned; they may since have been removed */
    struct uuid app;
    int64_t since_us;
    int64_t before; /* an event's id, for the next page */
    int64_t limit;  /* required */
};

/* {id, at, kind, refusal, actor, email, client_id, app, grant_id, detail}, newest first. */
struct json *event_list(struct db *db, const struct event_filter *filter);
