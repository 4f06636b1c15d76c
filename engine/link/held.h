/*
 * A stream with no end of its own. It keeps none of its request's memory, and does not count
 * against the limit on open requests. For the loop.
 */
#pragma once

#include "link/request.h"

struct link_held {
    /*
     * The client has gone, or its worker or this engine is stopping. It must send the last piece
     * before it returns.
     */
    void (*must_end)(struct link_held *held);

    struct link *link;
    uint64_t id;
    LIST_ENTRY(link_held) bucket;
};

/* Takes over a response that had `more`, and frees the request. It may call must_end(). */
void link_hold(struct link_request *request, struct link_held *held);
void link_held_send(struct link_held *held, struct str bytes, bool more);
/* After the last piece. Until then, the link lasts, with the settings that it holds. */
void link_held_release(struct link_held *held);
