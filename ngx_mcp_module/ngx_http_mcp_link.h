/* A worker's one connection to an engine, and the calls that are open on it. */

#ifndef NGX_HTTP_MCP_LINK_H
#define NGX_HTTP_MCP_LINK_H


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>

#include "link/wire.h"
#include "ngx_http_mcp_cache.h"


#define NGX_HTTP_MCP_SILENCE ((ngx_msec_t) 10 * WIRE_HEARTBEAT_MS)


typedef struct ngx_http_mcp_call_s ngx_http_mcp_call_t;

/*
 * Gets each frame that bears the call's id; the frame's strings last only
 * until it returns. NULL means that the link is lost and the call is closed.
 */
typedef void (*ngx_http_mcp_call_pt)(ngx_http_mcp_call_t *call,
                                     struct wire_frame   *frame);

struct ngx_http_mcp_call_s {
    uint64_t             id; /* 0 unless it is open */
    ngx_http_mcp_call_pt handler;
    void                *data;
    ngx_flag_t           kept; /* its frames wait for the next engine */
};

typedef struct {
    ngx_http_mcp_call_t *call;
    uint32_t             generation;
    uint32_t             next_free;
} ngx_http_mcp_slot_t;

/* All zero is an empty table. */
typedef struct {
    ngx_http_mcp_slot_t *slots;
    uint32_t             size;
    uint32_t             first_free; /* equals size when there is none */
    uint32_t             open;
} ngx_http_mcp_calls_t;

/* A queue of bytes; those from pos to last are waiting. */
typedef struct {
    u_char *data;
    size_t  pos;
    size_t  last;
    size_t  size;
} ngx_http_mcp_buffer_t;

typedef struct {
    ngx_addr_t           *addr;
    ngx_array_t           endpoints; /* of struct wire_endpoint, by id */
    ngx_array_t           sites;     /* of ngx_http_mcp_site_t * */
    ngx_http_mcp_cache_t *cache;
    ngx_shm_zone_t       *counters;

    /* the rest is each worker's own */

    ngx_connection_t     *connection; /* NULL while the link is down */
    ngx_http_mcp_buffer_t in;
    ngx_http_mcp_buffer_t out;
    ngx_http_mcp_buffer_t kept; /* frames for the next engine */
    ngx_msec_t            kept_since;
    ngx_http_mcp_calls_t  calls;
    ngx_event_t           retry;
    ngx_str_t             parts[WIRE_PARTS];

    ngx_http_mcp_lease_t lease;

    /* client ID metadata documents are off, as the engine last said */
    ngx_flag_t        refuses_documents;
    ngx_rbtree_t      lookups; /* those that a request may join */
    ngx_rbtree_node_t sentinel;
    ngx_uint_t        open_lookups;
    ngx_uint_t        open_verifications; /* apart, as an issuer may be slow */

    const char *complaint; /* the last one logged, until the link is up */
    time_t      complained;

    unsigned greeted:1;
    unsigned closing:1;
    unsigned handing_over:1; /* the engine is stopping, and has a successor */
    unsigned silent:1;       /* it timed out, and has not greeted us since */
} ngx_http_mcp_link_t;


void      ngx_http_mcp_link_start(ngx_http_mcp_link_t *link, ngx_log_t *log);
void      ngx_http_mcp_link_close(ngx_http_mcp_link_t *link);
ngx_int_t ngx_http_mcp_link_open(ngx_http_mcp_link_t *link);
u_char   *ngx_http_mcp_link_queue(ngx_http_mcp_link_t *link,
                                  struct wire_frame   *frame);

/* Logs the same complaint at most once a minute. */
void ngx_http_mcp_link_complain(ngx_http_mcp_link_t *link,
                                const char *complaint, ngx_err_t err);

/*
 * Opens a call and queues its first frame. Returns the end of the encoded
 * frame, so that a body can be filled in before it, or NULL if the engine
 * cannot take the call now. No handler runs before it returns.
 */
u_char *ngx_http_mcp_link_call(ngx_http_mcp_link_t *link,
                               ngx_http_mcp_call_t *call,
                               struct wire_frame   *frame);

/* Takes back the call that was opened last, and its frame. */
void ngx_http_mcp_link_retract(ngx_http_mcp_link_t *link,
                               ngx_http_mcp_call_t *call,
                               struct wire_frame   *frame);
void ngx_http_mcp_link_finish(ngx_http_mcp_link_t *link,
                              ngx_http_mcp_call_t *call);
void ngx_http_mcp_link_cancel(ngx_http_mcp_link_t *link,
                              ngx_http_mcp_call_t *call);

/* Before the lease is acknowledged, and while link->lease is the last one. */
void ngx_http_mcp_sites_take_lease(ngx_http_mcp_link_t *link,
                                   struct wire_lease   *lease);
void ngx_http_mcp_send_views(ngx_http_mcp_link_t *link);

ngx_http_mcp_call_t *ngx_http_mcp_calls_find(ngx_http_mcp_calls_t *calls,
                                             uint64_t              id);

/* Fails the calls that were sent. Those that were kept count as sent now. */
void ngx_http_mcp_calls_fail(ngx_http_mcp_calls_t *calls);

/* Returns the end of the encoded frame, or NULL. */
u_char *ngx_http_mcp_buffer_add(ngx_http_mcp_buffer_t *b,
                                struct wire_frame     *frame);

/* Makes room for len more bytes, and returns where they go. */
u_char *ngx_http_mcp_buffer_reserve(ngx_http_mcp_buffer_t *b, size_t len);
void    ngx_http_mcp_buffer_consume(ngx_http_mcp_buffer_t *b, size_t len);


static ngx_inline size_t
ngx_http_mcp_buffer_len(ngx_http_mcp_buffer_t *b)
{
    return b->last - b->pos;
}


/* The real clock: nginx's cached one stands still while a worker is stalled. */
static ngx_inline uint64_t
ngx_http_mcp_clock(void)
{
    struct timespec ts;

    clock_gettime(CLOCK_MONOTONIC, &ts);

    return (uint64_t) ts.tv_sec * 1000 + ts.tv_nsec / 1000000;
}


#endif
