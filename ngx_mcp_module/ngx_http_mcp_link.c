/*
 * Keeps the connection to an engine. Frames are only queued by their senders;
 * one posted event writes all that a turn of the event loop produced.
 */

#include "ngx_http_mcp_link.h"


#define NGX_HTTP_MCP_RETRY          250 /* ms */
#define NGX_HTTP_MCP_COMPLAIN_EVERY 60  /* s */
#define NGX_HTTP_MCP_MIN_READ       ((size_t) 64 * 1024)


static const char ngx_http_mcp_no_memory[] = "was dropped for lack of memory";
static const char ngx_http_mcp_hung_up[] = "closed the connection";
static const char ngx_http_mcp_silent[] = "has stopped answering";
static const char ngx_http_mcp_malformed[] = "sent a malformed frame";


void
ngx_http_mcp_link_complain(ngx_http_mcp_link_t *link, const char *complaint,
                           ngx_err_t err)
{
    if (complaint == link->complaint
        && ngx_time() - link->complained < NGX_HTTP_MCP_COMPLAIN_EVERY)
    {
        return;
    }

    link->complaint = complaint;
    link->complained = ngx_time();

    ngx_log_error(NGX_LOG_ERR, link->retry.log, err, "mcp: the engine at %V %s",
                  &link->addr->name, complaint);
}


void
ngx_http_mcp_link_close(ngx_http_mcp_link_t *link)
{
    if (link->connection == NULL) {
        return;
    }

    /* once the engine sees the close, its revocations stop waiting for us */
    ngx_memzero(&link->lease, sizeof(ngx_http_mcp_lease_t));

    ngx_close_connection(link->connection);
    link->connection = NULL;
    link->greeted = 0;
    link->handing_over = 0;

    ngx_http_mcp_buffer_consume(&link->in, ngx_http_mcp_buffer_len(&link->in));
    ngx_http_mcp_buffer_consume(&link->out,
                                ngx_http_mcp_buffer_len(&link->out));
}


static void
ngx_http_mcp_link_fail_calls(ngx_http_mcp_link_t *link)
{
    link->closing = 1;
    ngx_http_mcp_calls_fail(&link->calls);
    link->closing = 0;
}


/* No engine has seen the kept calls, so none of them can run twice. */
static ngx_int_t
ngx_http_mcp_link_send_kept(ngx_http_mcp_link_t *link)
{
    size_t  len = ngx_http_mcp_buffer_len(&link->kept);
    u_char *p;

    if (link->calls.open == 0 || ngx_http_mcp_link_open(link) != NGX_OK) {
        return NGX_DECLINED;
    }

    p = ngx_http_mcp_buffer_reserve(&link->out, len);
    if (p == NULL) {
        return NGX_ERROR;
    }

    ngx_memcpy(p, link->kept.data + link->kept.pos, len);
    link->out.last += len;

    link->connection->read->cancelable = 0;

    return NGX_OK;
}


static void
ngx_http_mcp_link_drop(ngx_http_mcp_link_t *link, const char *complaint)
{
    ngx_flag_t planned =
        link->handing_over && complaint == ngx_http_mcp_hung_up;

    if (complaint && !planned) {
        ngx_http_mcp_link_complain(link, complaint, 0);
    }

    ngx_http_mcp_link_close(link);

    link->silent = (complaint == ngx_http_mcp_silent);

    ngx_http_mcp_link_fail_calls(link);

    if (!planned || ngx_http_mcp_link_send_kept(link) != NGX_OK) {
        ngx_http_mcp_link_fail_calls(link);
    }

    ngx_http_mcp_buffer_consume(&link->kept,
                                ngx_http_mcp_buffer_len(&link->kept));

    ngx_add_timer(&link->retry, NGX_HTTP_MCP_RETRY);
}


u_char *
ngx_http_mcp_link_queue(ngx_http_mcp_link_t *link, struct wire_frame *frame)
{
    u_char      *end;
    ngx_event_t *wev;

    end = ngx_http_mcp_buffer_add(&link->out, frame);

    wev = link->connection->write;

    if (wev->ready && !wev->posted) {
        ngx_post_event(wev, &ngx_posted_events);
    }

    return end;
}


static void
ngx_http_mcp_link_write_handler(ngx_event_t *wev)
{
    ssize_t                n;
    ngx_connection_t      *c = wev->data;
    ngx_http_mcp_link_t   *link = c->data;
    ngx_http_mcp_buffer_t *out = &link->out;

    while (wev->ready && ngx_http_mcp_buffer_len(out)) {
        n = ngx_send(c, out->data + out->pos, ngx_http_mcp_buffer_len(out));

        if (n == NGX_ERROR) {
            /* a stopping engine's last answers may not have been read yet */
            if (link->handing_over) {
                return;
            }

            ngx_http_mcp_link_drop(link, ngx_http_mcp_hung_up);
            return;
        }

        if (n > 0) {
            ngx_http_mcp_buffer_consume(out, n);
        }
    }

    if (ngx_handle_write_event(wev, 0) != NGX_OK) {
        ngx_http_mcp_link_drop(link, NULL);
    }
}


static const char *
ngx_http_mcp_link_acknowledge(ngx_http_mcp_link_t *link)
{
    struct wire_frame frame = { .type = WIRE_ACK };

    frame.ack.epoch = link->lease.epoch;
    frame.ack.counter = link->lease.counter;
    frame.ack.clock_ms = ngx_http_mcp_clock();

    return ngx_http_mcp_link_queue(link, &frame) ? NULL
                                                 : ngx_http_mcp_no_memory;
}


static const char *
ngx_http_mcp_link_greeted(ngx_http_mcp_link_t *link, struct wire_frame *frame)
{
    if (frame->type != WIRE_HELLO) {
        return ngx_http_mcp_malformed;
    }

    if (frame->hello.version != WIRE_VERSION) {
        return "is of another version than this module: install matching "
               "versions, then restart both (a reload keeps the old module)";
    }

    if (link->complaint) {
        ngx_log_error(NGX_LOG_NOTICE, link->retry.log, 0,
                      "mcp: the engine at %V is back", &link->addr->name);
    }

    link->complaint = NULL;
    link->greeted = 1;
    link->silent = 0;

    return NULL;
}


static const char *
ngx_http_mcp_link_keep_part(ngx_http_mcp_link_t *link, struct wire_part *part)
{
    ngx_str_t *kept = &link->parts[part->slot];
    u_char    *data = realloc(kept->data, part->bytes.len + 1);

    if (data == NULL) {
        return ngx_http_mcp_no_memory;
    }

    ngx_memcpy(data, part->bytes.ptr, part->bytes.len);
    *kept = (ngx_str_t){ part->bytes.len, data };

    return NULL;
}


/* This and the readers below return why the link must be dropped, or NULL. */
static const char *
ngx_http_mcp_link_dispatch(ngx_http_mcp_link_t *link, struct wire_frame *frame)
{
    ngx_http_mcp_call_t *call;

    if (!link->greeted) {
        return ngx_http_mcp_link_greeted(link, frame);
    }

    switch (frame->type) {

    case WIRE_LEASE:
        ngx_http_mcp_cache_revoke(link->cache, &frame->lease);
        ngx_http_mcp_sites_take_lease(link, &frame->lease);
        ngx_http_mcp_send_views(link);

        link->lease.epoch = frame->lease.epoch;
        link->lease.counter = frame->lease.counter;
        link->lease.until = frame->lease.until_ms;
        link->refuses_documents = frame->lease.refuses_documents;

        return ngx_http_mcp_link_acknowledge(link);

    case WIRE_HAND_OVER:
        ngx_http_mcp_send_views(link);

        link->handing_over = 1;
        link->kept_since = ngx_current_msec;

        return ngx_http_mcp_link_queue(link, frame) ? NULL
                                                    : ngx_http_mcp_no_memory;

    case WIRE_PART:
        return ngx_http_mcp_link_keep_part(link, &frame->part);

    case WIRE_PRINCIPAL:
    case WIRE_RESPONSE:
    case WIRE_DATA:
    case WIRE_CHARGE:
        call = ngx_http_mcp_calls_find(&link->calls, frame->id);

        if (call) {
            call->handler(call, frame);
        }

        return NULL;

    default:
        return ngx_http_mcp_malformed;
    }
}


static const char *
ngx_http_mcp_link_parse(ngx_http_mcp_link_t *link)
{
    size_t                 size;
    const char            *complaint;
    enum wire_status       status;
    struct wire_frame      frame;
    ngx_http_mcp_buffer_t *in = &link->in;

    while (ngx_http_mcp_buffer_len(in)) {
        status = wire_decode(in->data + in->pos, ngx_http_mcp_buffer_len(in),
                             &frame, &size);

        if (status != WIRE_OK) {
            return status == WIRE_INCOMPLETE ? NULL : ngx_http_mcp_malformed;
        }

        complaint = ngx_http_mcp_link_dispatch(link, &frame);
        if (complaint) {
            return complaint;
        }

        ngx_http_mcp_buffer_consume(in, size);
    }

    return NULL;
}


static const char *
ngx_http_mcp_link_read(ngx_http_mcp_link_t *link)
{
    u_char           *p;
    ssize_t           n;
    const char       *complaint;
    ngx_connection_t *c = link->connection;

    do {
        p = ngx_http_mcp_buffer_reserve(&link->in, NGX_HTTP_MCP_MIN_READ);
        if (p == NULL) {
            return ngx_http_mcp_no_memory;
        }

        n = ngx_recv(c, p, link->in.size - link->in.last);

        if (n == NGX_AGAIN) {
            return c->read->timedout ? ngx_http_mcp_silent : NULL;
        }

        if (n <= 0) {
            return ngx_http_mcp_hung_up;
        }

        link->in.last += n;

        c->read->timedout = 0;
        ngx_add_timer(c->read, NGX_HTTP_MCP_SILENCE);

        complaint = ngx_http_mcp_link_parse(link);

    } while (complaint == NULL && c->read->ready);

    return complaint;
}


static ngx_int_t
ngx_http_mcp_link_drain(ngx_http_mcp_link_t *link)
{
    struct wire_frame frame = { .type = WIRE_DRAIN };

    link->connection->idle = 0;
    link->connection->close = 0;

    return ngx_http_mcp_link_queue(link, &frame) ? NGX_OK : NGX_ERROR;
}


static void
ngx_http_mcp_link_read_handler(ngx_event_t *rev)
{
    const char          *complaint;
    ngx_connection_t    *c = rev->data;
    ngx_http_mcp_link_t *link = c->data;

    /* a shutdown sets "close", and worker_shutdown_timeout "error" as well */

    if (c->close && (c->error || ngx_http_mcp_link_drain(link) != NGX_OK)) {
        ngx_http_mcp_link_drop(link, NULL);
        return;
    }

    if (rev->timedout) {
        /* look once more: it may be this worker that was stalled */
        rev->available = -1;
    }

    complaint = ngx_http_mcp_link_read(link);

    if (complaint || ngx_handle_read_event(rev, 0) != NGX_OK) {
        ngx_http_mcp_link_drop(link, complaint);
    }
}


static ngx_int_t
ngx_http_mcp_link_greet(ngx_http_mcp_link_t *link)
{
    struct wire_endpoint *endpoints = link->endpoints.elts;
    struct wire_frame frame = { .type = WIRE_HELLO, .hello = { WIRE_VERSION } };

    if (ngx_http_mcp_link_queue(link, &frame) == NULL) {
        return NGX_ERROR;
    }

    frame.type = WIRE_ENDPOINT;

    for (frame.id = 0; frame.id < link->endpoints.nelts; frame.id++) {
        frame.endpoint = endpoints[frame.id];

        if (ngx_http_mcp_link_queue(link, &frame) == NULL) {
            return NGX_ERROR;
        }
    }

    return ngx_http_mcp_link_acknowledge(link) ? NGX_ERROR : NGX_OK;
}


/*
 * Not ngx_event_connect_peer(), which would log every failed attempt.
 * A Unix socket connects at once or not at all.
 */
static ngx_connection_t *
ngx_http_mcp_link_connect(ngx_http_mcp_link_t *link)
{
    ngx_socket_t      s;
    ngx_connection_t *c = NULL;

    s = ngx_socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (s == -1 || connect(s, link->addr->sockaddr, link->addr->socklen) == -1)
    {
        ngx_http_mcp_link_complain(link, "cannot be reached", ngx_socket_errno);

    } else {
        c = ngx_get_connection(s, link->retry.log);
    }

    if (c == NULL && s != -1) {
        ngx_close_socket(s);
    }

    return c;
}


ngx_int_t
ngx_http_mcp_link_open(ngx_http_mcp_link_t *link)
{
    ngx_connection_t *c;

    if (link->connection) {
        return NGX_OK;
    }

    c = link->closing ? NULL : ngx_http_mcp_link_connect(link);
    if (c == NULL) {
        return NGX_ERROR;
    }

    link->connection = c;

    c->data = link;
    c->number = ngx_atomic_fetch_add(ngx_connection_counter, 1);
    c->log_error = NGX_ERROR_INFO;
    c->idle = 1; /* only to hear of a graceful shutdown */

    c->read->log = c->log;
    c->read->handler = ngx_http_mcp_link_read_handler;
    c->read->cancelable = 1;

    c->write->log = c->log;
    c->write->handler = ngx_http_mcp_link_write_handler;
    c->write->ready = 1;

    if (ngx_handle_read_event(c->read, 0) != NGX_OK
        || ngx_http_mcp_link_greet(link) != NGX_OK
        || (ngx_exiting && ngx_http_mcp_link_drain(link) != NGX_OK))
    {
        ngx_http_mcp_link_close(link);
        return NGX_ERROR;
    }

    ngx_add_timer(c->read, NGX_HTTP_MCP_SILENCE);

    return NGX_OK;
}


static void
ngx_http_mcp_link_retry_handler(ngx_event_t *ev)
{
    if (!ngx_exiting && ngx_http_mcp_link_open(ev->data) != NGX_OK) {
        ngx_add_timer(ev, NGX_HTTP_MCP_RETRY);
    }
}


void
ngx_http_mcp_link_start(ngx_http_mcp_link_t *link, ngx_log_t *log)
{
    ngx_rbtree_init(&link->lookups, &link->sentinel,
                    ngx_str_rbtree_insert_value);

    link->retry.data = link;
    link->retry.log = log;
    link->retry.handler = ngx_http_mcp_link_retry_handler;
    link->retry.cancelable = 1;

    ngx_add_timer(&link->retry, 0);
}
