/* Goes through the caller's workspaces, as far as one call of list_workspaces gives them. */
#pragma once

#include "mcp/exchange.h"

#define WORKSPACES_TOOL STR("list_workspaces")

/* It begins the exchange's state. */
struct tour {
    bool is_known; /* set it at the start if there are none to go through */
    const struct json *next;
    struct str cursor; /* absent unless more workspaces follow these */
    void (*go_on)(struct exchange *exchange);
};

/* Calls `go_on` once they are known, or fails the method. */
void tour_ask(struct exchange *exchange, int limit, struct str cursor,
              void (*go_on)(struct exchange *exchange));
/* The slug of the next one, which must exist. */
struct str tour_take(struct tour *tour);
