/* What an engine has said about tokens and roles, in memory that all workers
 * share. */

#ifndef NGX_HTTP_MCP_CACHE_H
#define NGX_HTTP_MCP_CACHE_H


#include <ngx_config.h>
#include <ngx_core.h>

#include "link/wire.h"


#define NGX_HTTP_MCP_CACHE_MIN_SIZE (32 * ngx_pagesize)


typedef struct ngx_http_mcp_cache_s ngx_http_mcp_cache_t;

/* The last LEASE that this worker applied; all zero while its link is down. */
typedef struct {
    uint64_t epoch;
    uint64_t counter;
    uint64_t until;
} ngx_http_mcp_lease_t;


/* Each engine has a zone named after its socket, which a reload finds again. */
ngx_http_mcp_cache_t *ngx_http_mcp_cache_create(ngx_conf_t *cf,
                                                ngx_str_t *engine, size_t size,
                                                void *tag);

void ngx_http_mcp_cache_revoke(ngx_http_mcp_cache_t *cache,
                               struct wire_lease    *lease);

/*
 * The caller's lease must be good at the time "now". Returns NGX_DECLINED on
 * a miss. The principal's strings are allocated from the pool.
 */
ngx_int_t ngx_http_mcp_cache_get(ngx_http_mcp_cache_t *cache,
                                 ngx_http_mcp_lease_t *lease, uint64_t now,
                                 u_char                *digest,
                                 struct wire_principal *principal,
                                 ngx_pool_t            *pool);

void ngx_http_mcp_cache_put(ngx_http_mcp_cache_t *cache, u_char *digest,
                            struct wire_principal *principal, uint64_t expires);


#endif
