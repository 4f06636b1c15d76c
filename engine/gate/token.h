/* Answers the workers' token look-ups. For the loop. */
#pragma once

#include "db/pipeline.h"
#include "link/server.h"

void token_start(struct db_pipeline *reads, struct db_pipeline *upkeep);
void token_look_up(struct link *link, uint64_t id, const struct wire_lookup *token);
