/* The one way in which the engine sends an HTTP request. net/transfer.h has it for the loop. */
#pragma once

#include "base/config.h"

struct fetch_response;

struct fetch_request {
    enum outbound_purpose purpose;
    struct str url; /* https, unless one of the next two says otherwise */
    bool allows_http;
    /* A URL from the engine's file. Its origin may be plain http, and have any address. */
    struct str trusted;
    const char *socket; /* a Unix socket from the engine's file, for the trusted origin; or NULL */
    const char *method; /* NULL for GET */
    const char *const *headers; /* "Name: value" lines, then a NULL; may be NULL */
    struct str body;
    /* Each hop is sent the same request, so leave it at 0 for one that holds a secret. */
    int max_redirects;
    bool shows_redirects; /* a redirect is an answer like any other, for the caller to follow */
    int timeout_ms;       /* for all hops together; 0 for none */
    size_t max_bytes;     /* of the answer's body, after decompression */
    /*
     * May be NULL. Takes the last hop's body as it comes, in place of the response, which has its
     * status and headers by then. Returning false ends the request as a success.
     */
    bool (*on_body)(void *context, const struct fetch_response *response, struct str bytes);
    void *context;
};

struct fetch_response {
    int status;
    struct str headers; /* for fetch_header() */
    struct str body;
    bool is_inside; /* libcurl had it from an address that is not public */
};

/*
 * Blocks. Returns NULL if a whole answer came, whatever its status, and otherwise the reason. That
 * is for the operator: it could tell a stranger about the network.
 */
const char *fetch(struct arena *arena, const struct outbound_config *config,
                  const struct fetch_request *request, struct fetch_response *response);
/* Absent if there is none. Several are joined with commas. */
struct str fetch_header(struct arena *arena, const struct fetch_response *response,
                        const char *name);

/*
 * For `ngx-mcp doctor` alone, since it has no guard: a libcurl handle with the settings that all
 * requests share, and a list for its headers. The arena frees both.
 */
void *fetch_handle(struct arena *arena, const char *url, long timeout_ms, char *error);
struct curl_slist *fetch_lines(struct arena *arena, const char *const *lines);
