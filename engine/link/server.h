/* The engine's end of the links: it listens, and hands on what the workers ask. */
#pragma once

#include "base/buf.h"
#include "base/config.h"
#include "link/request.h"

struct uv_loop_s;

struct link_handlers {
    void (*on_endpoints)(const struct link_endpoint *first);
    void (*on_ack)(void);
    /* Each must be answered once, even after the link has closed. */
    void (*on_lookup)(struct link *link, uint64_t id, const struct wire_lookup *lookup);
    void (*on_verify)(struct link *link, uint64_t id, const struct wire_verify *verify);
    void (*on_access)(struct link *link, uint64_t id, const struct wire_access *access);
    void (*on_reader)(struct link *link, uint64_t id, const struct wire_reader *reader);
    void (*on_views)(const struct wire_views *views);
    void (*on_request)(struct link_request *request);
    void (*write_metrics)(struct buf *out);
};

/* Makes or adopts the socket, which processes then share. Logs why it failed. */
bool link_bind(const struct config *config);
/* For a process that will not listen. */
void link_leave_socket(void);
void link_listen(struct uv_loop_s *loop, struct link_handlers handlers);
/*
 * Held streams are ended. If the socket was inherited, and so outlives this engine, the workers
 * keep their new calls for the next one. Otherwise new requests get 503.
 */
void link_stop_listening(void);
bool link_is_listening(void);
/* Whether a worker may still send a call, or waits for an answer, during a hand-over. */
bool link_is_handing_over(void);
size_t link_open_requests(void);
void link_close_all(void);

void link_answer_lookup(struct link *link, uint64_t id, const struct wire_principal *principal);

/* Passes revocations on to every worker, and a lease, on our clock, to those that are up to date.
 */
void workers_announce(const struct wire_lease *lease);
/* The last revocation that no worker can still miss. */
uint64_t workers_acknowledged(void);
