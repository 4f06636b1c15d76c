/* What a client says about itself (RFC 7591), cut down to what we accept. */
#pragma once

#include "base/json.h"

struct client_metadata {
    struct str name;
    struct str redirect_uris; /* space-separated; those that we refuse are left out */
    struct str auth_method;
    struct str jwks; /* for private_key_jwt, this or the next */
    struct str jwks_uri;
    bool key_is_optional;
};

struct metadata_problem {
    const char *code; /* NULL if there is none */
    const char *message;
};

struct metadata_problem metadata_read_registration(struct arena *arena, struct str text,
                                                   struct str editor_schemes,
                                                   struct client_metadata *metadata);
/* For the document at this URL. Returns NULL, or why it is refused. */
const char *metadata_read_document(struct arena *arena, struct str url, struct str text,
                                   struct str editor_schemes, struct client_metadata *metadata);
