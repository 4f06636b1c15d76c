/* The authorization server, behind `mcp_oauth`. All of these are for the loop. */
#pragma once

#include "base/config.h"
#include "db/db.h"
#include "link/request.h"

struct uv_loop_s;

void oauth_start(struct uv_loop_s *loop, const struct config *config);
void oauth_serve(struct link_request *request);

/* Deletes what has expired. The janitor calls it on a pool thread. */
void oauth_sweep(struct db *db);
