/* The guard that keeps a request below the folder that its URL seems to be in. */
#pragma once

#include "base/str.h"

/* Whether some server could read a dot segment, or a NUL, in the path. A query is ignored. */
bool path_may_climb(struct str target);
