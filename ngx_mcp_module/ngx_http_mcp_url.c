/* Reads and writes URLs, each in the one spelling that clients compare. */

#include "ngx_http_mcp.h"


#define NGX_HTTP_MCP_ALNUM "abcdefghijklmnopqrstuvwxyz0123456789"
#define NGX_HTTP_MCP_PATH_CHARS                                                \
    NGX_HTTP_MCP_ALNUM "ABCDEFGHIJKLMNOPQRSTUVWXYZ-._~%/:@+,="


typedef struct {
    struct str scheme;
    struct str host;
    ngx_int_t  port; /* 0 for the scheme's own */
} ngx_http_mcp_origin_t;


ngx_int_t
ngx_http_mcp_format(ngx_pool_t *pool, ngx_str_t *out, const char *fmt, ...)
{
    size_t  size;
    u_char *end;
    va_list args;

    /* nginx's printf cannot measure */

    for (size = 256; /* void */; size *= 2) {
        out->data = ngx_pnalloc(pool, size);
        if (out->data == NULL) {
            return NGX_ERROR;
        }

        va_start(args, fmt);
        end = ngx_vslprintf(out->data, out->data + size, fmt, args);
        va_end(args);

        out->len = end - out->data;

        if (out->len < size) {
            return NGX_OK;
        }
    }
}


ngx_int_t
ngx_http_mcp_join_url(ngx_pool_t *pool, ngx_str_t *url, ngx_str_t *origin,
                      ngx_str_t *path)
{
    u_char *p;

    url->len =
        origin->len + path->len
        + 2 * ngx_escape_uri(NULL, path->data, path->len, NGX_ESCAPE_URI);

    url->data = ngx_pnalloc(pool, url->len);
    if (url->data == NULL) {
        return NGX_ERROR;
    }

    p = ngx_cpymem(url->data, origin->data, origin->len);
    ngx_escape_uri(p, path->data, path->len, NGX_ESCAPE_URI);

    return NGX_OK;
}


/* Returns what is wrong with the text, or NULL. */
static const char *
ngx_http_mcp_split_origin(const char *p, ngx_http_mcp_origin_t *o)
{
    size_t len;

    o->scheme = (struct str){ p, strspn(p, NGX_HTTP_MCP_ALNUM "+-.") };
    p += o->scheme.len;

    if (o->scheme.len == 0 || ngx_strncmp(p, "://", 3) != 0) {
        return "it must begin with a scheme";
    }

    p += 3;

    if (*p == '[') {
        len = 1 + strspn(p + 1, "0123456789abcdef:.");
        len = (len > 2 && p[len] == ']') ? len + 1 : 0;

    } else {
        len = strspn(p, NGX_HTTP_MCP_ALNUM "-._");
    }

    o->host = (struct str){ p, len };
    o->port = 0;
    p += len;

    if (o->host.len == 0 || ngx_strchr(":/?#", *p) == NULL) {
        return "the host must be one name or address, in ASCII (punycode), "
               "with no user, wildcard or variable";
    }

    if (*p == ':') {
        len = strcspn(++p, "/?#");
        o->port = ngx_atoi((u_char *) p, len);
        p += len;

        if (o->port < 1 || o->port > 65535) {
            return "the port must be a number from 1 to 65535";
        }
    }

    if ((o->port == 443 && str_is(o->scheme, "https"))
        || (o->port == 80 && str_is(o->scheme, "http")))
    {
        o->port = 0;
    }

    return (*p && ngx_strcmp(p, "/") != 0) ? "it must have no path or query"
                                           : NULL;
}


static ngx_flag_t
ngx_http_mcp_is_loopback(struct str host)
{
    return str_is(host, "localhost") || str_ends(host, ".localhost")
           || str_is(host, "[::1]")
           || (str_starts(host, "127.")
               && ngx_inet_addr((u_char *) host.ptr, host.len) != INADDR_NONE);
}


/* Reads a directive's argument. A secure origin is one fit to carry tokens. */
char *
ngx_http_mcp_parse_origin(ngx_conf_t *cf, ngx_str_t *text, ngx_str_t *origin,
                          ngx_flag_t secure)
{
    const char           *fault;
    ngx_http_mcp_origin_t o;

    ngx_strlow(text->data, text->data, text->len);

    fault = ngx_http_mcp_split_origin((char *) text->data, &o);

    if (fault == NULL && secure && !str_is(o.scheme, "https")
        && !(str_is(o.scheme, "http") && ngx_http_mcp_is_loopback(o.host)))
    {
        fault = "it must be https, unless the host is loopback";
    }

    if (fault) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0,
                           "invalid \"%V\" value \"%V\": %s; write it like "
                           "\"https://example.com\"",
                           cf->args->elts, text, fault);
        return NGX_CONF_ERROR;
    }

    if (ngx_http_mcp_format(cf->pool, origin,
                            o.port ? "%*s://%*s:%i" : "%*s://%*s", o.scheme.len,
                            o.scheme.ptr, o.host.len, o.host.ptr, o.port)
        != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


/* Reads a URL that names a resource: a secure origin, and perhaps a path. */
char *
ngx_http_mcp_parse_resource(ngx_conf_t *cf, ngx_str_t text, ngx_str_t *url)
{
    char     *path;
    ngx_str_t head, origin;

    path = ngx_strstr(text.data, "://");
    path = path ? path + 3 + strcspn(path + 3, "/")
                : (char *) text.data + text.len;

    if (path[strspn(path, NGX_HTTP_MCP_PATH_CHARS)] != '\0') {
        return "takes a URL with no query, fragment or variable";
    }

    if (ngx_http_mcp_format(cf->pool, &head, "%*s%Z",
                            (size_t) ((u_char *) path - text.data), text.data)
        != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    head.len--;

    if (ngx_http_mcp_parse_origin(cf, &head, &origin, 1) != NGX_CONF_OK
        || ngx_http_mcp_format(cf->pool, url, "%V%s", &origin,
                               ngx_strcmp(path, "/") == 0 ? "" : path)
               != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


/* Returns the length of what it wrote, which is at most len. */
size_t
ngx_http_mcp_unescape(u_char *dst, u_char *src, size_t len)
{
    u_char *end = dst;

    ngx_unescape_uri(&end, &src, len, 0);

    return end - dst;
}
