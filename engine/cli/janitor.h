/* Periodic upkeep of the database. Every node does it, and any one is enough. */
#pragma once

#include "db/db.h"

struct uv_loop_s;

void janitor_start(struct uv_loop_s *loop, const char *database_url);
void janitor_stop(void);
