/* One POST, from its body to its answer. Private to this folder. */
#pragma once

#include "gate/challenge.h"
#include "gate/invoke.h"
#include "mcp/message.h"

#define MCP_SERVER_INFO "{\"name\":\"ngx_mcp\",\"version\":\"" NGX_MCP_VERSION "\"}"

struct exchange {
    struct link_request *request;
    struct caller caller;
    bool takes_json;
    bool takes_stream;

    bool is_batch;
    const struct json *next; /* a batch runs one message at a time, in order */
    struct message message;
    struct invocation invocation;

    struct buf body;
    size_t answers;
    unsigned status;

    TAILQ_ENTRY(exchange) watched; /* while a call that wants progress is under way */
    struct str progress_token;
    int64_t started_ms;
};

/* Goes on with the next message, or sends the answer. */
void exchange_continue(struct exchange *exchange);

/* Answers exchange->message, now or later, and then calls exchange_continue(). */
void method_run(struct exchange *exchange);

/* Between these two, write the result's members to the buffer. */
struct buf *answer_begin(struct exchange *exchange);
void answer_end(struct exchange *exchange);
void answer_error(struct exchange *exchange, struct rpc_error error);
/* Ends the exchange. A caller whom the gate does not admit gets a challenge instead. */
void answer_send(struct exchange *exchange);

void stream_open(struct link_request *request);
void stream_event(struct link_request *request, struct str json, bool more);

/* A slow call whose client asked for progress gets a stream, with a notification each second. */
void progress_watch(struct exchange *exchange);
void progress_unwatch(struct exchange *exchange);
