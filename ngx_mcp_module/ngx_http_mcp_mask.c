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


/* The request's own texts are overwritten, so r->args becomes a copy. */
ngx_int_t
ngx_http_mcp_mask_secrets(ngx_http_request_t *r)
{
    if (r->headers_in.referer) {
        ngx_http_mcp_mask(&r->headers_in.referer->value);
    }

    if (r->args.len == 0) {
        return NGX_OK;
    }

    r->args.data = ngx_pstrdup(r->pool, &r->args);
    if (r->args.data == NULL) {
        return NGX_ERROR;
    }

    ngx_http_mcp_mask(&r->request_line);
    ngx_http_mcp_mask(&r->unparsed_uri);

    return NGX_OK;
}
