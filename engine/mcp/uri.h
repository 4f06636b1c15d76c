/* A page's URI is page://WORKSPACE/PATH. A pinned endpoint leaves the workspace empty. */
#pragma once

#include "base/json.h"

#define URI_SCHEME "page://"

struct page_address {
    struct str workspace;
    struct str path;
};

struct str uri_write(struct arena *arena, struct page_address page);
/* The path comes back in its stored form. */
bool uri_read(struct arena *arena, struct str uri, struct page_address *page);
/* The arguments with which a tool is asked about the address; what is empty is left out. */
struct json *uri_arguments(struct arena *arena, struct page_address page);
