/* Folding recent changes into segments, and merging those. Private to this folder. */
#pragma once

#include "search/search.h"

/* Held, shared, throughout a load. */
#define LOAD_LOCK "uuid_hash_extended($1, hashtext('search load'))"

enum upkeep {
    UPKEEP_JOB, /* the engine's share */
    UPKEEP_LOAD_START,
    UPKEEP_LOAD,
    UPKEEP_LOAD_END,
    UPKEEP_FORGET,
};

/* One fold or merge, in a transaction of its own. False if there was nothing to do. */
bool upkeep_step(struct db *db, struct uuid collection, enum upkeep upkeep);
