/* The URL that a token is bound to (RFC 8707). */
#pragma once

#include "base/arena.h"

#define RESOURCE_PROBLEM                                                                           \
    "the resource must be the endpoint's URL, such as https://mcp.example.com/mcp, "               \
    "with no user, query or fragment"

/*
 * As the module spells it: lower-case scheme and host, no default port, and no "/" for the root.
 * Absent unless it is an http or https URL with a host, and with no user, query or fragment.
 */
struct str resource_canonical(struct arena *arena, struct str text);
