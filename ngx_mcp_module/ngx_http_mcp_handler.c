/*
 * The way of a request through a location that the engine serves. The token is
 * checked here, in the content handler, and not in the access phase, which
 * "satisfy any" can overrule and subrequests skip.
 */

#include "ngx_http_mcp.h"


static ngx_int_t
ngx_http_mcp_call_engine(ngx_http_request_t *r, ngx_int_t rc)
{
    if (rc == NGX_OK) {
        rc = ngx_http_mcp_forward(
            ngx_http_get_module_ctx(r, ngx_http_mcp_module));
    }

    return rc == NGX_OK ? ngx_http_mcp_hold(r) : ngx_http_mcp_refuse(r, rc);
}


static void
ngx_http_mcp_body_handler(ngx_http_request_t *r)
{
    ngx_int_t           rc;
    ngx_http_mcp_ctx_t *ctx;

    ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);

    /* holding back a body must not keep a lost right alive */

    if (ctx->late_body && ctx->admitted) {
        rc = ngx_http_mcp_admit(ctx, ngx_http_mcp_call_engine);

    } else {
        rc = ngx_http_mcp_call_engine(r, NGX_OK);
    }

    ngx_http_finalize_request(r, rc);
}


static ngx_int_t
ngx_http_mcp_ask_for_body(ngx_http_request_t *r)
{
    ngx_int_t           rc;
    ngx_http_mcp_ctx_t *ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);

    rc = ngx_http_read_client_request_body(r, ngx_http_mcp_body_handler);

    if (rc >= NGX_HTTP_SPECIAL_RESPONSE) {
        return rc;
    }

    /* if the whole body was here, its handler has run by now */
    ctx->late_body = 1;

    return NGX_DONE;
}


static void
ngx_http_mcp_deferred_handler(ngx_http_request_t *r)
{
    r->read_event_handler = ngx_http_block_reading;

    ngx_http_finalize_request(r, r->connection->error
                                     ? NGX_HTTP_CLIENT_CLOSED_REQUEST
                                     : ngx_http_mcp_ask_for_body(r));
}


static ngx_int_t
ngx_http_mcp_take_body(ngx_http_request_t *r, ngx_int_t rc)
{
    if (rc != NGX_OK) {
        return ngx_http_mcp_refuse(r, rc);
    }

    return ngx_http_mcp_http2_defer(r, ngx_http_mcp_deferred_handler)
               ? ngx_http_mcp_hold(r)
               : ngx_http_mcp_ask_for_body(r);
}


static ngx_int_t
ngx_http_mcp_directory_checked(ngx_http_request_t *r, ngx_int_t rc)
{
    return rc == NGX_HTTP_UNAUTHORIZED ? ngx_http_mcp_refuse_directory(r)
                                       : ngx_http_mcp_take_body(r, rc);
}


static ngx_int_t
ngx_http_mcp_read_body(ngx_http_request_t *r, ngx_int_t rc)
{
    ngx_http_mcp_ctx_t *ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);

    if (rc != NGX_OK || !ngx_http_mcp_is_scim(r, ctx->location)
        || (r->headers_in.content_length_n <= 0 && !r->headers_in.chunked))
    {
        return ngx_http_mcp_take_body(r, rc);
    }

    rc = ngx_http_mcp_find_directory(ctx, ngx_http_mcp_directory_checked);

    return rc == NGX_AGAIN ? ngx_http_mcp_hold(r)
                           : ngx_http_mcp_directory_checked(r, rc);
}


/* The engine gives a session only to a client that can reach an upstream. */
static ngx_flag_t
ngx_http_mcp_opens_session_stream(ngx_http_request_t *r)
{
    ngx_uint_t       i = 0;
    ngx_list_part_t *part = &r->headers_in.headers.part;

    return r->method == NGX_HTTP_GET
           && ngx_http_mcp_find_header(&part, &i, STR("mcp-session-id"));
}


/* For an MCP endpoint or the API, once the path is known to be its own. */
static ngx_int_t
ngx_http_mcp_serve_resource(ngx_http_request_t *r, ngx_str_t url)
{
    ngx_int_t                rc;
    ngx_str_t                token = ngx_null_string;
    ngx_http_mcp_ctx_t      *ctx;
    ngx_http_mcp_loc_conf_t *mlcf;

    mlcf = ngx_http_get_module_loc_conf(r, ngx_http_mcp_module);

    rc = ngx_http_mcp_allow_origin(r);
    if (rc != NGX_OK) {
        return ngx_http_mcp_refuse(r, rc);
    }

    if (r->method == NGX_HTTP_OPTIONS) {
        return ngx_http_mcp_preflight(r, STR("POST, GET, DELETE"));
    }

    if (ngx_http_mcp_bearer(r, &token) != NGX_OK && !mlcf->anonymous) {
        return ngx_http_mcp_ask_for_token(r);
    }

    if (r->method != NGX_HTTP_POST
        && mlcf->location->role == NGX_HTTP_MCP_ENDPOINT
        && !ngx_http_mcp_opens_session_stream(r))
    {
        return ngx_http_mcp_refuse_method(r, STR("POST"));
    }

    ctx = ngx_http_mcp_create_ctx(r, ngx_http_mcp_location(r));
    if (ctx == NULL) {
        return NGX_ERROR;
    }

    ctx->url = url;
    ctx->token = token;

    return ngx_http_mcp_admit(ctx, ngx_http_mcp_read_body);
}


/* For what the engine serves to anyone. */
static ngx_int_t
ngx_http_mcp_serve_openly(ngx_http_request_t *r, ngx_http_mcp_payer_e payer)
{
    return ngx_http_mcp_create_ctx(r, ngx_http_mcp_location(r))
               ? ngx_http_mcp_read_body(r, ngx_http_mcp_limit(r, payer))
               : NGX_ERROR;
}


/* "rewrite ... break" and "try_files" can leave any URI in a location. */
static ngx_flag_t
ngx_http_mcp_below_prefix(ngx_http_request_t *r)
{
    struct str prefix = ngx_http_mcp_str(ngx_http_mcp_location(r)->path);

    return str_eq(str_head(ngx_http_mcp_str(r->uri), prefix.len), prefix);
}


ngx_int_t
ngx_http_mcp_endpoint_handler(ngx_http_request_t *r)
{
    ngx_int_t                rc = NGX_OK;
    ngx_http_mcp_location_t *loc = ngx_http_mcp_location(r);
    ngx_str_t                url = loc->url;

    if (r != r->main) {
        return NGX_HTTP_FORBIDDEN;
    }

    if (loc->regex) {
        rc = ngx_http_mcp_match_resource(r->pool, loc, r->uri, &url);

    } else if (!str_eq(ngx_http_mcp_str(r->uri), ngx_http_mcp_str(loc->path))) {
        rc = NGX_HTTP_NOT_FOUND;
    }

    return rc == NGX_OK ? ngx_http_mcp_serve_resource(r, url)
                        : ngx_http_mcp_refuse(r, rc);
}


ngx_int_t
ngx_http_mcp_api_handler(ngx_http_request_t *r)
{
    ngx_int_t                rc;
    ngx_http_mcp_location_t *loc = ngx_http_mcp_location(r);
    struct str path = str_skip(ngx_http_mcp_str(r->uri), loc->path.len);

    if (r != r->main) {
        return NGX_HTTP_FORBIDDEN;
    }

    if (!ngx_http_mcp_below_prefix(r) || (path.len && !str_starts(path, "/"))) {
        return ngx_http_mcp_refuse(r, NGX_HTTP_NOT_FOUND);
    }

    if (!str_is(path, "/" WIRE_OPENAPI_PATH)
        || !(r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD)))
    {
        return ngx_http_mcp_serve_resource(r, loc->url);
    }

    rc = ngx_http_mcp_allow_origin(r);

    return rc == NGX_OK ? ngx_http_mcp_serve_openly(r, NGX_HTTP_MCP_ANONYMOUS)
                        : ngx_http_mcp_refuse(r, rc);
}


ngx_int_t
ngx_http_mcp_page_handler(ngx_http_request_t *r)
{
    if (r != r->main) {
        return NGX_HTTP_FORBIDDEN;
    }

    if (r->headers_in.content_length_n
        > ngx_http_mcp_request_limit(r, ngx_http_mcp_location(r)))
    {
        return ngx_http_mcp_refuse(r, NGX_HTTP_REQUEST_ENTITY_TOO_LARGE);
    }

    return ngx_http_mcp_below_prefix(r)
               ? ngx_http_mcp_serve_openly(r, NGX_HTTP_MCP_VISITOR)
               : ngx_http_mcp_refuse(r, NGX_HTTP_NOT_FOUND);
}
