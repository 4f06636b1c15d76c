/* The engine's share of what mcp_metrics serves. For the loop. */
#pragma once

#include "base/buf.h"

void metrics_write_all(struct buf *out);
