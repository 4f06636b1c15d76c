/* A person's, a workspace owner's and an administrator's pages, behind `mcp_console`. */
#pragma once

#include "base/config.h"
#include "link/request.h"

struct uv_loop_s;

/* All of these are for the loop. */
void console_start(struct uv_loop_s *loop, const struct config *config);
void console_serve(struct link_request *request);
void console_stop(void);
