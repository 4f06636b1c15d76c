#pragma once

#include "gate/tool.h"

/* Every built-in toolset, in listing order, ending in NULL. */
extern const struct toolset *const tool_catalogue[];
