/* Keeps the counts behind the ledger's page up to date. Both are for the loop. */
#pragma once

struct uv_loop_s;

void counting_start(struct uv_loop_s *loop);
void counting_stop(void);
