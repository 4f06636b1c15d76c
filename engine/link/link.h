/* One nginx worker's connection. Private to this folder; the rest of the engine uses server.h. */
#pragma once

#include "base/buf.h"
#include "base/turn.h"
#include "link/held.h"
#include "link/request.h"
#include "link/server.h"
#include "link/workers.h"

#include <uv.h>

#define LINK_BUCKETS 1024

struct link {
    struct arena *arena;
    LIST_ENTRY(link) siblings;
    int references; /* the socket, each request and each look-up */
    int fd;         /* -1 once closed */
    uv_poll_t poll;
    int polled_events;
    struct turn_task flush;
    struct buf input;
    struct buf output;
    size_t output_sent;
    struct buf parts[WIRE_PARTS]; /* what the worker has in each slot */

    bool greeted;
    struct buf endpoints; /* of struct link_endpoint pointers, by id */
    LIST_HEAD(, link_request) requests[LINK_BUCKETS];
    LIST_HEAD(, link_held) held[LINK_BUCKETS];
    bool is_draining;
    bool has_handed_over;

    bool has_acknowledged;
    struct wire_ack acknowledged;
    int64_t clock_offset_ms; /* never more than the worker's clock is ahead of ours */
    int64_t lease_until_ms;  /* on our clock */
    uint64_t leases_sent;
    uint64_t leases_read;
    SLIST_HEAD(, link_receipt) receipts;
};

LIST_HEAD(link_list, link);
extern struct link_list open_links;
extern struct link_handlers link_handlers;

void link_open(uv_loop_t *loop, int fd);
void link_send(struct link *link, const struct wire_frame *frame);
void link_release(struct link *link);

bool link_takes_requests(void);
/* Tells a worker that has greeted us if the engine is stopping. */
void link_give_notice(struct link *link);

void request_begin(struct link *link, const struct link_endpoint *endpoint, struct str frame);
void request_end(struct link_request *request);
void request_cancel(struct link *link, uint64_t id);
void request_cancel_all(struct link *link);

/* Takes the common part out of the response, once the worker is sure to have it. */
void parts_leave_out(struct link_request *request);
void parts_free(struct link *link);

void held_cancel(struct link *link, uint64_t id);
/* Ends the link's held streams, and those that are yet to be held. */
void held_drain(struct link *link);
size_t held_count(void);

/* Wakes whoever waits in link_when_taken(), if the wait is over. */
void paced_check(struct link_request *request);
void paced_check_all(void);
void paced_take(struct link *link, uint64_t id);

void workers_take_ack(struct link *link, const struct wire_ack *ack);
void workers_settle_receipts(struct link *link);
void workers_outwait(const struct link *link);
