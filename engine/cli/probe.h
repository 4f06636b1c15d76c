/*
 * The doctor's requests. They go to the operator's own server, which may be private or plain
 * loopback, so they bypass the engine's guard and proxy. They follow no redirect.
 */
#pragma once

#include "base/json.h"
#include "net/fetch.h"

#include <curl/curl.h>

#define PROBE_SECONDS 5

struct probe_request {
    const char *url;
    const char *ca_file;        /* NULL for the system's authorities */
    const char *const *headers; /* "Name: value" lines, then a NULL; may be NULL */
    const char *body;           /* NULL for a GET */
    bool only_connects;         /* and shakes hands, for https; nothing is asked for */
};

struct probe_answer {
    const char *url;
    CURLcode code;
    const char *error;              /* NULL if an answer came */
    struct fetch_response response; /* of an event stream, up to its first event */
    const struct json *json;        /* the body, or NULL */
};

struct probe_answer probe(struct arena *arena, const struct probe_request *request);
/* Where libcurl reaches this proxy, as a URL with no credentials. NULL if it is malformed. */
const char *probe_proxy_address(struct arena *arena, const char *proxy);
