/* Which resource a token is for (RFC 8707). */
#pragma once

#include "link/request.h"
#include "web/form.h"

/* `resource`, or its alias `audience`. */
struct str audience_asked(const struct form *form);
/*
 * The URL of the endpoint that `asked` names, among those of this issuer, or of the default one if
 * it is absent. Absent if there is no such endpoint.
 */
struct str audience_resolve(struct arena *arena, const struct link_endpoint *issuer,
                            struct str asked);
