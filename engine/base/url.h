/* Absolute URLs, read so that we and a browser agree on where they lead. */
#pragma once

#include "base/arena.h"

struct url {
    struct str scheme; /* lower case */
    struct str host;   /* lower case, with an IPv6 address's brackets; may be empty */
    struct str origin; /* without a default port */
    struct str before_port;
    struct str after_port; /* the path and query; these two are as written */
    bool is_loopback;
};

/* Refuses a relative reference, user information, a fragment, and a host that hides its name. */
bool url_parse(struct arena *arena, struct str text, struct url *url);
/* The same, and it must be https with a host. */
bool url_parse_https(struct arena *arena, struct str text, struct url *url);
/* Whether a browser acts on this scheme itself, so that it cannot be an app's own. */
bool url_is_browser_scheme(struct str scheme);
/* Whether the path is empty or "/", with no query. */
bool url_is_bare(const struct url *url);
/* Ignores the case of scheme and host, a default port, and "/" for an empty path. */
bool url_equivalent(const struct url *a, const struct url *b);
