/* Clears the ledger of a purged text. Its rows stay; arguments and results are overwritten. */
#pragma once

#include "jobs/jobs.h"
#include "purge/traces.h"

/*
 * Books the work, as the last step of the purge's transaction. The text was first saved at
 * `saved_us`, and the revision before it at `previous_us`, or 0. Returns the scrub's id.
 */
int64_t scrub_book(struct db *db, struct uuid workspace, const struct traces *traces,
                   int64_t saved_us, int64_t previous_us);
/* Outside a transaction: works for a few seconds at most, and leaves the rest to the job. */
void scrub_hurry(struct db *db, int64_t id);
/* In a transaction that rewrites results: it must not bring back what a scrub has cleared. */
void scrub_lock(struct db *db, struct uuid workspace);
bool scrub_is_under_way(struct db *db, struct uuid workspace);

extern const struct job_kind scrub_job;
