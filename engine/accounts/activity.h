/* Reading the ledger. See user.h for how operations report. */
#pragma once

#include "base/json.h"
#include "db/db.h"

/* What is nil, absent or 0 narrows nothing. */
struct activity_filter {
    struct uuid workspace;
    struct str email; /* the person may since have been removed */
    struct str tool;
    struct str outcome;
    int64_t since_us;
    int64_t last; /* only this many, the newest */
    bool with_results;
};

/* One for each transaction, which must stay open while the calls are read. */
const char *activity_open(struct db *db, const struct activity_filter *filter);
/* The next few calls, oldest first, with the columns of the ledger_calls view; empty at the end. */
struct json *activity_next(struct db *db, struct arena *arena);
