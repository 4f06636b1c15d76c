/*
 * Sends a streamed answer piece by piece. The link never waits for a client:
 * one that falls too far behind is cut off. The engine hears of each piece that
 * has gone out, so it can send a long answer at the client's pace.
 */

#include "ngx_http_mcp.h"


#define NGX_HTTP_MCP_MAX_BACKLOG ((size_t) 16 * 1024 * 1024)

/* Added to each piece's size, since nginx walks all unsent ones on a write. */
#define NGX_HTTP_MCP_PIECE_COST 4096


/* A stream can last for days, so its data is not allocated from the pool. */
struct ngx_http_mcp_stream_s {
    ngx_chain_t  *busy;
    ngx_chain_t **last_busy;
    ngx_chain_t  *free;
    size_t        backlog;
};


static void
ngx_http_mcp_stream_release(ngx_http_mcp_stream_t *stream)
{
    ngx_chain_t *cl = stream->busy;

    stream->backlog -= cl->buf->end - cl->buf->start + NGX_HTTP_MCP_PIECE_COST;
    ngx_free(cl->buf->start);

    stream->busy = cl->next;
    cl->next = stream->free;
    stream->free = cl;

    if (stream->busy == NULL) {
        stream->last_busy = &stream->busy;
    }
}


static void
ngx_http_mcp_stream_cleanup(void *data)
{
    ngx_http_mcp_stream_t *stream = data;

    while (stream->busy) {
        ngx_http_mcp_stream_release(stream);
    }
}


static ngx_int_t
ngx_http_mcp_stream_append(ngx_http_mcp_ctx_t *ctx, struct str data)
{
    u_char                *p;
    ngx_chain_t           *cl, out;
    ngx_http_request_t    *r = ctx->request;
    ngx_http_mcp_stream_t *stream = ctx->stream;

    if (stream->backlog > NGX_HTTP_MCP_MAX_BACKLOG) {
        ngx_log_error(NGX_LOG_INFO, r->connection->log, 0,
                      "mcp: client reads its stream too slowly");
        return NGX_ERROR;
    }

    cl = ngx_chain_get_free_buf(r->pool, &stream->free);
    p = cl ? ngx_alloc(data.len, r->connection->log) : NULL;

    if (p == NULL) {
        return NGX_ERROR;
    }

    ngx_memcpy(p, data.ptr, data.len);

    *cl->buf = (ngx_buf_t){
        .start = p,
        .pos = p,
        .last = p + data.len,
        .end = p + data.len,
        .temporary = 1,
        .flush = 1,
    };

    *stream->last_busy = cl;
    stream->last_busy = &cl->next;
    stream->backlog += data.len + NGX_HTTP_MCP_PIECE_COST;

    out = (ngx_chain_t){ .buf = cl->buf };

    return ngx_http_output_filter(r, &out);
}


static ngx_int_t
ngx_http_mcp_stream_report(ngx_http_mcp_ctx_t *ctx)
{
    struct wire_frame frame = { .type = WIRE_TAKEN, .id = ctx->call.id };

    if (ctx->call.id == 0 || ctx->location->link->connection == NULL) {
        return NGX_OK;
    }

    return ngx_http_mcp_link_queue(ctx->location->link, &frame) ? NGX_OK
                                                                : NGX_ERROR;
}


/* Frees what has been sent, and waits for the client to take the rest. */
static ngx_int_t
ngx_http_mcp_stream_update(ngx_http_mcp_ctx_t *ctx)
{
    ngx_http_request_t       *r = ctx->request;
    ngx_event_t              *wev = r->connection->write;
    ngx_http_mcp_stream_t    *stream = ctx->stream;
    ngx_http_core_loc_conf_t *clcf;

    while (stream->busy && ngx_buf_size(stream->busy->buf) == 0) {
        ngx_http_mcp_stream_release(stream);

        if (ngx_http_mcp_stream_report(ctx) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    if (ngx_handle_write_event(wev, clcf->send_lowat) != NGX_OK) {
        return NGX_ERROR;
    }

    /* more data is no reason to give a stalled client more time */

    if (wev->active && !wev->ready && !wev->timer_set) {
        ngx_add_timer(wev, clcf->send_timeout);
    }

    return NGX_OK;
}


static void
ngx_http_mcp_stream_write_handler(ngx_http_request_t *r)
{
    ngx_connection_t   *c = r->connection;
    ngx_http_mcp_ctx_t *ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);

    if (c->write->timedout) {
        ngx_log_error(NGX_LOG_INFO, c->log, NGX_ETIMEDOUT, "client timed out");
        c->timedout = 1;
        ngx_http_finalize_request(r, NGX_HTTP_REQUEST_TIME_OUT);
        return;
    }

    /* while a write is delayed, the timer is limit_rate's */

    if (c->write->timer_set && !c->write->delayed) {
        ngx_del_timer(c->write);
    }

    if (ngx_http_output_filter(r, NULL) == NGX_ERROR
        || ngx_http_mcp_stream_update(ctx) != NGX_OK)
    {
        ngx_http_finalize_request(r, NGX_ERROR);
    }
}


/* Returns NGX_DONE while more is to come, else what to finalize with. */
ngx_int_t
ngx_http_mcp_stream_send(ngx_http_mcp_ctx_t *ctx, struct str data,
                         ngx_flag_t more)
{
    if (data.len && ngx_http_mcp_stream_append(ctx, data) == NGX_ERROR) {
        return NGX_ERROR;
    }

    if (!more) {
        return ngx_http_send_special(ctx->request, NGX_HTTP_LAST);
    }

    return ngx_http_mcp_stream_update(ctx) == NGX_OK ? NGX_DONE : NGX_ERROR;
}


ngx_int_t
ngx_http_mcp_stream_start(ngx_http_mcp_ctx_t *ctx, struct str first)
{
    ngx_int_t           rc;
    ngx_pool_cleanup_t *cln;
    ngx_http_request_t *r = ctx->request;

    cln = ngx_pool_cleanup_add(r->pool, sizeof(ngx_http_mcp_stream_t));
    if (cln == NULL) {
        return NGX_ERROR;
    }

    ctx->stream = cln->data;
    *ctx->stream = (ngx_http_mcp_stream_t){ .last_busy = &ctx->stream->busy };
    cln->handler = ngx_http_mcp_stream_cleanup;

    r->disable_not_modified = 1;
    r->write_event_handler = ngx_http_mcp_stream_write_handler;

    rc = ngx_http_send_header(r);

    if (rc == NGX_ERROR || rc > NGX_OK || r->header_only) {
        return rc;
    }

    if (ngx_tcp_nodelay(r->connection) != NGX_OK
        || (first.len == 0
            && ngx_http_send_special(r, NGX_HTTP_FLUSH) == NGX_ERROR))
    {
        return NGX_ERROR;
    }

    return ngx_http_mcp_stream_send(ctx, first, 1);
}
