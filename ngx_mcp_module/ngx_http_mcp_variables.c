/* The $mcp_* variables. */

#include "ngx_http_mcp.h"


typedef struct {
    ngx_str_t name;
    size_t    offset; /* of a struct str in the request's context */
} ngx_http_mcp_variable_t;


static ngx_http_mcp_variable_t ngx_http_mcp_variables[] = {
    { ngx_string("mcp_user"), offsetof(ngx_http_mcp_ctx_t, principal.user) },
    { ngx_string("mcp_client"),
      offsetof(ngx_http_mcp_ctx_t, principal.client) },
    { ngx_string("mcp_scope"), offsetof(ngx_http_mcp_ctx_t, principal.scope) },
    { ngx_string("mcp_method"), offsetof(ngx_http_mcp_ctx_t, rpc_method) },
    { ngx_string("mcp_tool"), offsetof(ngx_http_mcp_ctx_t, tool) },
    { ngx_string("mcp_cache_status"),
      offsetof(ngx_http_mcp_ctx_t, cache_status) },
};


static ngx_int_t
ngx_http_mcp_variable(ngx_http_request_t *r, ngx_http_variable_value_t *v,
                      uintptr_t offset)
{
    size_t     i;
    u_char    *ctx, *p;
    struct str value;

    ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);
    value = ctx ? *(struct str *) (ctx + offset) : STR_NONE;

    if (value.len == 0) {
        v->not_found = 1;
        return NGX_OK;
    }

    p = ngx_pnalloc(r->pool, value.len);
    if (p == NULL) {
        return NGX_ERROR;
    }

    /* clients choose some of this text, and add_header escapes nothing */

    for (i = 0; i < value.len; i++) {
        p[i] = (u_char) value.ptr[i];

        if (p[i] < ' ' || p[i] == 0x7f) {
            p[i] = '?';
        }
    }

    *v = (ngx_http_variable_value_t){ .len = value.len, .valid = 1, .data = p };

    return NGX_OK;
}


static ngx_int_t
ngx_http_mcp_request_id(ngx_http_request_t *r, ngx_http_variable_value_t *v,
                        uintptr_t data)
{
    u_char              hex[2 * sizeof(struct uuid)];
    ngx_str_t           id;
    ngx_http_mcp_ctx_t *ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);

    if (ctx == NULL) {
        v->not_found = 1;
        return NGX_OK;
    }

    ngx_hex_dump(hex, ctx->id.bytes, sizeof(struct uuid));

    if (ngx_http_mcp_format(r->pool, &id, "%*s-%*s-%*s-%*s-%*s", (size_t) 8,
                            hex, (size_t) 4, hex + 8, (size_t) 4, hex + 12,
                            (size_t) 4, hex + 16, (size_t) 12, hex + 20)
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    *v = (ngx_http_variable_value_t){ .len = id.len,
                                      .valid = 1,
                                      .data = id.data };

    return NGX_OK;
}


ngx_int_t
ngx_http_mcp_add_variables(ngx_conf_t *cf)
{
    ngx_str_t            id = ngx_string("mcp_request_id");
    ngx_uint_t           i;
    ngx_http_variable_t *var;

    for (i = 0; i < COUNT_OF(ngx_http_mcp_variables); i++) {
        var = ngx_http_add_variable(cf, &ngx_http_mcp_variables[i].name,
                                    NGX_HTTP_VAR_NOCACHEABLE);
        if (var == NULL) {
            return NGX_ERROR;
        }

        var->get_handler = ngx_http_mcp_variable;
        var->data = ngx_http_mcp_variables[i].offset;
    }

    var = ngx_http_add_variable(cf, &id, NGX_HTTP_VAR_NOCACHEABLE);
    if (var == NULL) {
        return NGX_ERROR;
    }

    var->get_handler = ngx_http_mcp_request_id;

    return NGX_OK;
}
