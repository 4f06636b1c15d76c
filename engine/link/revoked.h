/*
 * Says in constant time whether a cached answer has been overtaken by a revocation. Subjects share
 * slots, so a revocation can cost a neighbour one look-up, and no cache is ever scanned. It holds
 * no pointers: the module keeps one for each engine in shared memory. All zero is an empty table.
 */
#pragma once

#include "link/wire.h"

#define REVOKED_SLOTS 8192

struct revoked {
    uint64_t epoch;
    uint64_t counter; /* every revocation up to this one is reflected */
    uint64_t floor;   /* answers older than this are void, whatever their subject */
    uint64_t last[REVOKED_SLOTS];
};

/* Several workers may apply the same lease, in any order. */
void revoked_apply(struct revoked *table, const struct wire_lease *lease);

/* Whether an answer that Postgres gave at (epoch, counter) still stands for this subject. */
bool revoked_spares(const struct revoked *table, uint64_t epoch, uint64_t counter,
                    struct uuid subject);

/* The same for a grant, its person and its app. */
bool revoked_spares_authority(const struct revoked *table, uint64_t epoch, uint64_t counter,
                              const struct wire_authority *authority);
