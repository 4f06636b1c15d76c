/* What ties a request's log lines and ledger rows to nginx's log, and to the caller's own trace. */
#pragma once

#include "base/uuid.h"

struct trace {
    struct uuid request; /* $mcp_request_id */
    struct str parent;   /* a valid traceparent, or absent */
};

/* Takes a W3C traceparent, without the fields of a later version. An invalid one changes nothing.
 */
void trace_adopt(struct trace *trace, struct str traceparent);
