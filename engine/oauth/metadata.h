/* What a client says about itself (RFC 7591), cut down to what we accept. */
#pragma once

#include "base/json.h"

struct client_metadata {
    struct str name;
    struct str redirect_uris; /* space-separated; those that we refuse are left out */
    struct str auth_method;
};

struct metadata_problem {
    const char *code; /* NULL if there is none */
    const char *message;
};

struct metadata_problem metadata_read(struct arena *arena, const struct json *document,
                                      struct client_metadata *metadata);
