/* Sends whole responses, and words those that the module gives by itself. */

#include "ngx_http_mcp.h"


#define NGX_HTTP_MCP_ERROR(code, description)                                  \
    "{\"error\":\"" code "\",\"error_description\":\"" description "\"}"


static const struct {
    ngx_int_t   code;
    const char *json;
} ngx_http_mcp_refusals[] = {
    { NGX_HTTP_BAD_REQUEST,
      NGX_HTTP_MCP_ERROR("invalid_path",
                         "The path must have no '..' segment.") },
    { NGX_HTTP_FORBIDDEN, "{\"jsonrpc\":\"2.0\",\"error\":{\"code\":-32600,"
                          "\"message\":\"This Origin is not allowed.\"}}" },
    { NGX_HTTP_NOT_FOUND,
      NGX_HTTP_MCP_ERROR("not_found", "Nothing is served here.") },
    { NGX_HTTP_TOO_MANY_REQUESTS,
      NGX_HTTP_MCP_ERROR(
          "rate_limited",
          "Too many requests. Wait for the seconds in Retry-After.") },
    { NGX_HTTP_MCP_HEADERS_TOO_LARGE,
      NGX_HTTP_MCP_ERROR(
          "too_many_headers",
          "The limit is " ngx_value(WIRE_MAX_HEADERS) " protocol headers.") },
    { NGX_HTTP_SERVICE_UNAVAILABLE,
      NGX_HTTP_MCP_ERROR("temporarily_unavailable", "Try again shortly.") },
    { NGX_HTTP_MCP_PAUSED,
      NGX_HTTP_MCP_ERROR("connection_paused",
                         "This connection is paused. Keep "
                         "the token: it works again when the pause ends.") },
    { NGX_HTTP_MCP_OUTSIDER,
      NGX_HTTP_MCP_ERROR("forbidden", "This needs a member of the workspace, "
                                      "who has given this app access to it.") },
    { NGX_HTTP_MCP_LOW_ROLE,
      NGX_HTTP_MCP_ERROR("forbidden",
                         "This needs a higher role in the workspace.") },
    { NGX_HTTP_MCP_AUDIT_MODE,
      NGX_HTTP_MCP_ERROR("audit_mode",
                         "Audit mode is on, so nothing can be changed.") },
};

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
        .hash = NGX_HTTP_MCP_OWN_HEADER,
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
    ngx_int_t    rc;
    ngx_event_t *corked;

    r->headers_out.status = status;
    r->headers_out.content_length_n = (off_t) body.len;

    /* If-Match must not turn the answer to a call that was made into a 412 */
    r->disable_not_modified = 1;

    if (body.len == 0) {
        r->header_only = 1;
    }

    corked = ngx_http_mcp_http2_cork(r);
    rc = ngx_http_mcp_send_body(r, ngx_http_send_header(r), body);
    ngx_http_mcp_http2_uncork(corked);

    return rc;
}


/* Answers without reading the request's body. */
ngx_int_t
ngx_http_mcp_reply_as(ngx_http_request_t *r, ngx_uint_t status, struct str type,
                      struct str body)
{
    /* no "100 Continue" */
    r->expect_tested = 1;

    if (ngx_http_discard_request_body(r) != NGX_OK) {
        r->keepalive = 0;
    }

    if (body.len) {
        ngx_http_mcp_set_content_type(r, type);
    }

    return ngx_http_mcp_send(r, status, body);
}


ngx_int_t
ngx_http_mcp_reply(ngx_http_request_t *r, ngx_uint_t status, struct str json)
{
    return ngx_http_mcp_reply_as(r, status, STR("application/json"), json);
}


static ngx_int_t
ngx_http_mcp_challenge(ngx_http_request_t *r, ngx_flag_t presented)
{
    ngx_str_t           json = ngx_string("{\"error\":\"invalid_token\"}");
    ngx_http_mcp_ctx_t *ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);
    ngx_http_mcp_location_t matched, *loc = ngx_http_mcp_location(r);

    if (loc->regex) {
        matched = *loc;
        matched.path = r->uri;
        loc = &matched;

        if (ngx_http_mcp_write_challenges(
                r->pool, ngx_http_get_module_srv_conf(r, ngx_http_mcp_module),
                loc)
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    if (ngx_http_mcp_add_header(
            r, STR("WWW-Authenticate"),
            ngx_http_mcp_str(presented ? loc->bad_token : loc->no_token))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (ctx && ctx->barred.len
        && ngx_http_mcp_format(r->pool, &json,
                               NGX_HTTP_MCP_ERROR("invalid_token", "%*s"),
                               ctx->barred.len, ctx->barred.ptr)
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_http_mcp_reply(r, NGX_HTTP_UNAUTHORIZED,
                              presented ? ngx_http_mcp_str(json) : STR_NONE);
}


static ngx_int_t
ngx_http_mcp_ask_for_scope(ngx_http_request_t *r, ngx_str_t scope)
{
    ngx_str_t challenge;

    if (ngx_http_mcp_format(r->pool, &challenge,
                            "Bearer error=\"insufficient_scope\", "
                            "resource_metadata=\"%V\", scope=\"%V\"",
                            &ngx_http_mcp_location(r)->metadata, &scope)
            != NGX_OK
        || ngx_http_mcp_add_header(r, STR("WWW-Authenticate"),
                                   ngx_http_mcp_str(challenge))
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_http_mcp_reply(
        r, NGX_HTTP_FORBIDDEN,
        STR(NGX_HTTP_MCP_ERROR(
            "insufficient_scope",
            "WWW-Authenticate names the scope that this needs.")));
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
ngx_http_mcp_refuse(ngx_http_request_t *r, ngx_int_t code)
{
    ngx_str_t  write = ngx_string("mcp:write");
    ngx_uint_t i;

    switch (code) {

    case NGX_HTTP_UNAUTHORIZED:
    case NGX_HTTP_MCP_NO_TOKEN:
        return ngx_http_mcp_challenge(r, code == NGX_HTTP_UNAUTHORIZED);

    case NGX_HTTP_MCP_NO_SCOPE:
        return ngx_http_mcp_ask_for_scope(r, ngx_http_mcp_location(r)->scope);

    case NGX_HTTP_MCP_NO_WRITE_SCOPE:
        return ngx_http_mcp_spell_scopes(r->pool, ngx_http_mcp_location(r),
                                         &write)
                       == NGX_OK
                   ? ngx_http_mcp_ask_for_scope(r, write)
                   : NGX_ERROR;

    case NGX_HTTP_SERVICE_UNAVAILABLE:
        if (ngx_http_mcp_add_header(r, STR("Retry-After"), STR("1")) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    for (i = 0; i < COUNT_OF(ngx_http_mcp_refusals); i++) {
        if (ngx_http_mcp_refusals[i].code == code) {
            return ngx_http_mcp_reply(
                r, code > NGX_HTTP_MCP_NO_TOKEN ? NGX_HTTP_FORBIDDEN : code,
                str_from(ngx_http_mcp_refusals[i].json));
        }
    }

    return code;
}


/*
 * nginx enforces the body limit, before our handler runs or while it reads.
 * This puts JSON that names the limit in the place of nginx's HTML page.
 */
static ngx_int_t
ngx_http_mcp_name_body_limit(ngx_http_request_t *r)
{
    ngx_int_t                rc;
    ngx_str_t                json;
    ngx_http_mcp_location_t *loc;

    loc = ngx_http_mcp_location(r);

    if (loc->role != NGX_HTTP_MCP_DISCOVERY && wire_is_resource(loc->surface)
        && ngx_http_get_module_ctx(r, ngx_http_mcp_module) == NULL
        && ngx_http_mcp_allow_origin(r) == NGX_ERROR)
    {
        return NGX_ERROR;
    }

    if (ngx_http_mcp_format(
            r->pool, &json,
            NGX_HTTP_MCP_ERROR("request_too_large",
                               "The limit for a request body is %O bytes."),
            ngx_http_mcp_request_limit(r, loc))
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


/* The "config" script places it after the filter that runs "add_header". */
static ngx_int_t
ngx_http_mcp_header_filter(ngx_http_request_t *r)
{
    ngx_http_mcp_location_t *loc = ngx_http_mcp_location(r);

    if (r == r->main && ngx_http_mcp_is_for_one_reader(r)
        && ngx_http_mcp_keep_from_caches(r) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (loc == NULL || r != r->main) {
        return ngx_http_next_header_filter(r);
    }

    if (loc->link && loc->role != NGX_HTTP_MCP_METRICS) {
        ngx_http_mcp_count_response(loc, r->headers_out.status);
    }

    if (loc->role == NGX_HTTP_MCP_GUARD) {
        return ngx_http_next_header_filter(r);
    }

    ngx_http_mcp_drop_site_headers(r);

    return r->err_status == NGX_HTTP_REQUEST_ENTITY_TOO_LARGE
               ? ngx_http_mcp_name_body_limit(r)
               : ngx_http_next_header_filter(r);
}


void
ngx_http_mcp_init_filter(void)
{
    ngx_http_next_header_filter = ngx_http_top_header_filter;
    ngx_http_top_header_filter = ngx_http_mcp_header_filter;
}
