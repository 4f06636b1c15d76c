/* MCP over Streamable HTTP, behind `mcp`. For the loop. */
#pragma once

#include "link/request.h"

struct db_pipeline;
struct uv_loop_s;

void mcp_start(struct uv_loop_s *loop, struct db_pipeline *reads);
void mcp_stop(void);
void mcp_serve(struct link_request *request);
