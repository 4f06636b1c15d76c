/*
 * Tells whether a server has content of its own. Any script in it could act
 * as a person who is signed in on the same origin.
 */

#include "ngx_http_mcp.h"


/* The script of a location's rewrite directives, if it has any. */
static ngx_array_t *
ngx_http_mcp_rewrite_codes(ngx_conf_t *cf, ngx_http_core_loc_conf_t *clcf)
{
    ngx_module_t **m;

    /* that module is optional; the script is the first field of its conf */

    for (m = cf->cycle->modules; *m; m++) {
        if (ngx_strcmp((*m)->name, "ngx_http_rewrite_module") == 0) {
            return *(ngx_array_t **) clcf->loc_conf[(*m)->ctx_index];
        }
    }

    return NULL;
}


/* Whether it begins with a "return" that redirects, or gives fixed text. */
static ngx_flag_t
ngx_http_mcp_only_returns(ngx_conf_t *cf, ngx_http_core_loc_conf_t *clcf)
{
    ngx_array_t                   *codes;
    ngx_http_script_return_code_t *first;

    codes = ngx_http_mcp_rewrite_codes(cf, clcf);
    if (codes == NULL) {
        return 0;
    }

    first = codes->elts;

    return first->code == ngx_http_script_return_code
           && (first->text.lengths == NULL || first->status / 100 == 3);
}


/* Is given each location that is not ours. */
void
ngx_http_mcp_note_content(ngx_conf_t *cf, ngx_http_core_loc_conf_t *clcf,
                          ngx_flag_t guarded)
{
    ngx_http_mcp_srv_conf_t *mscf;

    mscf = ngx_http_conf_get_module_srv_conf(cf, ngx_http_mcp_module);

    if (!clcf->exact_match && str_is(ngx_http_mcp_str(clcf->name), "/")) {
        mscf->catch_all = 1;
    }

    /* a browser cannot open a page that needs a bearer token */

    if (mscf->content == NULL && !guarded
        && ngx_strstr(clcf->name.data, "/acme-challenge") == NULL
        && !ngx_http_mcp_only_returns(cf, clcf))
    {
        mscf->content = &clcf->name;
    }
}


/* Returns the name of a location or a root that has content, or NULL. */
ngx_str_t *
ngx_http_mcp_site_content(ngx_conf_t *cf, ngx_http_core_srv_conf_t *cscf)
{
    ngx_str_t                 stock_root = ngx_string("html");
    ngx_http_mcp_srv_conf_t  *mscf;
    ngx_http_core_loc_conf_t *clcf;

    mscf = cscf->ctx->srv_conf[ngx_http_mcp_module.ctx_index];
    clcf = cscf->ctx->loc_conf[ngx_http_core_module.ctx_index];

    if (mscf->content || mscf->catch_all) {
        return mscf->content;
    }

    /* what no location matches is served from the server's root */

    if (ngx_conf_full_name(cf->cycle, &stock_root, 0) == NGX_OK
        && str_eq(ngx_http_mcp_str(clcf->root), ngx_http_mcp_str(stock_root)))
    {
        return NULL;
    }

    return &clcf->root;
}
