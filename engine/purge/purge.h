/* Removes pages and revisions for good. */
#pragma once

#include "jobs/jobs.h"
#include "pages/store.h"

#define DELETED_PAGE_DAYS 30

struct purge {
    int64_t page_id;
    bool is_whole; /* or else these revisions, and any other with the same text as one of them */
    int64_t first;
    int64_t last;
    struct str secret; /* in the purged text; its words are masked too. May be absent. */

    /* The outcome. Once it has committed, pass the scrub to scrub_hurry(). */
    int64_t revisions;
    int64_t scrub;
};

/*
 * Call it in a transaction, after pages_lock_all(). A live page that stays gets a new revision,
 * with the latest text that is left. Returns NULL, or why it refuses.
 */
const char *purge_page(struct db *db, const struct page_author *author, struct purge *purge);

/* Erases the pages that were deleted more than DELETED_PAGE_DAYS ago. */
extern const struct job_kind expiry_job;

/*
 * Deletes what is left of a page that has been deleted for that many days, its history too. The
 * ledger loses what it quotes of it.
 */
void purge_erase(struct db *db, struct uuid workspace, int64_t deleted_page, int after_days);
