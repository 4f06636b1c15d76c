/*
 * Left alone, nginx writes three times for a small call over HTTP/2: a window
 * update, the header and the body. Each write costs as much as the engine's
 * part of the call, so these make it one.
 */

#include "ngx_http_mcp.h"


#if (NGX_HTTP_V2)

/*
 * A request runs as soon as its header is parsed, with its body usually next in
 * the buffer. Asking for the body after that needs no window update.
 */
ngx_flag_t
ngx_http_mcp_http2_defer(ngx_http_request_t *r, ngx_http_event_handler_pt next)
{
    if (r->stream == NULL || r->stream->in_closed) {
        return 0;
    }

    r->read_event_handler = next;
    ngx_post_event(r->connection->read, &ngx_posted_events);

    return 1;
}


/* Frames now queue as they do for a full socket. */
ngx_event_t *
ngx_http_mcp_http2_cork(ngx_http_request_t *r)
{
    ngx_event_t *wev =
        r->stream ? r->stream->connection->connection->write : NULL;

    if (wev == NULL || !wev->ready) {
        return NULL;
    }

    wev->ready = 0;

    return wev;
}

#else

ngx_flag_t
ngx_http_mcp_http2_defer(ngx_http_request_t *r, ngx_http_event_handler_pt next)
{
    return 0;
}


ngx_event_t *
ngx_http_mcp_http2_cork(ngx_http_request_t *r)
{
    return NULL;
}

#endif


/* The frames leave later in this turn, with those of other streams. */
void
ngx_http_mcp_http2_uncork(ngx_event_t *corked)
{
    if (corked) {
        corked->ready = 1;
        ngx_post_event(corked, &ngx_posted_events);
    }
}
