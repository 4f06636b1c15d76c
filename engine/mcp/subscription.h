/* The open streams: those of subscriptions/listen, and an older client's GET. For the loop. */
#pragma once

#include "mcp/exchange.h"
#include "mcp/outlook.h"

#define MAX_STREAM_URIS 100

/* The lists whose changes a stream is to hear of. */
struct wishes {
    bool tools;
    bool prompts;
    bool resources;
};

void subscriptions_start(struct uv_loop_s *loop, struct db_pipeline *reads);
void subscriptions_stop(void);

/* The method, and the GET. */
void subscriptions_listen(struct exchange *exchange);
void subscriptions_open_session(struct exchange *exchange);

/*
 * Takes over the exchange's stream, and frees the request. An acknowledgement that is yet to be
 * sent goes out once the upstreams have taken their subscriptions.
 */
void subscription_open(struct exchange *exchange, const struct outlook *outlook,
                       struct wishes wishes, struct str acknowledgement);

/* These add an event to `out`. `members` are those of the params. A session's stream has no id. */
void subscription_write_notice(struct buf *out, struct str id, const char *method,
                               struct str members);
void subscription_write_end(struct buf *out, struct str id);
