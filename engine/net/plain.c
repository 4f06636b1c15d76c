#include "net/plain.h"

#include "base/url.h"
#include "net/hop.h"

#include <http_parser.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <uv.h>

/* Shorter than any common server's, so that no request crosses the other side's close. */
#define MAX_IDLE_MS 1500
#define KEEPALIVE_S 60

struct plain {
    struct arena *arena;
    uv_loop_t *loop;
    const char *socket;
    struct sockaddr_storage address;
    struct str head; /* what follows the method, up to the request's own headers */
    LIST_HEAD(, connection) idle;
    size_t busy;
};

/* What a connection knows of the transfer that it carries. */
struct turn {
    struct transfer *transfer;
    struct buf headers;
    struct buf body;
    size_t body_bytes;
    const char *problem;
    bool is_in_value;
    bool has_heard;
    bool is_whole;
    bool has_enough;
};

struct connection {
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    };
    uv_timer_t timer;
    uv_connect_t connecting;
    struct plain *plain;
    LIST_ENTRY(connection) link;
    http_parser parser;
    bool is_reused;
    struct turn turn;
};

static void connect_for(struct plain *plain, struct transfer *transfer, uint64_t timeout_ms);

static void free_connection(uv_handle_t *timer)
{
    free(timer->data);
}

static void close_timer(uv_handle_t *stream)
{
    struct connection *connection = stream->data;
    uv_close((uv_handle_t *)&connection->timer, free_connection);
}

static void close_connection(struct connection *connection)
{
    uv_timer_stop(&connection->timer);
    uv_close(&connection->handle, close_timer);
}

static void close_idle(struct connection *connection)
{
    LIST_REMOVE(connection, link);
    close_connection(connection);
}

static void on_time(uv_timer_t *timer);

static void release(struct connection *connection, bool keeps)
{
    connection->turn.transfer = NULL;
    connection->plain->busy--;
    if (keeps) {
        connection->is_reused = true;
        LIST_INSERT_HEAD(&connection->plain->idle, connection, link);
        uv_timer_start(&connection->timer, on_time, MAX_IDLE_MS, 0);
    } else {
        close_connection(connection);
    }
}

static void abandon(struct transfer *transfer)
{
    release(transfer->state, false);
}

static void finish(struct connection *connection, const char *problem, bool keeps)
{
    struct transfer *transfer = connection->turn.transfer;
    transfer->response.body = buf_str(&connection->turn.body);
    release(connection, keeps);
    transfer->done(transfer, problem);
}

static void on_time(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    const struct transfer *transfer = connection->turn.transfer;
    const char *problem = connection->turn.problem;
    if (transfer) {
        finish(connection, problem ? problem : hop_too_late(transfer->arena, &transfer->request),
               false);
    } else {
        close_idle(connection);
    }
}

static void fail_soon(struct connection *connection, const char *problem)
{
    connection->turn.problem = problem;
    uv_timer_start(&connection->timer, on_time, 0, 0);
}

static int take_header(http_parser *parser, struct str bytes, bool is_value)
{
    struct turn *turn = parser->data;
    if (turn->is_in_value != is_value) {
        buf_putc(&turn->headers, is_value ? ':' : '\n');
        turn->is_in_value = is_value;
    }
    buf_add(&turn->headers, bytes);
    turn->problem = turn->headers.len > HOP_MAX_HEADER_BYTES ? HOP_HEADERS_TOO_LARGE : NULL;
    return turn->problem != NULL;
}

static int take_name(http_parser *parser, const char *bytes, size_t len)
{
    return take_header(parser, (struct str){bytes, len}, false);
}

static int take_value(http_parser *parser, const char *bytes, size_t len)
{
    return take_header(parser, (struct str){bytes, len}, true);
}

static int take_head(http_parser *parser)
{
    struct turn *turn = parser->data;
    struct transfer *transfer = turn->transfer;
    transfer->response =
        (struct fetch_response){(int)parser->status_code, buf_str(&turn->headers), .body = STR("")};
    if (parser->status_code / 100 == 3 &&
        fetch_header(transfer->arena, &transfer->response, "location").ptr) {
        turn->problem = HOP_REDIRECTS;
    }
    return turn->problem ? -1 : 0;
}

static int take_body(http_parser *parser, const char *bytes, size_t len)
{
    struct turn *turn = parser->data;
    struct transfer *transfer = turn->transfer;
    const struct fetch_request *request = &transfer->request;
    if (len > request->max_bytes - turn->body_bytes) {
        turn->problem = hop_too_large(transfer->arena, request);
        return 1;
    }
    turn->body_bytes += len;
    struct str piece = {bytes, len};
    if (request->on_body) {
        turn->has_enough = !request->on_body(request->context, &transfer->response, piece);
    } else {
        buf_add(&turn->body, piece);
    }
    return turn->has_enough || !turn->transfer;
}

static int take_end(http_parser *parser)
{
    struct turn *turn = parser->data;
    turn->is_whole = parser->status_code >= 200;
    http_parser_pause(parser, turn->is_whole);
    return 0;
}

/* Empty bytes are the end of the stream. */
static void parse(struct connection *connection, struct str bytes)
{
    static const http_parser_settings settings = {.on_header_field = take_name,
                                                  .on_header_value = take_value,
                                                  .on_headers_complete = take_head,
                                                  .on_body = take_body,
                                                  .on_message_complete = take_end};
    struct turn *turn = &connection->turn;
    http_parser *parser = &connection->parser;
    turn->has_heard = true;
    size_t used = http_parser_execute(parser, &settings, bytes.ptr, bytes.len);
    if (!turn->transfer) {
        return;
    }
    if (turn->is_whole || turn->has_enough) {
        finish(connection, NULL,
               turn->is_whole && bytes.len && used == bytes.len && http_should_keep_alive(parser) &&
                   !connection->stream.write_queue_size);
    } else if (turn->problem) {
        finish(connection, turn->problem, false);
    } else if (!bytes.len) {
        finish(connection, "its answer broke off", false);
    } else if (parser->http_errno || used < bytes.len) {
        finish(connection, "its answer is not HTTP/1.1", false);
    }
}

static void lend_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room)
{
    (void)handle, (void)suggested;
    static char bytes[1 << 16];
    *room = uv_buf_init(bytes, sizeof bytes);
}

static void on_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *room)
{
    struct connection *connection = stream->data;
    struct transfer *transfer = connection->turn.transfer;
    if (!len) {
        return;
    }
    if (!transfer) {
        close_idle(connection);
    } else if (len > 0 || (len == UV_EOF && connection->turn.has_heard)) {
        parse(connection, (struct str){room->base, len > 0 ? (size_t)len : 0});
    } else if (connection->turn.has_heard) {
        finish(connection, uv_strerror((int)len), false);
    } else if (connection->is_reused && transfer->is_repeatable) {
        uint64_t left_ms = uv_timer_get_due_in(&connection->timer) + 1;
        release(connection, false);
        connect_for(connection->plain, transfer, left_ms);
    } else {
        finish(connection, HOP_UNANSWERED, false);
    }
}

static void free_write(uv_write_t *write, int status)
{
    (void)status;
    free(write);
}

/* What the socket does not take is copied, since a cancel frees it. A failure shows as a read's. */
static void write_both(uv_stream_t *stream, struct str head, struct str body)
{
    uv_buf_t parts[] = {{(char *)head.ptr, head.len}, {(char *)body.ptr, body.len}};
    int result = uv_try_write(stream, parts, COUNT_OF(parts));
    size_t taken = result > 0 ? (size_t)result : 0;
    size_t left = head.len + body.len - taken;
    if (!left) {
        return;
    }
    uv_write_t *write = must_realloc(NULL, sizeof *write + left);
    uv_buf_t rest = {(char *)(write + 1), left};
    char *room = rest.base;
    str_place(&room, str_skip(head, taken));
    str_place(&room, str_skip(body, taken > head.len ? taken - head.len : 0));
    if (uv_write(write, stream, &rest, 1, free_write) != 0) {
        free(write);
    }
}

static void send_request(struct connection *connection)
{
    struct transfer *transfer = connection->turn.transfer;
    const struct fetch_request *request = &transfer->request;
    const char *problem = hop_check_headers(request);
    if (problem) {
        fail_soon(connection, problem);
        return;
    }
    static struct buf head;
    head.len = 0;
    buf_puts(&head, request->method ? request->method : request->body.ptr ? "POST" : "GET");
    buf_add(&head, connection->plain->head);
    for (const char *const *line = request->headers; line && *line; line++) {
        buf_puts(&head, *line);
        buf_puts(&head, "\r\n");
    }
    if (request->body.ptr) {
        buf_puts(&head, "Content-Length: ");
        buf_int(&head, (int64_t)request->body.len);
        buf_puts(&head, "\r\n");
    }
    buf_puts(&head, "\r\n");
    transfer->was_sent = true;
    write_both(&connection->stream, buf_str(&head), request->body);
}

static void take_on(struct connection *connection, struct transfer *transfer, uint64_t timeout_ms)
{
    connection->turn = (struct turn){
        .transfer = transfer, .headers.arena = transfer->arena, .body.arena = transfer->arena};
    http_parser_init(&connection->parser, HTTP_RESPONSE);
    connection->parser.data = &connection->turn;
    connection->plain->busy++;
    transfer->state = connection;
    transfer->abandon = abandon;
    if (transfer->request.timeout_ms) {
        uv_timer_start(&connection->timer, on_time, timeout_ms, 0);
    } else {
        uv_timer_stop(&connection->timer);
    }
}

static void on_connect(uv_connect_t *connecting, int status)
{
    struct connection *connection = connecting->handle->data;
    const struct transfer *transfer = connection->turn.transfer;
    if (transfer && status == 0) {
        uv_read_start(&connection->stream, lend_room, on_read);
        send_request(connection);
    } else if (transfer) {
        finish(connection,
               arena_printf(transfer->arena, "cannot connect: %s", uv_strerror(status)).ptr, false);
    }
}

static void connect_for(struct plain *plain, struct transfer *transfer, uint64_t timeout_ms)
{
    struct connection *connection = must_calloc(sizeof *connection);
    connection->plain = plain;
    connection->handle.data = connection->timer.data = connection;
    uv_timer_init(plain->loop, &connection->timer);
    take_on(connection, transfer, timeout_ms);
    if (plain->socket) {
        uv_pipe_init(plain->loop, &connection->pipe, 0);
        uv_pipe_connect(&connection->connecting, &connection->pipe, plain->socket, on_connect);
        return;
    }
    uv_tcp_init(plain->loop, &connection->tcp);
    uv_tcp_nodelay(&connection->tcp, 1);
    uv_tcp_keepalive(&connection->tcp, 1, KEEPALIVE_S);
    int error = uv_tcp_connect(&connection->connecting, &connection->tcp,
                               (struct sockaddr *)&plain->address, on_connect);
    if (error) {
        fail_soon(connection, uv_strerror(error));
    }
}

void plain_send(struct plain *plain, struct transfer *transfer)
{
    struct connection *connection = LIST_FIRST(&plain->idle);
    uint64_t timeout_ms = (uint64_t)transfer->request.timeout_ms;
    if (connection) {
        LIST_REMOVE(connection, link);
        take_on(connection, transfer, timeout_ms);
        send_request(connection);
    } else {
        connect_for(plain, transfer, timeout_ms);
    }
}

static bool read_address(struct plain *plain, struct str host, struct str authority)
{
    int64_t port = 80;
    struct str digits = str_skip(authority, host.len + 1);
    if (digits.len && (!str_to_int(digits, &port) || port > UINT16_MAX)) {
        return false;
    }
    if (str_starts(host, "[")) {
        host = arena_copy(plain->arena, str_skip(str_head(host, host.len - 1), 1));
        return uv_ip6_addr(host.ptr, (int)port, (struct sockaddr_in6 *)&plain->address) == 0;
    }
    host = arena_copy(plain->arena, host);
    return uv_ip4_addr(host.ptr, (int)port, (struct sockaddr_in *)&plain->address) == 0;
}

struct plain *plain_open(struct uv_loop_s *loop, const struct outbound_config *config,
                         const struct fetch_request *request)
{
    struct arena *arena = arena_new();
    struct plain *plain = ARENA_NEW(arena, struct plain);
    *plain = (struct plain){
        .arena = arena, .loop = loop, .socket = arena_copy(arena, str_from(request->socket)).ptr};
    struct url url;
    if (request->trusted.len && url_parse(arena, request->trusted, &url) &&
        str_is(url.scheme, "http")) {
        struct str authority = str_skip(url.origin, strlen("http://"));
        plain->head = arena_printf(
            arena, " %s%.*s HTTP/1.1\r\nHost: %.*s\r\nUser-Agent: ngx-mcp/" NGX_MCP_VERSION "\r\n",
            str_starts(url.after_port, "/") ? "" : "/", STR_FMT(url.after_port),
            STR_FMT(authority));
        if (plain->socket ||
            ((url.is_loopback || !config->proxy) && read_address(plain, url.host, authority))) {
            return plain;
        }
    }
    arena_free(arena);
    return NULL;
}

bool plain_is_idle(const struct plain *plain)
{
    return !plain->busy;
}

void plain_close(struct plain *plain)
{
    while (!LIST_EMPTY(&plain->idle)) {
        close_idle(LIST_FIRST(&plain->idle));
    }
    arena_free(plain->arena);
}
