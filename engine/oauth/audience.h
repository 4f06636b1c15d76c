/* Which resource a token is for (RFC 8707). */
#pragma once

#include "link/request.h"
#include "web/form.h"

/* What a client is told when no resource answers to its request. */
#define AUDIENCE_ADVICE "resource must be the URL of exactly one resource of this server."

/* `resource`, or its alias `audience`. Several different ones read as "", which names nothing. */
struct str audience_asked(const struct form *form);

struct audience {
    struct str url; /* as tokens spell it */
    const struct wire_endpoint *settings;
};

/* Whether a regex location with this pattern has a resource at the path. */
bool audience_is_matched(struct str pattern, struct str path);
/* The resource that `asked` names, among those that share an issuer with `here`. Zero if none. */
struct audience audience_find(struct arena *arena, const struct link_endpoint *here,
                              struct str asked);
/*
 * Its URL. If `asked` is absent: mcp_default_resource, or else the API, or else the first `mcp`
 * endpoint. Absent if there is no such resource.
 */
struct str audience_resolve(struct arena *arena, const struct link_endpoint *here,
                            struct str asked);
/* The same for a request from an app, where its policy's default (may be absent) comes first. */
struct str audience_choose(const struct link_request *request, const struct form *form,
                           struct str app_default);
