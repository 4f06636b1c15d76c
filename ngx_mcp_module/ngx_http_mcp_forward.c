/* Turns a request into a frame, and the engine's frames into its response. */

#include "ngx_http_mcp.h"


static ngx_flag_t
ngx_http_mcp_forwards_header(uint8_t surface, struct str name)
{
    if (str_is(name, "content-type") || str_is(name, "accept")
        || str_is(name, "traceparent"))
    {
        return 1;
    }

    if (wire_is_resource(surface)) {
        return str_starts(name, "mcp-") || str_is(name, "if-match");
    }

    return str_is(name, "cookie") || str_is(name, "origin")
           || str_is(name, "range") || str_is(name, "if-range")
           || str_is(name, "sec-fetch-site") || str_is(name, "authorization");
}


static ngx_int_t
ngx_http_mcp_pick_headers(ngx_http_mcp_ctx_t *ctx, struct wire_headers *headers)
{
    struct str       name;
    ngx_uint_t       i = 0;
    ngx_table_elt_t *h;
    ngx_list_part_t *part = &ctx->request->headers_in.headers.part;

    headers->count = 0;

    while ((h = ngx_http_mcp_next_header(&part, &i)) != NULL) {
        name = (struct str){ (char *) h->lowcase_key, h->key.len };

        if (!ngx_http_mcp_forwards_header(ctx->location->surface, name)) {
            continue;
        }

        if (headers->count == WIRE_MAX_HEADERS) {
            return NGX_HTTP_MCP_HEADERS_TOO_LARGE;
        }

        headers->items[headers->count++] =
            (struct wire_header){ name, ngx_http_mcp_str(h->value) };
    }

    return NGX_OK;
}


struct str
ngx_http_mcp_address(ngx_http_request_t *r)
{
    struct sockaddr *sa = r->connection->sockaddr;
    struct in_addr  *in = &((struct sockaddr_in *) sa)->sin_addr;
    struct in6_addr *in6 = &((struct sockaddr_in6 *) sa)->sin6_addr;

    switch (sa->sa_family) {

    case AF_INET:
        return (struct str){ (char *) in, sizeof(*in) };

    case AF_INET6:
        return str_skip((struct str){ (char *) in6, sizeof(*in6) },
                        IN6_IS_ADDR_V4MAPPED(in6) ? sizeof(*in6) - sizeof(*in)
                                                  : 0);

    default:
        return STR_NONE;
    }
}


static ngx_chain_t *
ngx_http_mcp_body(ngx_http_request_t *r)
{
    return r->request_body ? r->request_body->bufs : NULL;
}


/* Only a subscription outlasts the verdict on its token, and asks again. */
static struct str
ngx_http_mcp_token_to_keep(ngx_http_mcp_ctx_t  *ctx,
                           struct wire_headers *headers)
{
    ngx_uint_t i;

    for (i = 0; ctx->outside && i < headers->count; i++) {
        if (str_is(headers->items[i].value, "subscriptions/listen")
            && str_is(headers->items[i].name, "mcp-method"))
        {
            return ngx_http_mcp_str(ctx->token);
        }
    }

    return STR_NONE;
}


static ngx_int_t
ngx_http_mcp_describe(ngx_http_mcp_ctx_t *ctx, struct wire_request *request)
{
    ngx_int_t           rc;
    ngx_chain_t        *cl;
    ngx_http_request_t *r = ctx->request;
    ngx_flag_t          page = !wire_is_resource(ctx->location->surface);
    /* the API's prefix has no closing slash */
    size_t prefix =
        ctx->location->path.len + (ctx->location->role == NGX_HTTP_MCP_API);

    request->id = ctx->id;
    request->endpoint = ctx->location->id;
    request->authority = ctx->principal.authority;
    ngx_memcpy(request->token.digest, ctx->digest, WIRE_DIGEST_SIZE);
    request->audience = ctx->principal.resource;
    request->workspace = ngx_http_mcp_str(ctx->workspace);
    request->method = ngx_http_mcp_str(r->method_name);
    request->path = str_skip(ngx_http_mcp_str(r->uri), prefix);
    request->query = page ? ngx_http_mcp_str(r->args) : STR_NONE;
    request->address = page ? ngx_http_mcp_address(r) : STR_NONE;
    request->body = STR_NONE;

    for (cl = ngx_http_mcp_body(r); cl; cl = cl->next) {
        request->body.len += ngx_buf_size(cl->buf);
    }

    /* it may have been read in another location, under that one's limit */

    if ((off_t) request->body.len
        > ngx_http_mcp_request_limit(r, ctx->location)) {
        return NGX_HTTP_REQUEST_ENTITY_TOO_LARGE;
    }

    rc = ngx_http_mcp_pick_headers(ctx, &request->headers);
    request->outside_token = ngx_http_mcp_token_to_keep(ctx, &request->headers);

    return rc;
}


static ngx_int_t
ngx_http_mcp_copy_body(ngx_http_request_t *r, u_char *p)
{
    ssize_t      size;
    ngx_buf_t   *b;
    ngx_chain_t *cl;

    for (cl = ngx_http_mcp_body(r); cl; cl = cl->next) {
        b = cl->buf;
        size = ngx_buf_size(b);

        if (ngx_buf_in_memory(b)) {
            ngx_memcpy(p, b->pos, size);

        } else if (size && ngx_read_file(b->file, p, size, b->file_pos) != size)
        {
            return NGX_ERROR;
        }

        p += size;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_http_mcp_take_headers(ngx_http_request_t *r, struct wire_headers *headers)
{
    struct wire_header *h;

    for (h = headers->items; h < headers->items + headers->count; h++) {
        if (ngx_http_mcp_keep(r->pool, &h->value) != NGX_OK) {
            return NGX_ERROR;
        }

        if (str_is_nocase(h->name, "content-type")) {
            ngx_http_mcp_set_content_type(r, h->value);

        } else if (str_is_nocase(h->name, "content-length")) {
            r->headers_out.content_length_n =
                ngx_atoof((u_char *) h->value.ptr, h->value.len);

        } else if (ngx_http_mcp_keep(r->pool, &h->name) != NGX_OK
                   || ngx_http_mcp_add_header(r, h->name, h->value) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


/* Copies the body into the request's pool, whole. */
static ngx_int_t
ngx_http_mcp_keep_body(ngx_http_mcp_ctx_t *ctx, struct wire_response *response)
{
    size_t     len;
    u_char    *whole, *p;
    ngx_str_t *part;

    if (!response->has_part) {
        return ngx_http_mcp_keep(ctx->request->pool, &response->body);
    }

    part = &ctx->location->link->parts[response->slot];
    len = response->body.len + part->len + response->after_part.len;

    whole = part->len ? ngx_pnalloc(ctx->request->pool, len) : NULL;
    if (whole == NULL) {
        return NGX_ERROR;
    }

    p = ngx_cpymem(whole, response->body.ptr, response->body.len);
    p = ngx_cpymem(p, part->data, part->len);
    ngx_memcpy(p, response->after_part.ptr, response->after_part.len);

    response->body = (struct str){ (char *) whole, len };

    return NGX_OK;
}


static ngx_int_t
ngx_http_mcp_respond(ngx_http_mcp_ctx_t *ctx, struct wire_response *response)
{
    ngx_http_request_t *r = ctx->request;

    if (ngx_http_mcp_keep(r->pool, &response->rpc_method) != NGX_OK
        || ngx_http_mcp_keep(r->pool, &response->tool) != NGX_OK
        || ngx_http_mcp_take_headers(r, &response->headers) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ctx->rpc_method = response->rpc_method;
    ctx->tool = response->tool;

    if (response->more) {
        r->headers_out.status = response->status;
        return ngx_http_mcp_stream_start(ctx, response->body);
    }

    if (ngx_http_mcp_keep_body(ctx, response) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_mcp_send(r, response->status, response->body);
}


/* Returns NGX_DONE while more is to come. */
static ngx_int_t
ngx_http_mcp_take_frame(ngx_http_mcp_ctx_t *ctx, struct wire_frame *frame)
{
    ngx_http_mcp_link_t *link = ctx->location->link;

    if (frame && frame->type == WIRE_CHARGE) {
        ngx_http_mcp_limit_charge(ctx, frame->charge.calls);
        return NGX_DONE;
    }

    if (frame == NULL
        || frame->type != (ctx->stream ? WIRE_DATA : WIRE_RESPONSE)) {
        ngx_http_mcp_link_cancel(link, &ctx->call);

        /* a stream is cut, so that nobody takes it for a whole one */
        return ctx->stream ? NGX_ERROR
                           : ngx_http_mcp_refuse(ctx->request,
                                                 NGX_HTTP_SERVICE_UNAVAILABLE);
    }

    if (!(ctx->stream ? frame->data.more : frame->response.more)) {
        ngx_http_mcp_link_finish(link, &ctx->call);
    }

    return ctx->stream ? ngx_http_mcp_stream_send(ctx, frame->data.body,
                                                  frame->data.more)
                       : ngx_http_mcp_respond(ctx, &frame->response);
}


static void
ngx_http_mcp_frame_handler(ngx_http_mcp_call_t *call, struct wire_frame *frame)
{
    ngx_int_t           rc;
    ngx_http_mcp_ctx_t *ctx = call->data;
    ngx_http_request_t *r = ctx->request;
    ngx_connection_t   *c = r->connection;

    ngx_http_set_log_request(c->log, r);

    rc = ngx_http_mcp_take_frame(ctx, frame);

    if (rc != NGX_DONE) {
        ngx_http_mcp_link_cancel(ctx->location->link, call);
        ngx_http_finalize_request(r, rc);
    }

    ngx_http_run_posted_requests(c);
}


/*
 * Returns the status to refuse the request with, or NGX_OK: the caller holds
 * the request, and the answer finalizes it.
 */
ngx_int_t
ngx_http_mcp_forward(ngx_http_mcp_ctx_t *ctx)
{
    u_char              *end;
    ngx_int_t            rc;
    struct wire_frame    frame;
    ngx_http_mcp_link_t *link = ctx->location->link;

    frame.type = WIRE_REQUEST;
    frame.id = 0;

    rc = ngx_http_mcp_describe(ctx, &frame.request);
    if (rc != NGX_OK) {
        return rc;
    }

    ctx->call.handler = ngx_http_mcp_frame_handler;
    ctx->call.data = ctx;

    end = ngx_http_mcp_link_call(link, &ctx->call, &frame);
    if (end == NULL) {
        return NGX_HTTP_SERVICE_UNAVAILABLE;
    }

    if (ngx_http_mcp_copy_body(ctx->request, end - frame.request.body.len)
        != NGX_OK)
    {
        ngx_http_mcp_link_retract(link, &ctx->call, &frame);
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    ctx->request->read_event_handler = ngx_http_test_reading;

    return NGX_OK;
}
