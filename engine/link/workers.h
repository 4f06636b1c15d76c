/* What the linked workers have, and what they have heard. For the loop. */
#pragma once

#include "base/buf.h"
#include "link/request.h"

/* Adds a pointer to each endpoint of the workers that take new clients, the latest worker first. */
void workers_list_endpoints(struct buf *endpoints);

struct link_receipt {
    void (*done)(struct link_receipt *receipt, bool was_read);

    uint64_t lease;
    SLIST_ENTRY(link_receipt) siblings;
};

/* Answers, and calls `done` once the worker has acted on the answer, or the link has closed. */
void link_answer_with_receipt(struct link *link, uint64_t id,
                              const struct wire_principal *principal, struct link_receipt *receipt);
