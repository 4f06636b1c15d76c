#include "link/link.h"

static size_t count;

void link_hold(struct link_request *request, struct link_held *held)
{
    struct link *link = request->link;
    bool is_over = request->cancelled || link->is_draining;
    held->link = link;
    held->id = request->id;
    LIST_INSERT_HEAD(&link->held[held->id % LINK_BUCKETS], held, bucket);
    link->references++;
    count++;
    request_end(request);
    if (is_over) {
        held->must_end(held);
    }
}

void link_held_send(struct link_held *held, struct str bytes, bool more)
{
    link_send(held->link, &(struct wire_frame){WIRE_DATA, held->id, .data = {more, bytes}});
    if (!more) {
        LIST_REMOVE(held, bucket);
    }
}

void link_held_release(struct link_held *held)
{
    count--;
    link_release(held->link);
}

void held_cancel(struct link *link, uint64_t id)
{
    struct link_held *held = LIST_FIRST(&link->held[id % LINK_BUCKETS]);
    while (held && held->id != id) {
        held = LIST_NEXT(held, bucket);
    }
    if (held) {
        held->must_end(held);
    }
}

void held_drain(struct link *link)
{
    link->is_draining = true;
    for (size_t i = 0; i < LINK_BUCKETS; i++) {
        struct link_held *held;
        while ((held = LIST_FIRST(&link->held[i]))) {
            held->must_end(held);
        }
    }
}

size_t held_count(void)
{
    return count;
}
