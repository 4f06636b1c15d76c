/* What nginx asks about the readers of a site, and the pages where they sign in. For the loop. */
#pragma once

#include "base/config.h"
#include "db/pipeline.h"
#include "link/request.h"

void readers_start(const struct config *config, struct db_pipeline *reads,
                   struct db_pipeline *writes);
void reader_look_up(struct link *link, uint64_t id, const struct wire_reader *reader);

void site_pages_start(struct uv_loop_s *loop, const struct config *config);
void site_pages_serve(struct link_request *request);
