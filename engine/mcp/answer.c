/* Writes JSON-RPC answers, and sends them as JSON or as a stream. */
#include "mcp/exchange.h"

static void begin_message(struct exchange *exchange)
{
    struct buf *out = &exchange->body;
    if (exchange->is_batch) {
        buf_putc(out, exchange->answers ? ',' : '[');
    }
    exchange->answers++;
    buf_puts(out, "{\"jsonrpc\":\"2.0\",");
    /* JSON-RPC wants null for an id that could not be read; MCP has left it out since 2025-11-25.
     */
    if (exchange->message.id.ptr || revision_of_request(exchange->request) < MCP_2025_11_25) {
        buf_puts(out, "\"id\":");
        buf_add(out, exchange->message.id.ptr ? exchange->message.id : STR("null"));
        buf_putc(out, ',');
    }
}

struct buf *answer_begin(struct exchange *exchange)
{
    begin_message(exchange);
    buf_puts(&exchange->body, "\"result\":{");
    return &exchange->body;
}

void answer_cache_for(struct exchange *exchange, int ttl_ms)
{
    if (exchange->message.revision >= MCP_2026_07_28) {
        buf_printf(&exchange->body, ",\"ttlMs\":%d,\"cacheScope\":\"private\"", ttl_ms);
    }
}

void answer_end_as(struct exchange *exchange, const char *result_type)
{
    if (exchange->message.revision >= MCP_2026_07_28) {
        bool is_empty = exchange->body.ptr[exchange->body.len - 1] == '{';
        buf_puts(&exchange->body, is_empty ? "\"resultType\":\"" : ",\"resultType\":\"");
        buf_puts(&exchange->body, result_type);
        buf_puts(&exchange->body, "\",\"_meta\":{" MCP_META_SERVER_INFO "}");
    }
    buf_puts(&exchange->body, "}}");
}

void answer_end(struct exchange *exchange)
{
    answer_end_as(exchange, "complete");
}

void answer_error(struct exchange *exchange, struct rpc_error error)
{
    struct buf *out = &exchange->body;
    begin_message(exchange);
    buf_printf(out, "\"error\":{\"code\":%d,\"message\":", error.code);
    json_write_string(out, str_from(error.text));
    if (error.code == RPC_UNSUPPORTED_VERSION) {
        buf_puts(out, ",\"data\":{\"supported\":" MCP_VERSIONS_JSON ",\"requested\":");
        json_write_string(out, error.requested_version);
        buf_putc(out, '}');
    } else if (error.data) {
        buf_puts(out, ",\"data\":");
        json_write(out, error.data);
    }
    buf_puts(out, "}}");
    exchange->status = exchange->is_batch ? 200 : error.http_status;
}

void stream_open(struct link_request *request, struct str first)
{
    response_set(request, 200, "text/event-stream", first);
    response_header(request, "Cache-Control", STR("no-store"));
    response_header(request, "X-Accel-Buffering", STR("no"));
    request->response.more = true;
    link_respond(request);
}

/* Not in the request's arena, which a pool thread may be using. */
static void stream_event(struct link_request *request, struct str json, bool more)
{
    struct buf event = {0};
    buf_puts(&event, EVENT_BEGIN);
    buf_add(&event, json);
    buf_puts(&event, EVENT_END);
    link_stream(request, buf_str(&event), more);
    buf_free(&event);
}

void stream_message(struct exchange *exchange, struct str json)
{
    if (!exchange->request->response.more) {
        stream_open(exchange->request, STR_NONE);
    }
    stream_event(exchange->request, json, true);
}

void answer_send(struct exchange *exchange)
{
    struct link_request *request = exchange->request;
    if (exchange->is_batch && exchange->answers) {
        buf_putc(&exchange->body, ']');
    }
    enum gate_verdict admission = gate_admit(&exchange->caller);
    if (request->response.more) {
        stream_event(request, buf_str(&exchange->body), false);
    } else if (exchange->status == 503 || !link_has_room(request, exchange->body.len)) {
        response_unavailable(request);
        link_respond(request);
    } else if (admission != GATE_ALLOWED) {
        challenge_send(request, admission, NULL);
    } else if (!exchange->answers) {
        response_set(request, 202, NULL, STR_NONE);
        link_respond(request);
    } else if (exchange->status == 200 && !exchange->takes_json) {
        stream_open(request, STR_NONE);
        stream_event(request, buf_str(&exchange->body), false);
    } else {
        response_set(request, exchange->status, "application/json", buf_str(&exchange->body));
        request->common_part =
            (struct str){exchange->body.ptr + exchange->common_at, exchange->common_len};
        link_respond(request);
    }
}
