/* Where a browser may be sent with a code. */
#pragma once

#include "base/url.h"

enum redirect_kind {
    REDIRECT_REFUSED,
    REDIRECT_WEB,      /* https */
    REDIRECT_LOOPBACK, /* http or https, to the person's own machine */
    REDIRECT_EDITOR,   /* a scheme of its own, which a program on that machine handles */
};

/* Fills in *url unless the URI is refused. */
enum redirect_kind redirect_classify(struct arena *arena, struct str uri, struct url *url);
/* Whether an app may register it, given the space-separated schemes that editors may use. */
bool redirect_is_acceptable(struct arena *arena, struct str editor_schemes, struct str uri);
/* Whether a space-separated list has these very bytes, or on loopback all but the port. */
bool redirect_is_registered(struct arena *arena, struct str registered, struct str uri);
/* What a person is told of where it leads. */
struct str redirect_destination(enum redirect_kind kind, const struct url *url);
