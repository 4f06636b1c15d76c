/* Which addresses the engine may connect to. */
#pragma once

#include "base/address.h"

/* Whether it is public, or the space-separated list has the host's name or a range that holds it.
 */
bool guard_permits(struct str allowed, struct str host, const struct address *address);
