/* The module's directives, and its hooks into nginx. */

#include "ngx_http_mcp.h"


#define NGX_HTTP_MCP_DEFAULT_ENGINE "unix:/run/ngx-mcp/engine.sock"
#define NGX_HTTP_MCP_DEFAULT_CACHE  ((size_t) 32 * 1024 * 1024)

#define NGX_HTTP_MCP_SERVER_CONF (NGX_HTTP_MAIN_CONF | NGX_HTTP_SRV_CONF)
#define NGX_HTTP_MCP_ANY_CONF    (NGX_HTTP_MCP_SERVER_CONF | NGX_HTTP_LOC_CONF)

#define NGX_HTTP_MCP_NAME_CHARS                                                \
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"


static char *
ngx_http_mcp_set_url(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_str_t *value = cf->args->elts;
    ngx_str_t *url = (ngx_str_t *) ((char *) conf + cmd->offset);

    if (url->data) {
        return "is duplicate";
    }

    return ngx_http_mcp_parse_origin(cf, &value[1], url, 1);
}


static char *
ngx_http_mcp_set_default_resource(ngx_conf_t *cf, ngx_command_t *cmd,
                                  void *conf)
{
    ngx_str_t               *value = cf->args->elts;
    ngx_http_mcp_srv_conf_t *mscf = conf;

    if (mscf->default_resource.data) {
        return "is duplicate";
    }

    return ngx_http_mcp_parse_resource(cf, value[1], &mscf->default_resource);
}


static char *
ngx_http_mcp_add_origins(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_uint_t               i;
    ngx_str_t               *origin, *value = cf->args->elts;
    ngx_http_mcp_loc_conf_t *mlcf = conf;

    if (mlcf->origins == NULL) {
        mlcf->origins = ngx_array_create(cf->pool, 2, sizeof(ngx_str_t));
    }

    for (i = 1; i < cf->args->nelts; i++) {
        origin = mlcf->origins ? ngx_array_push(mlcf->origins) : NULL;

        if (origin == NULL
            || ngx_http_mcp_parse_origin(cf, &value[i], origin, 0)
                   != NGX_CONF_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_http_mcp_append_names(ngx_pool_t *pool, ngx_str_t *list, ngx_str_t *more)
{
    ngx_str_t old = *list;

    if (old.len && more->len) {
        return ngx_http_mcp_format(pool, list, "%V %V", &old, more);
    }

    *list = old.len ? old : *more;

    return NGX_OK;
}


static char *
ngx_http_mcp_add_names(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_uint_t i;
    ngx_str_t *value = cf->args->elts;
    ngx_str_t *list = (ngx_str_t *) ((char *) conf + cmd->offset);

    for (i = 1; i < cf->args->nelts; i++) {
        if (value[i].len == 0
            || strspn((char *) value[i].data, NGX_HTTP_MCP_NAME_CHARS)
                   != value[i].len)
        {
            ngx_conf_log_error(NGX_LOG_EMERG, cf, 0,
                               "invalid \"%V\" value \"%V\": write each name "
                               "in full, with spaces between names",
                               &cmd->name, &value[i]);
            return NGX_CONF_ERROR;
        }

        if (ngx_http_mcp_append_names(cf->pool, list, &value[i]) != NGX_OK) {
            return NGX_CONF_ERROR;
        }
    }

    return NGX_CONF_OK;
}


static char *
ngx_http_mcp_parse_engine(ngx_conf_t *cf, ngx_str_t text, ngx_addr_t **addr)
{
    ngx_url_t u = { .url = text };

    if (!str_starts(ngx_http_mcp_str(text), "unix:/")) {
        return "takes the full path of a Unix socket, such as "
               "\"" NGX_HTTP_MCP_DEFAULT_ENGINE "\"";
    }

    if (ngx_parse_url(cf->pool, &u) != NGX_OK) {
        return "names a path that is too long for a Unix socket";
    }

    *addr = u.addrs;

    return NGX_CONF_OK;
}


static char *
ngx_http_mcp_set_engine(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_str_t               *value = cf->args->elts;
    ngx_http_mcp_loc_conf_t *mlcf = conf;

    if (mlcf->engine) {
        return "is duplicate";
    }

    return ngx_http_mcp_parse_engine(cf, value[1], &mlcf->engine);
}


static char *
ngx_http_mcp_check_cache_size(ngx_conf_t *cf, void *post, void *size)
{
    if (*(size_t *) size < NGX_HTTP_MCP_CACHE_MIN_SIZE) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0,
                           "\"mcp_token_cache\" must be at least %uzk",
                           NGX_HTTP_MCP_CACHE_MIN_SIZE / 1024);
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static void *
ngx_http_mcp_create_main_conf(ngx_conf_t *cf)
{
    ngx_http_mcp_main_conf_t *mmcf;

    mmcf = ngx_pcalloc(cf->pool, sizeof(ngx_http_mcp_main_conf_t));

    if (mmcf == NULL
        || ngx_array_init(&mmcf->links, cf->pool, 1, sizeof(void *)) != NGX_OK)
    {
        return NULL;
    }

    mmcf->cache_size = NGX_CONF_UNSET_SIZE;

    return mmcf;
}


static char *
ngx_http_mcp_init_main_conf(ngx_conf_t *cf, void *conf)
{
    ngx_http_mcp_main_conf_t *mmcf = conf;
    ngx_http_mcp_loc_conf_t  *mlcf;

    ngx_conf_init_size_value(mmcf->cache_size, NGX_HTTP_MCP_DEFAULT_CACHE);

    mlcf = ngx_http_conf_get_module_loc_conf(cf, ngx_http_mcp_module);

    if (mlcf->engine) {
        return NGX_CONF_OK;
    }

    return ngx_http_mcp_parse_engine(
        cf, (ngx_str_t) ngx_string(NGX_HTTP_MCP_DEFAULT_ENGINE), &mlcf->engine);
}


static void *
ngx_http_mcp_create_srv_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_mcp_srv_conf_t));
}


static char *
ngx_http_mcp_merge_srv_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_mcp_srv_conf_t *prev = parent;
    ngx_http_mcp_srv_conf_t *conf = child;

    ngx_conf_merge_str_value(conf->public_url, prev->public_url, "");
    ngx_conf_merge_str_value(conf->issuer_url, prev->issuer_url, "");
    ngx_conf_merge_str_value(conf->default_resource, prev->default_resource,
                             "");

    return NGX_CONF_OK;
}


static void *
ngx_http_mcp_create_loc_conf(ngx_conf_t *cf)
{
    ngx_http_mcp_loc_conf_t *conf;

    conf = ngx_pcalloc(cf->pool, sizeof(ngx_http_mcp_loc_conf_t));
    if (conf == NULL) {
        return NULL;
    }

    conf->audit_mode = NGX_CONF_UNSET;

    return conf;
}


static char *
ngx_http_mcp_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_mcp_loc_conf_t *prev = parent;
    ngx_http_mcp_loc_conf_t *conf = child;

    conf->engine = conf->engine ? conf->engine : prev->engine;
    conf->origins = conf->origins ? conf->origins : prev->origins;

    ngx_conf_merge_str_value(conf->toolsets, prev->toolsets, "");
    ngx_conf_merge_value(conf->audit_mode, prev->audit_mode, 0);

    /* denying one more tool here must not bring back those denied above */

    if (ngx_http_mcp_append_names(cf->pool, &conf->deny_tools,
                                  &prev->deny_tools)
            != NGX_OK
        || ngx_http_mcp_merge_location(cf, prev, conf) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_http_mcp_postconfiguration(ngx_conf_t *cf)
{
    ngx_uint_t                 i;
    ngx_http_core_srv_conf_t **servers;
    ngx_http_mcp_main_conf_t  *mmcf;
    ngx_http_core_main_conf_t *cmcf;

    mmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_mcp_module);
    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);
    servers = cmcf->servers.elts;

    for (i = 0; i < cmcf->servers.nelts; i++) {
        if (ngx_http_mcp_check_server(cf, servers[i]) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    if (mmcf->links.nelts) {
        ngx_http_mcp_init_filter();
    }

    return NGX_OK;
}


static ngx_int_t
ngx_http_mcp_init_process(ngx_cycle_t *cycle)
{
    ngx_uint_t                i;
    ngx_http_mcp_main_conf_t *mmcf;

    mmcf = ngx_http_cycle_get_module_main_conf(cycle, ngx_http_mcp_module);

    if (mmcf == NULL || ngx_process == NGX_PROCESS_HELPER) {
        return NGX_OK;
    }

    for (i = 0; i < mmcf->links.nelts; i++) {
        ngx_http_mcp_link_start(((ngx_http_mcp_link_t **) mmcf->links.elts)[i],
                                cycle->log);
    }

    return NGX_OK;
}


static void
ngx_http_mcp_exit_process(ngx_cycle_t *cycle)
{
    ngx_uint_t                i;
    ngx_http_mcp_main_conf_t *mmcf;

    mmcf = ngx_http_cycle_get_module_main_conf(cycle, ngx_http_mcp_module);

    for (i = 0; mmcf && i < mmcf->links.nelts; i++) {
        ngx_http_mcp_link_close(((ngx_http_mcp_link_t **) mmcf->links.elts)[i]);
    }
}


static ngx_conf_post_t ngx_http_mcp_cache_size_post = {
    ngx_http_mcp_check_cache_size
};


static ngx_command_t ngx_http_mcp_commands[] = {

    { ngx_string("mcp"), NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS,
      ngx_http_mcp_claim_location, NGX_HTTP_LOC_CONF_OFFSET,
      NGX_HTTP_MCP_ENDPOINT, NULL },

    { ngx_string("mcp_discovery"), NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS,
      ngx_http_mcp_claim_location, NGX_HTTP_LOC_CONF_OFFSET,
      NGX_HTTP_MCP_DISCOVERY, NULL },

    { ngx_string("mcp_oauth"),
      NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS | NGX_CONF_TAKE1,
      ngx_http_mcp_claim_location, NGX_HTTP_LOC_CONF_OFFSET, NGX_HTTP_MCP_OAUTH,
      NULL },

    { ngx_string("mcp_console"), NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS,
      ngx_http_mcp_claim_location, NGX_HTTP_LOC_CONF_OFFSET,
      NGX_HTTP_MCP_CONSOLE, NULL },

    { ngx_string("mcp_default_resource"),
      NGX_HTTP_MCP_SERVER_CONF | NGX_CONF_TAKE1,
      ngx_http_mcp_set_default_resource, NGX_HTTP_SRV_CONF_OFFSET, 0, NULL },

    { ngx_string("mcp_public_url"), NGX_HTTP_MCP_SERVER_CONF | NGX_CONF_TAKE1,
      ngx_http_mcp_set_url, NGX_HTTP_SRV_CONF_OFFSET,
      offsetof(ngx_http_mcp_srv_conf_t, public_url), NULL },

    { ngx_string("mcp_issuer_url"), NGX_HTTP_MCP_SERVER_CONF | NGX_CONF_TAKE1,
      ngx_http_mcp_set_url, NGX_HTTP_SRV_CONF_OFFSET,
      offsetof(ngx_http_mcp_srv_conf_t, issuer_url), NULL },

    { ngx_string("mcp_engine"), NGX_HTTP_MCP_ANY_CONF | NGX_CONF_TAKE1,
      ngx_http_mcp_set_engine, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    { ngx_string("mcp_token_cache"), NGX_HTTP_MAIN_CONF | NGX_CONF_TAKE1,
      ngx_conf_set_size_slot, NGX_HTTP_MAIN_CONF_OFFSET,
      offsetof(ngx_http_mcp_main_conf_t, cache_size),
      &ngx_http_mcp_cache_size_post },

    { ngx_string("mcp_toolsets"), NGX_HTTP_MCP_ANY_CONF | NGX_CONF_1MORE,
      ngx_http_mcp_add_names, NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_http_mcp_loc_conf_t, toolsets), NULL },

    { ngx_string("mcp_deny_tools"), NGX_HTTP_MCP_ANY_CONF | NGX_CONF_1MORE,
      ngx_http_mcp_add_names, NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_http_mcp_loc_conf_t, deny_tools), NULL },

    { ngx_string("mcp_audit_mode"), NGX_HTTP_MCP_ANY_CONF | NGX_CONF_FLAG,
      ngx_conf_set_flag_slot, NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_http_mcp_loc_conf_t, audit_mode), NULL },

    { ngx_string("mcp_allow_origin"), NGX_HTTP_MCP_ANY_CONF | NGX_CONF_1MORE,
      ngx_http_mcp_add_origins, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    ngx_null_command,
};


static ngx_http_module_t ngx_http_mcp_module_ctx = {
    .preconfiguration = ngx_http_mcp_add_variables,
    .postconfiguration = ngx_http_mcp_postconfiguration,
    .create_main_conf = ngx_http_mcp_create_main_conf,
    .init_main_conf = ngx_http_mcp_init_main_conf,
    .create_srv_conf = ngx_http_mcp_create_srv_conf,
    .merge_srv_conf = ngx_http_mcp_merge_srv_conf,
    .create_loc_conf = ngx_http_mcp_create_loc_conf,
    .merge_loc_conf = ngx_http_mcp_merge_loc_conf,
};


ngx_module_t ngx_http_mcp_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_mcp_module_ctx,
    .commands = ngx_http_mcp_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_mcp_init_process,
    .exit_process = ngx_http_mcp_exit_process,
};
