/* The one way to change a page. It keeps the page, its history and the search index in step. */
#pragma once

#include "db/db.h"

#define PAGE_MAX_BYTES ((size_t)4 << 20)
#define SUMMARY_MAX_BYTES 1024

struct page_change {
    struct uuid workspace;
    struct str path;       /* from path_of_page() */
    struct str body;       /* storable text, of PAGE_MAX_BYTES at most */
    int64_t base_revision; /* the one that this replaces; 0 to create the page */

    struct uuid user; /* both are nil for the command line */
    struct uuid app;
    const char *action; /* the tool or command */
    struct str summary; /* may be absent */
};

enum page_outcome {
    PAGE_SAVED,
    PAGE_UNCHANGED, /* it has this body already, so there is no new revision */
    PAGE_CONFLICT,  /* it is not at base_revision, and nothing was written */
};

struct page_result {
    enum page_outcome outcome;
    int64_t id;       /* both are 0 if there is no such page */
    int64_t revision; /* the page's, after the call */
};

/* Call it inside a transaction, which then holds the page's lock. */
struct page_result page_save(struct db *db, const struct page_change *change);
