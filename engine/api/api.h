/* The tools over plain HTTP, at an mcp_api location. */
#pragma once

#include "link/request.h"

void api_serve(struct link_request *request);
