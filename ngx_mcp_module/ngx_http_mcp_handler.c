/*
 * The way of a request through a location that the engine serves. The token is
 * checked here, in the content handler, and not in the access phase, which
 * "satisfy any" can overrule and subrequests skip.
 */

#include "ngx_http_mcp.h"


static void
ngx_http_mcp_cleanup(void *data)
{
    ngx_http_mcp_ctx_t *ctx = data;

    if (ctx->resume) {
        ngx_queue_remove(&ctx->waiting);
        ctx->resume = NULL;
    }

    ngx_http_mcp_link_cancel(ctx->location->link, &ctx->call);
}


static ngx_http_mcp_ctx_t *
ngx_http_mcp_create_ctx(ngx_http_request_t *r)
{
    ngx_http_cleanup_t *cln;
    ngx_http_mcp_ctx_t *ctx;

    ctx = ngx_pcalloc(r->pool, sizeof(ngx_http_mcp_ctx_t));
    cln = ngx_http_cleanup_add(r, 0);

    if (ctx == NULL || cln == NULL) {
        return NULL;
    }

    ctx->request = r;
    ctx->location = ngx_http_mcp_location(r);

    cln->handler = ngx_http_mcp_cleanup;
    cln->data = ctx;

    ngx_http_set_ctx(r, ctx, ngx_http_mcp_module);

    return ctx;
}


/* Holds the request while it waits for the engine. */
static ngx_int_t
ngx_http_mcp_hold(ngx_http_request_t *r)
{
    r->main->count++;

    return NGX_DONE;
}


static ngx_int_t
ngx_http_mcp_check_token(ngx_http_mcp_ctx_t *ctx, ngx_str_t *token,
                         ngx_http_mcp_resume_pt next)
{
    ngx_int_t rc;

    rc = ngx_http_mcp_authenticate(ctx, token, next);

    return rc == NGX_AGAIN ? ngx_http_mcp_hold(ctx->request)
                           : next(ctx->request, rc);
}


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
    ngx_str_t           token;
    ngx_http_mcp_ctx_t *ctx;

    ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);

    /* holding back a body must not keep a revoked token alive */

    if (ctx->late_body && ctx->location->role == NGX_HTTP_MCP_ENDPOINT
        && ngx_http_mcp_bearer(r, &token) == NGX_OK)
    {
        rc = ngx_http_mcp_check_token(ctx, &token, ngx_http_mcp_call_engine);

    } else {
        rc = ngx_http_mcp_call_engine(r, NGX_OK);
    }

    ngx_http_finalize_request(r, rc);
}


static ngx_int_t
ngx_http_mcp_read_body(ngx_http_request_t *r, ngx_int_t rc)
{
    ngx_http_mcp_ctx_t *ctx;

    if (rc != NGX_OK) {
        return ngx_http_mcp_refuse(r, rc);
    }

    ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);

    rc = ngx_http_read_client_request_body(r, ngx_http_mcp_body_handler);

    if (rc >= NGX_HTTP_SPECIAL_RESPONSE) {
        return rc;
    }

    /* if the whole body was here, its handler has run by now */
    ctx->late_body = 1;

    return NGX_DONE;
}


ngx_int_t
ngx_http_mcp_endpoint_handler(ngx_http_request_t *r)
{
    ngx_int_t           rc;
    ngx_str_t           token;
    ngx_http_mcp_ctx_t *ctx;

    if (r != r->main) {
        return NGX_HTTP_FORBIDDEN;
    }

    if (!str_eq(ngx_http_mcp_str(r->uri),
                ngx_http_mcp_str(ngx_http_mcp_location(r)->path)))
    {
        return ngx_http_mcp_refuse(r, NGX_HTTP_NOT_FOUND);
    }

    rc = ngx_http_mcp_allow_origin(r);
    if (rc != NGX_OK) {
        return ngx_http_mcp_refuse(r, rc);
    }

    if (r->method == NGX_HTTP_OPTIONS) {
        return ngx_http_mcp_preflight(r, STR("POST, GET, DELETE"));
    }

    if (ngx_http_mcp_bearer(r, &token) != NGX_OK) {
        return ngx_http_mcp_challenge(r, 0);
    }

    if (r->method != NGX_HTTP_POST) {
        return ngx_http_mcp_refuse_method(r, STR("POST"));
    }

    ctx = ngx_http_mcp_create_ctx(r);
    if (ctx == NULL) {
        return NGX_ERROR;
    }

    return ngx_http_mcp_check_token(ctx, &token, ngx_http_mcp_read_body);
}


ngx_int_t
ngx_http_mcp_page_handler(ngx_http_request_t *r)
{
    struct str prefix = ngx_http_mcp_str(ngx_http_mcp_location(r)->path);

    if (r != r->main) {
        return NGX_HTTP_FORBIDDEN;
    }

    /* "rewrite ... break" can leave any URI here */

    if (!str_eq(str_head(ngx_http_mcp_str(r->uri), prefix.len), prefix)) {
        return ngx_http_mcp_refuse(r, NGX_HTTP_NOT_FOUND);
    }

    if (ngx_http_mcp_create_ctx(r) == NULL) {
        return NGX_ERROR;
    }

    return ngx_http_mcp_read_body(r, NGX_OK);
}
