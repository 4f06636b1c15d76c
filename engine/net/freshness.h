/* How long an answer may be reused (RFC 9111, 4.2). */
#pragma once

#include "net/fetch.h"

/* In seconds from now, which may be 0 or less; `fallback` if its headers do not say. */
int64_t freshness_left(struct arena *arena, const struct fetch_response *response,
                       int64_t fallback);
