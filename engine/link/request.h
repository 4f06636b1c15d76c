/* An HTTP request that nginx has handed over, and the ways to answer it. */
#pragma once

#include "base/arena.h"
#include "base/trace.h"
#include "base/turn.h"
#include "link/wire.h"

#include <stdatomic.h>
#include <sys/queue.h>

struct link;
struct link_request;
typedef void link_waiter(struct link_request *request, void *data);

struct link_endpoint {
    struct wire_endpoint settings;
    struct link_endpoint *next; /* in the order of nginx.conf */
    struct link_endpoint *first;
};

/* Its fields may be read on any thread; the link_respond() family is for the loop. */
struct link_request {
    struct arena *arena;
    const struct link_endpoint *endpoint;
    struct wire_request http;
    struct trace trace;
    struct wire_response response; /* for the handler to fill in */
    struct str common_part; /* of a whole response's body: others are likely to have it too */
    atomic_bool cancelled;  /* the client has gone; the handler must still respond */

    struct link *link;
    uint64_t id;
    LIST_ENTRY(link_request) bucket;
    struct {
        size_t untaken; /* pieces that nginx has yet to pass on */
        struct turn_task wake;
        link_waiter *waiter;
        void *data;
    } pace;
};

/* Absent if there is none. If there are several, the first; *repeated (may be NULL) is then set. */
struct str request_header(const struct link_request *request, const char *name, bool *repeated);
/* Whether Content-Type names this media type, with any parameters. */
bool request_has_type(const struct link_request *request, const char *media_type);
void response_header(struct link_request *request, const char *name, struct str value);
void response_set(struct link_request *request, unsigned status, const char *content_type,
                  struct str body);
/* Replaces the response with a 503 and Retry-After. */
void response_unavailable(struct link_request *request);

/* Counts that many further calls against the caller's rate limit. */
void link_charge(struct link_request *request, uint32_t calls);
/* False if a body this large would overfill a frame or the link, which other calls share. */
bool link_has_room(const struct link_request *request, size_t body_len);
/* Sends request->response. Unless response.more is set, that frees the request. */
void link_respond(struct link_request *request);
/* Continues a response that had `more`. The last piece frees the request. */
void link_stream(struct link_request *request, struct str bytes, bool more);
/*
 * Calls the waiter once, when the client has taken all that was streamed. If the client has gone or
 * the engine is stopping, the request is `cancelled` by then. Send nothing meanwhile.
 */
void link_when_taken(struct link_request *request, link_waiter *waiter, void *data);
/* Ends a download so that the client can tell it is incomplete, logs why, and frees the request. */
void link_cut(struct link_request *request, const char *reason);
