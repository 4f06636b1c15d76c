/* Which streams are open, and how many more may be. For the loop. */
#pragma once

#include "mcp/outlook.h"

#include <sys/queue.h>

/* What a stream counts for. */
struct roster_entry {
    LIST_ENTRY(roster_entry) siblings;
    struct uuid grant;
    size_t watch_count;
    bool is_fed;
};

/* NULL, or the limit that one more stream would pass. */
const char *roster_limit(const struct outlook *outlook);
void roster_add(struct roster_entry *entry);
void roster_remove(struct roster_entry *entry);
void roster_each(void (*visit)(struct roster_entry *entry, void *context), void *context);
/* Gives memory back once a crowd has come or gone. Call it at each tick. */
void roster_trim(void);
