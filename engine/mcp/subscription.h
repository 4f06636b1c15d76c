/* The open streams of subscriptions/listen. For the loop. */
#pragma once

#include "mcp/exchange.h"
#include "mcp/outlook.h"

void subscriptions_start(struct uv_loop_s *loop, struct db_pipeline *reads);
void subscriptions_stop(void);

/* The method. */
void subscriptions_listen(struct exchange *exchange);

/* NULL, or the limit that one more subscription would pass. */
const char *subscription_limit(const struct outlook *outlook);
/* Takes over the exchange's stream, which has been acknowledged, and frees the request. */
void subscription_open(struct exchange *exchange, const struct outlook *outlook, bool wants_tools);

/* These add an event to `out`. `members` of the params, if any, begin with a comma. */
void subscription_write_notice(struct buf *out, struct str id, const char *method,
                               struct str members);
void subscription_write_end(struct buf *out, struct str id);
