/* MCP over Streamable HTTP, behind `mcp`. For the loop. */
#pragma once

#include "link/request.h"

struct uv_loop_s;

void mcp_start(struct uv_loop_s *loop);
void mcp_stop(void);
void mcp_serve(struct link_request *request);
