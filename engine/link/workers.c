/*
 * The workers' share of the node's lease. A worker's lease grows only while it has acknowledged
 * every revocation, so one that is stuck holds a revocation up no longer than its lease lasts.
 */
#include "base/clock.h"
#include "link/link.h"

static struct wire_lease current;
/* A worker that we hung up on may not know it yet, and may go on using its lease. */
static int64_t dropped_until_ms;

static bool is_up_to_date(const struct link *link)
{
    return link->acknowledged.epoch == current.epoch &&
           link->acknowledged.counter == current.counter;
}

static void send_lease(struct link *link, struct wire_lease lease)
{
    if (is_up_to_date(link)) {
        link->lease_until_ms = (int64_t)current.until_ms;
    }
    int64_t until_ms = link->lease_until_ms + link->clock_offset_ms;
    lease.until_ms = link->lease_until_ms && until_ms > 0 ? (uint64_t)until_ms : 0;
    link_send(link, &(struct wire_frame){WIRE_LEASE, .lease = lease});
    link->leases_sent++;
}

/* A worker reads its frames in order, and acknowledges each lease. */
void link_answer_with_receipt(struct link *link, uint64_t id,
                              const struct wire_principal *principal, struct link_receipt *receipt)
{
    link_send(link, &(struct wire_frame){WIRE_PRINCIPAL, id, .principal = *principal});
    send_lease(link, current);
    receipt->lease = link->leases_sent;
    SLIST_INSERT_HEAD(&link->receipts, receipt, siblings);
    workers_settle_receipts(link);
    link_release(link);
}

void workers_settle_receipts(struct link *link)
{
    struct link_receipt **place = &SLIST_FIRST(&link->receipts);
    while (*place) {
        struct link_receipt *receipt = *place;
        bool was_read = receipt->lease <= link->leases_read;
        if (was_read || link->fd < 0) {
            *place = SLIST_NEXT(receipt, siblings);
            receipt->done(receipt, was_read);
        } else {
            place = &SLIST_NEXT(receipt, siblings);
        }
    }
}

void workers_list_endpoints(struct buf *endpoints)
{
    struct link *link;
    LIST_FOREACH (link, &open_links, siblings) {
        if (link->has_acknowledged && !link->is_draining) {
            buf_add(endpoints, buf_str(&link->endpoints));
        }
    }
}

void workers_announce(const struct wire_lease *lease)
{
    current = (struct wire_lease){.epoch = lease->epoch,
                                  .since = lease->counter,
                                  .counter = lease->counter,
                                  .until_ms = lease->until_ms,
                                  .refuses_documents = lease->refuses_documents};
    struct link *link;
    LIST_FOREACH (link, &open_links, siblings) {
        if (link->has_acknowledged) {
            send_lease(link, *lease);
        }
    }
}

void workers_take_ack(struct link *link, const struct wire_ack *ack)
{
    bool is_first = !link->has_acknowledged;
    link->has_acknowledged = true;
    link->leases_read += !is_first;
    workers_settle_receipts(link);
    link->clock_offset_ms = (int64_t)ack->clock_ms - clock_monotonic_ms();
    /* A new worker has no lease yet, and its first one will bring it up to date. */
    link->acknowledged = is_first ? (struct wire_ack){current.epoch, current.counter, 0} : *ack;
    if (is_first || (is_up_to_date(link) && link->lease_until_ms != (int64_t)current.until_ms)) {
        send_lease(link, current);
    }
}

void workers_outwait(const struct link *link)
{
    if (link->lease_until_ms > dropped_until_ms) {
        dropped_until_ms = link->lease_until_ms;
    }
}

uint64_t workers_acknowledged(void)
{
    int64_t now_ms = clock_monotonic_ms();
    uint64_t least = now_ms <= dropped_until_ms ? 0 : current.counter;
    struct link *link;
    LIST_FOREACH (link, &open_links, siblings) {
        uint64_t counter =
            link->acknowledged.epoch == current.epoch ? link->acknowledged.counter : 0;
        if (now_ms <= link->lease_until_ms && counter < least) {
            least = counter;
        }
    }
    return least;
}
