/* The arguments that page tools share. Each function returns false after it has refused the call.
 */
#pragma once

#include "gate/tool.h"
#include "tools/pages/path.h"

bool argument_path(struct call *call, struct str *path);
bool argument_under(struct call *call, struct subtree *subtree);
