/*
 * Keeps the secrets that a URL can carry out of nginx's logs: the code of an
 * invitation, a reset link or a device, and a token that a client put there.
 */

#include "ngx_http_mcp.h"


static void
ngx_http_mcp_mask(ngx_str_t *url)
{
    struct str name, value, rest = ngx_http_mcp_str(*url);

    (void) str_cut(&rest, '?');
    rest = str_cut(&rest, ' ');

    while (rest.len) {
        value = str_cut(&rest, '&');
        name = str_cut(&value, '=');

        if (value.len
            && (str_ends(name, "code") || str_ends(name, "token")
                || str_ends(name, "secret")))
        {
            ngx_memset((u_char *) value.ptr, '*', value.len);
        }
    }
}


/* r->args lies within it, and is needed until now. The log comes next. */
static void
ngx_http_mcp_mask_uri(void *data)
{
    ngx_http_request_t *r = data;

    ngx_http_mcp_mask(&r->unparsed_uri);
}


/* In the rewrite phase, ahead of "deny" and "limit_req", which log too. */
ngx_int_t
ngx_http_mcp_mask_secrets(ngx_http_request_t *r)
{
    u_char             *line;
    ngx_http_cleanup_t *cln;

    if (r != r->main
        || (r->content_handler != ngx_http_mcp_endpoint_handler
            && r->content_handler != ngx_http_mcp_api_handler
            && r->content_handler != ngx_http_mcp_page_handler))
    {
        return NGX_DECLINED;
    }

    if (r->headers_in.referer) {
        ngx_http_mcp_mask(&r->headers_in.referer->value);
    }

    if (r->args.len == 0) {
        return NGX_DECLINED;
    }

    line = ngx_pstrdup(r->pool, &r->request_line);
    cln = ngx_http_cleanup_add(r, 0);

    if (line == NULL || cln == NULL) {
        return NGX_ERROR;
    }

    cln->handler = ngx_http_mcp_mask_uri;
    cln->data = r;

    r->request_line.data = line;
    ngx_http_mcp_mask(&r->request_line);

    return NGX_DECLINED;
}
