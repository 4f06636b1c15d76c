/* The endpoints through which runs and agents are started. */
#pragma once

#include "gate/tool.h"

/* Records the call's endpoint, for work that outlives the call, and returns its key. */
struct str run_door_open(struct call *call, struct db *db);
/* Work follows what nginx now says of its endpoint, and stops if that has gone. For the loop. */
void run_doors_announce(void);
