/* Tells nginx a caller's role in the workspace that a location is pinned to. For the loop. */
#pragma once

#include "link/server.h"

void role_look_up(struct link *link, uint64_t id, const struct wire_access *asked);
