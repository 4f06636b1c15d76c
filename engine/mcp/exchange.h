/* One POST, from its body to its answer. Private to this folder. */
#pragma once

#include "gate/challenge.h"
#include "gate/invoke.h"
#include "mcp/message.h"

#define MCP_SERVER_INFO "{\"name\":\"ngx_mcp\",\"version\":\"" NGX_MCP_VERSION "\"}"
#define MCP_META_SERVER_INFO "\"io.modelcontextprotocol/serverInfo\":" MCP_SERVER_INFO
#define EVENT_BEGIN "event: message\ndata: "
#define EVENT_END "\n\n"
#define KEEP_ALIVE ": keep-alive\n\n"
#define LIST_TTL_MS 60000

struct exchange {
    struct link_request *request;
    struct caller caller;
    bool takes_json;
    bool takes_stream;
    bool takes_anything;

    bool is_batch;
    const struct json *next; /* a batch runs one message at a time, in order */
    struct message message;
    struct invocation invocation;
    void *state; /* the method's own */

    struct buf body;
    size_t common_at; /* where the body has a part that many answers share */
    size_t common_len;
    size_t answers;
    unsigned status;

    TAILQ_ENTRY(exchange) watched; /* while a call that wants progress is under way */
    struct str progress_token;
    int64_t started_ms;
};

/* Goes on with the next message, or sends the answer. */
void exchange_continue(struct exchange *exchange);

/* Whether the client could hold a subscription, which takes a grant to stop it with. */
bool exchange_can_listen(const struct exchange *exchange);
/* Whether messages can go to the client ahead of the answer. */
bool exchange_can_stream(const struct exchange *exchange);
/* Finds the added toolsets that the caller may use, and goes on, unless Postgres is down. */
void exchange_reach(struct exchange *exchange, void (*next)(struct exchange *exchange));
/* Sets up the exchange's one invocation, ready for invoke(). */
struct invocation *exchange_prepare(struct exchange *exchange, struct str tool,
                                    const struct json *arguments,
                                    void (*done)(struct invocation *invocation));
#define exchange_of(pointer) CONTAINER_OF(pointer, struct exchange, invocation)

/* Answers exchange->message, now or later, and then calls exchange_continue(). */
void method_run(struct exchange *exchange);
/* The ways in which a method ends. */
void method_finish(struct exchange *exchange);
void method_fail(struct exchange *exchange, unsigned status, enum rpc_code code, const char *text);
void method_finish_empty(struct exchange *exchange);
void method_fail_unavailable(struct exchange *exchange);
void method_not_found(struct exchange *exchange);
/* For a list of one page: ends the method if the request has a cursor. */
bool method_refuses_cursor(struct exchange *exchange);
/* The members of the invocation's CallToolResult. */
void method_write_result(const struct exchange *exchange, struct buf *out);
/* If the invocation has no result, ends the method with an error that says why. */
bool method_failed(struct exchange *exchange);

/* Between these two, write the result's members to the buffer. */
struct buf *answer_begin(struct exchange *exchange);
void answer_cache_for(struct exchange *exchange, int ttl_ms);
void answer_end(struct exchange *exchange);
void answer_end_as(struct exchange *exchange, const char *result_type);
void answer_error(struct exchange *exchange, struct rpc_error error);
/* Ends the exchange. A caller whom the gate does not admit gets a challenge instead. */
void answer_send(struct exchange *exchange);

void stream_open(struct link_request *request, struct str first);
/* Sends a message ahead of the answer, which then comes on the same stream. */
void stream_message(struct exchange *exchange, struct str json);

/* NULL unless the client has sent a token, and can be told of progress. */
const struct json *progress_token_of(const struct exchange *exchange);
/* A slow call whose client asked for progress gets a stream, with a notification each second. */
void progress_watch(struct exchange *exchange);
void progress_unwatch(struct exchange *exchange);
void progress_start(struct uv_loop_s *loop);
void progress_stop(void);
