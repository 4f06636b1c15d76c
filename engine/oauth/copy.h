/* Our copy of something that an app publishes. It is in Postgres, so the nodes fetch as one. */
#pragma once

#include "base/config.h"
#include "db/db.h"

enum copy_kind {
    COPY_DOCUMENT,
    COPY_KEYS,
};

struct copy {
    struct uuid app; /* nil for a document whose app does not exist yet */
    enum copy_kind kind;
    struct str url;
    struct str body; /* absent if there is none that may still be used */
    bool is_fresh;
    bool may_fetch; /* nobody has tried lately */
    int64_t fresh_s;
};

struct copy *copy_load(struct db *db, struct uuid app, enum copy_kind kind, struct str url);
/* Whether it falls to this caller to fetch it. That happens at most once a minute. */
bool copy_claim(struct db *db, const struct copy *copy);
/* Blocks. Sets `body` and `fresh_s`, or returns why not. A 404 or 410 ends the stored copy. */
const char *copy_fetch(struct db *db, const struct outbound_config *config, struct copy *copy);
/* Stores what was fetched, once the caller has checked it. */
void copy_keep(struct db *db, const struct copy *copy);
