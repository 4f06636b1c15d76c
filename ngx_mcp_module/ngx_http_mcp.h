/* The module's configuration, a request's state, and what its files share. */

#ifndef NGX_HTTP_MCP_H
#define NGX_HTTP_MCP_H


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include "ngx_http_mcp_link.h"


#define NGX_HTTP_MCP_WELL_KNOWN "/.well-known/oauth-"

#define NGX_HTTP_MCP_HEADERS_TOO_LARGE 431

/* A refusal that shares its status with another, and so has a code of its own.
 */
#define NGX_HTTP_MCP_PAUSED 1403


typedef enum {
    NGX_HTTP_MCP_ENDPOINT,
    NGX_HTTP_MCP_DISCOVERY,
    NGX_HTTP_MCP_OAUTH,
    NGX_HTTP_MCP_CONSOLE,
} ngx_http_mcp_role_e;

/* A location that one of our directives has claimed. */
typedef struct {
    ngx_http_mcp_role_e role;
    ngx_str_t           directive;
    u_char             *file;
    ngx_uint_t          line;
    ngx_flag_t          shared_origin;

    ngx_str_t path; /* as in r->uri */
    ngx_str_t url;
    off_t     body_limit;

    ngx_http_mcp_link_t *link;
    uint32_t             id; /* on the link */

    ngx_str_t no_token; /* the two values of WWW-Authenticate */
    ngx_str_t bad_token;
} ngx_http_mcp_location_t;

typedef struct {
    size_t      cache_size;
    ngx_array_t links; /* of ngx_http_mcp_link_t * */
} ngx_http_mcp_main_conf_t;

typedef struct {
    ngx_str_t public_url;
    ngx_str_t issuer_url;
    ngx_str_t default_resource;

    ngx_array_t             *endpoints; /* of ngx_http_mcp_location_t * */
    ngx_http_mcp_location_t *discovery;
    ngx_http_mcp_location_t *oauth;
    ngx_http_mcp_location_t *console;
    ngx_array_t *documents; /* of ngx_keyval_t: a path and its metadata */

    /* with client ID metadata documents on offer, and without */
    ngx_str_t issuer_metadata[2];

    ngx_str_t *content;   /* a location that serves the site's own content */
    ngx_flag_t catch_all; /* the server has "location /" */
} ngx_http_mcp_srv_conf_t;

typedef struct {
    ngx_http_mcp_location_t *location;
    off_t                    client_max_body_size; /* as nginx merged it */

    ngx_addr_t  *engine;
    ngx_str_t    toolsets; /* space-separated */
    ngx_str_t    deny_tools;
    ngx_flag_t   audit_mode;
    ngx_array_t *origins; /* of ngx_str_t */
} ngx_http_mcp_loc_conf_t;

typedef struct ngx_http_mcp_stream_s ngx_http_mcp_stream_t;

/* Returns what the request is to be finalized with. */
typedef ngx_int_t (*ngx_http_mcp_resume_pt)(ngx_http_request_t *r,
                                            ngx_int_t           rc);

typedef struct {
    ngx_http_request_t      *request;
    ngx_http_mcp_location_t *location;

    u_char                 digest[WIRE_DIGEST_SIZE];
    struct wire_principal  principal; /* zero unless the token is accepted */
    ngx_queue_t            waiting;   /* among the waiters of a look-up */
    ngx_http_mcp_resume_pt resume;    /* NULL unless it is waiting */

    ngx_http_mcp_call_t    call;
    ngx_http_mcp_stream_t *stream;

    struct str cache_status;
    struct str rpc_method;
    struct str tool;

    unsigned late_body:1;
} ngx_http_mcp_ctx_t;


extern ngx_module_t ngx_http_mcp_module;


/* ngx_http_mcp_location.c */
char     *ngx_http_mcp_claim_location(ngx_conf_t *cf, ngx_command_t *cmd,
                                      void *conf);
ngx_int_t ngx_http_mcp_merge_location(ngx_conf_t              *cf,
                                      ngx_http_mcp_loc_conf_t *prev,
                                      ngx_http_mcp_loc_conf_t *conf);
ngx_int_t ngx_http_mcp_check_server(ngx_conf_t               *cf,
                                    ngx_http_core_srv_conf_t *cscf);

/* ngx_http_mcp_content.c */
void ngx_http_mcp_note_content(ngx_conf_t *cf, ngx_http_core_loc_conf_t *clcf);
ngx_str_t *ngx_http_mcp_site_content(ngx_conf_t               *cf,
                                     ngx_http_core_srv_conf_t *cscf);

/* ngx_http_mcp_url.c */
char     *ngx_http_mcp_parse_origin(ngx_conf_t *cf, ngx_str_t *text,
                                    ngx_str_t *origin, ngx_flag_t secure);
char     *ngx_http_mcp_parse_resource(ngx_conf_t *cf, ngx_str_t text,
                                      ngx_str_t *url);
ngx_int_t ngx_http_mcp_join_url(ngx_pool_t *pool, ngx_str_t *url,
                                ngx_str_t *origin, ngx_str_t *path);
ngx_int_t ngx_http_mcp_format(ngx_pool_t *pool, ngx_str_t *out, const char *fmt,
                              ...);

/* ngx_http_mcp_discovery.c */
ngx_int_t ngx_http_mcp_init_discovery(ngx_conf_t              *cf,
                                      ngx_http_mcp_srv_conf_t *mscf);
ngx_int_t ngx_http_mcp_discovery_handler(ngx_http_request_t *r);

/* ngx_http_mcp_handler.c */
ngx_int_t ngx_http_mcp_endpoint_handler(ngx_http_request_t *r);
ngx_int_t ngx_http_mcp_page_handler(ngx_http_request_t *r);

/* ngx_http_mcp_cors.c */
ngx_int_t ngx_http_mcp_allow_origin(ngx_http_request_t *r);
ngx_int_t ngx_http_mcp_preflight(ngx_http_request_t *r, struct str methods);

/* ngx_http_mcp_auth.c */
ngx_int_t ngx_http_mcp_bearer(ngx_http_request_t *r, ngx_str_t *token);
ngx_int_t ngx_http_mcp_authenticate(ngx_http_mcp_ctx_t *ctx, ngx_str_t *token,
                                    ngx_http_mcp_resume_pt resume);

/* ngx_http_mcp_forward.c */
ngx_int_t ngx_http_mcp_forward(ngx_http_mcp_ctx_t *ctx);

/* ngx_http_mcp_stream.c */
ngx_int_t ngx_http_mcp_stream_start(ngx_http_mcp_ctx_t *ctx, struct str first);
ngx_int_t ngx_http_mcp_stream_send(ngx_http_mcp_ctx_t *ctx, struct str data,
                                   ngx_flag_t more);

/* ngx_http_mcp_reply.c */
ngx_int_t ngx_http_mcp_add_header(ngx_http_request_t *r, struct str name,
                                  struct str value);
void      ngx_http_mcp_set_content_type(ngx_http_request_t *r, struct str type);
ngx_int_t ngx_http_mcp_send(ngx_http_request_t *r, ngx_uint_t status,
                            struct str body);
ngx_int_t ngx_http_mcp_reply(ngx_http_request_t *r, ngx_uint_t status,
                             struct str json);
ngx_int_t ngx_http_mcp_refuse(ngx_http_request_t *r, ngx_int_t status);
ngx_int_t ngx_http_mcp_refuse_method(ngx_http_request_t *r, struct str allowed);
ngx_int_t ngx_http_mcp_challenge(ngx_http_request_t *r, ngx_flag_t presented);
void      ngx_http_mcp_init_filter(void);

/* ngx_http_mcp_variables.c */
ngx_int_t ngx_http_mcp_add_variables(ngx_conf_t *cf);


static ngx_inline struct str
ngx_http_mcp_str(ngx_str_t s)
{
    return (struct str){ (const char *) s.data, s.len };
}


static ngx_inline ngx_str_t
ngx_http_mcp_ngx_str(struct str s)
{
    return (ngx_str_t){ s.len, (u_char *) s.ptr };
}


/* Moves a string out of a frame and into the pool. */
static ngx_inline ngx_int_t
ngx_http_mcp_keep(ngx_pool_t *pool, struct str *s)
{
    ngx_str_t borrowed = ngx_http_mcp_ngx_str(*s);

    s->ptr = s->len ? (char *) ngx_pstrdup(pool, &borrowed) : "";

    return s->ptr ? NGX_OK : NGX_ERROR;
}


static ngx_inline ngx_http_mcp_location_t *
ngx_http_mcp_location(ngx_http_request_t *r)
{
    ngx_http_mcp_loc_conf_t *mlcf;

    mlcf = ngx_http_get_module_loc_conf(r, ngx_http_mcp_module);

    return mlcf->location;
}


/* Walks the request's headers: start with *part at the first, and *i at 0. */
static ngx_inline ngx_table_elt_t *
ngx_http_mcp_next_header(ngx_list_part_t **part, ngx_uint_t *i)
{
    while (*i == (*part)->nelts) {
        if ((*part)->next == NULL) {
            return NULL;
        }

        *part = (*part)->next;
        *i = 0;
    }

    return (ngx_table_elt_t *) (*part)->elts + (*i)++;
}


#endif
