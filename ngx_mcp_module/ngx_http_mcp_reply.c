/* Sends whole responses, and words those that the module gives by itself. */

#include "ngx_http_mcp.h"


#define NGX_HTTP_MCP_ERROR(code, description)                                  \
    "{\"error\":\"" code "\",\"error_description\":\"" description "\"}"


static ngx_http_output_header_filter_pt ngx_http_next_header_filter;


ngx_int_t
ngx_http_mcp_add_header(ngx_http_request_t *r, struct str name,
                        struct str value)
{
    ngx_table_elt_t *h;

    h = ngx_list_push(&r->headers_out.headers);
    if (h == NULL) {
        return NGX_ERROR;
    }

    *h = (ngx_table_elt_t){
        .hash = 1,
        .key = ngx_http_mcp_ngx_str(name),
        .value = ngx_http_mcp_ngx_str(value),
    };

    return NGX_OK;
}


void
ngx_http_mcp_set_content_type(ngx_http_request_t *r, struct str type)
{
    const char *parameters = memchr(type.ptr, ';', type.len);

    r->headers_out.content_type = ngx_http_mcp_ngx_str(type);
    r->headers_out.content_type_len =
        parameters ? (size_t) (parameters - type.ptr) : type.len;
    r->headers_out.content_type_lowcase = NULL;
}


/* Follows the header, given what sending that returned. */
static ngx_int_t
ngx_http_mcp_send_body(ngx_http_request_t *r, ngx_int_t rc, struct str body)
{
    ngx_chain_t out = { 0 };

    if (rc == NGX_ERROR || rc > NGX_OK || r->header_only) {
        return rc;
    }

    out.buf = ngx_calloc_buf(r->pool);
    if (out.buf == NULL) {
        return NGX_ERROR;
    }

    out.buf->pos = (u_char *) body.ptr;
    out.buf->last = out.buf->pos + body.len;
    out.buf->memory = 1;
    out.buf->last_buf = 1;
    out.buf->last_in_chain = 1;

    return ngx_http_output_filter(r, &out);
}


/* The body must last as long as the request. */
ngx_int_t
ngx_http_mcp_send(ngx_http_request_t *r, ngx_uint_t status, struct str body)
{
    r->headers_out.status = status;
    r->headers_out.content_length_n = (off_t) body.len;

    /* If-Match must not turn the answer to a call that was made into a 412 */
    r->disable_not_modified = 1;

    if (body.len == 0) {
        r->header_only = 1;
    }

    return ngx_http_mcp_send_body(r, ngx_http_send_header(r), body);
}


/* Answers without reading the request's body. */
ngx_int_t
ngx_http_mcp_reply(ngx_http_request_t *r, ngx_uint_t status, struct str json)
{
    /* no "100 Continue" */
    r->expect_tested = 1;

    if (ngx_http_discard_request_body(r) != NGX_OK) {
        r->keepalive = 0;
    }

    if (json.len) {
        ngx_http_mcp_set_content_type(r, STR("application/json"));
    }

    return ngx_http_mcp_send(r, status, json);
}


ngx_int_t
ngx_http_mcp_challenge(ngx_http_request_t *r, ngx_flag_t presented)
{
    ngx_http_mcp_location_t *loc = ngx_http_mcp_location(r);

    if (ngx_http_mcp_add_header(
            r, STR("WWW-Authenticate"),
            ngx_http_mcp_str(presented ? loc->bad_token : loc->no_token))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_http_mcp_reply(r, NGX_HTTP_UNAUTHORIZED,
                              presented ? STR("{\"error\":\"invalid_token\"}")
                                        : STR_NONE);
}


ngx_int_t
ngx_http_mcp_refuse_method(ngx_http_request_t *r, struct str allowed)
{
    if (ngx_http_mcp_add_header(r, STR("Allow"), allowed) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_mcp_reply(
        r, NGX_HTTP_NOT_ALLOWED,
        STR(NGX_HTTP_MCP_ERROR("method_not_allowed", "See the Allow header.")));
}


/* Any other status, or NGX_ERROR, is left for nginx to deal with. */
ngx_int_t
ngx_http_mcp_refuse(ngx_http_request_t *r, ngx_int_t status)
{
    struct str json;

    switch (status) {

    case NGX_HTTP_UNAUTHORIZED:
        return ngx_http_mcp_challenge(r, 1);

    case NGX_HTTP_FORBIDDEN:
        json = STR("{\"jsonrpc\":\"2.0\",\"error\":{\"code\":-32600,"
                   "\"message\":\"This Origin is not allowed.\"}}");
        break;

    case NGX_HTTP_MCP_PAUSED:
        status = NGX_HTTP_FORBIDDEN;
        json = STR(NGX_HTTP_MCP_ERROR(
            "connection_paused",
            "An administrator has paused this connection. Keep the token: it "
            "works again when the pause ends."));
        break;

    case NGX_HTTP_NOT_FOUND:
        json = STR(NGX_HTTP_MCP_ERROR("not_found", "Nothing is served here."));
        break;

    case NGX_HTTP_MCP_HEADERS_TOO_LARGE:
        json = STR(NGX_HTTP_MCP_ERROR(
            "too_many_headers",
            "The limit is " ngx_value(WIRE_MAX_HEADERS) " protocol headers."));
        break;

    case NGX_HTTP_SERVICE_UNAVAILABLE:
        if (ngx_http_mcp_add_header(r, STR("Retry-After"), STR("1")) != NGX_OK)
        {
            return NGX_ERROR;
        }

        json = STR(NGX_HTTP_MCP_ERROR("temporarily_unavailable",
                                      "Try again shortly."));
        break;

    default:
        return status;
    }

    return ngx_http_mcp_reply(r, status, json);
}


/*
 * nginx enforces the body limit, before our handler runs or while it reads.
 * This puts JSON that names the limit in the place of nginx's HTML page.
 */
static ngx_int_t
ngx_http_mcp_header_filter(ngx_http_request_t *r)
{
    ngx_int_t                rc;
    ngx_str_t                json;
    ngx_http_mcp_location_t *loc;

    if (r->err_status != NGX_HTTP_REQUEST_ENTITY_TOO_LARGE || r != r->main) {
        return ngx_http_next_header_filter(r);
    }

    loc = ngx_http_mcp_location(r);

    if (loc == NULL) {
        return ngx_http_next_header_filter(r);
    }

    if (loc->role == NGX_HTTP_MCP_ENDPOINT
        && ngx_http_get_module_ctx(r, ngx_http_mcp_module) == NULL
        && ngx_http_mcp_allow_origin(r) == NGX_ERROR)
    {
        return NGX_ERROR;
    }

    if (ngx_http_mcp_format(
            r->pool, &json,
            NGX_HTTP_MCP_ERROR("request_too_large",
                               "The limit for a request body is %O bytes."),
            loc->body_limit)
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_http_mcp_set_content_type(r, STR("application/json"));
    r->headers_out.content_length_n = (off_t) json.len;

    rc = ngx_http_mcp_send_body(r, ngx_http_next_header_filter(r),
                                ngx_http_mcp_str(json));

    /* tells our caller to send no page */
    r->header_only = 1;

    return rc;
}


void
ngx_http_mcp_init_filter(void)
{
    ngx_http_next_header_filter = ngx_http_top_header_filter;
    ngx_http_top_header_filter = ngx_http_mcp_header_filter;
}
