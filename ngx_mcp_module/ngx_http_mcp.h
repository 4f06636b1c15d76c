/* The module's configuration, a request's state, and what its files share. */

#ifndef NGX_HTTP_MCP_H
#define NGX_HTTP_MCP_H


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include "accounts/scope.h"
#include "ngx_http_mcp_link.h"


#define NGX_HTTP_MCP_DEFAULT_ENGINE "unix:/run/ngx-mcp/engine.sock"
#define NGX_HTTP_MCP_WELL_KNOWN     "/.well-known/oauth-"

#define NGX_HTTP_MCP_HEADERS_TOO_LARGE 431

/* The "hash" of a response header that is ours. nginx asks only if it is 0. */
#define NGX_HTTP_MCP_OWN_HEADER 2

#define NGX_HTTP_MCP_METRIC(name, type, help)                                  \
    "# HELP " name " " help "\n# TYPE " name " " type "\n"

/* Refusals that share their status with another, and so have codes of their
 * own. */
enum {
    NGX_HTTP_MCP_NO_TOKEN = 1000,
    NGX_HTTP_MCP_PAUSED,
    NGX_HTTP_MCP_NO_SCOPE,
    NGX_HTTP_MCP_NO_WRITE_SCOPE,
    NGX_HTTP_MCP_OUTSIDER,
    NGX_HTTP_MCP_LOW_ROLE,
    NGX_HTTP_MCP_AUDIT_MODE,
};


typedef enum {
    NGX_HTTP_MCP_ENDPOINT,
    NGX_HTTP_MCP_DISCOVERY,
    NGX_HTTP_MCP_OAUTH,
    NGX_HTTP_MCP_CONSOLE,
    NGX_HTTP_MCP_API,
    NGX_HTTP_MCP_GUARD,
    NGX_HTTP_MCP_SITE, /* its sign-in pages */
    NGX_HTTP_MCP_METRICS,
} ngx_http_mcp_role_e;

typedef enum {
    NGX_HTTP_MCP_HIT,
    NGX_HTTP_MCP_MISS,
    NGX_HTTP_MCP_SHARED,
    NGX_HTTP_MCP_BYPASS,
} ngx_http_mcp_cache_status_e;

/* Whose allowance a request is counted against. All but the first go by
 * address. */
typedef enum {
    NGX_HTTP_MCP_GRANT,
    NGX_HTTP_MCP_BAD_TOKEN,
    NGX_HTTP_MCP_NEWCOMER, /* has no token, and is told where to get one */
    NGX_HTTP_MCP_ANONYMOUS,
    NGX_HTTP_MCP_VISITOR, /* of the pages */
} ngx_http_mcp_payer_e;

typedef struct {
    uint64_t interval; /* in nanoseconds; 0 for no limit */
    uint64_t burst;
} ngx_http_mcp_rate_t;

typedef struct {
    ngx_str_t issuer; /* as it was written; empty for "off" */
    ngx_str_t scope;
    ngx_str_t scope_prefix;
} ngx_http_mcp_trust_t;

/* A location that one of our directives has claimed. */
typedef struct {
    ngx_http_mcp_role_e role;
    uint8_t             surface;
    ngx_str_t           directive;
    u_char             *file;
    ngx_uint_t          line;
    ngx_flag_t          shared_origin;
    ngx_flag_t          remote; /* these two are for "mcp_metrics" */
    ngx_flag_t          readiness;

    ngx_str_t path; /* as in r->uri */
    ngx_str_t url;
    void     *regex; /* an ngx_http_regex_t, if each path is a resource */
    off_t     body_limit;

    uint32_t  scopes; /* those that "mcp_auth" names, or 0 */
    ngx_str_t scope;  /* what a client should ask for */

    ngx_http_mcp_trust_t *trust; /* NULL unless it trusts an outside issuer */

    ngx_http_mcp_link_t *link;
    uint32_t             id; /* on the link */

    ngx_str_t metadata; /* its URL */
    ngx_str_t no_token; /* two values of WWW-Authenticate */
    ngx_str_t bad_token;
} ngx_http_mcp_location_t;

/* What outlasts a reload, and so an outage that spans one. */
typedef struct {
    struct uuid  workspace;
    ngx_atomic_t public_until; /* by ngx_http_mcp_clock(); 0 if it is private */
} ngx_http_mcp_site_memory_t;

/* One workspace's "mcp_site" in one server. */
typedef struct {
    ngx_str_t                workspace;
    ngx_str_t                cookie; /* the name of its pass */
    ngx_http_mcp_location_t *pages;
    ngx_shm_zone_t          *memory;

    /* the rest is each worker's own */

    ngx_http_mcp_buffer_t views;
    ngx_http_mcp_call_t   call; /* asks whether it is public */
    uint64_t              asked_at;

    unsigned open:1;      /* it is public, for as long as the lease holds */
    unsigned settled:1;   /* the last answer stands */
    unsigned overtaken:1; /* the answer that is awaited may be out of date */
    unsigned cut_off:1;   /* the last question got no answer */
} ngx_http_mcp_site_t;

/* A location of a server that has a site. */
typedef struct ngx_http_mcp_place_s ngx_http_mcp_place_t;

/* A site has let the request in. */
typedef struct {
    ngx_http_mcp_site_t      *site;
    ngx_str_t                 uri; /* before "try_files" or "index" */
    ngx_http_complex_value_t *country;
    ngx_flag_t                by_pass;
} ngx_http_mcp_entry_mark_t;

typedef struct {
    size_t          cache_size;
    ngx_array_t     links; /* of ngx_http_mcp_link_t * */
    ngx_shm_zone_t *limits;
    ngx_flag_t      guarded; /* some location has "mcp_auth" */
    ngx_flag_t      has_sites;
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

    ngx_array_t          *sites; /* of ngx_http_mcp_site_t * */
    ngx_http_mcp_place_t *last_place;
} ngx_http_mcp_srv_conf_t;

typedef struct {
    ngx_http_mcp_location_t *location;
    ngx_http_mcp_location_t *guard; /* nested locations inherit it */
    off_t                    client_max_body_size; /* as nginx merged it */

    ngx_addr_t  *engine;
    ngx_str_t    toolsets; /* space-separated */
    ngx_str_t    deny_tools;
    ngx_flag_t   audit_mode;
    ngx_array_t *origins; /* of ngx_str_t */
    ngx_flag_t   step_up;
    ngx_flag_t   anonymous;

    ngx_http_complex_value_t  *workspace;
    const ngx_http_mcp_rate_t *rate;
    ngx_http_mcp_trust_t      *trust;

    ngx_http_mcp_site_t      *site; /* nested locations inherit these three */
    ngx_flag_t                site_off;
    ngx_http_complex_value_t *country;
    ngx_http_mcp_place_t     *place;
} ngx_http_mcp_loc_conf_t;

typedef struct ngx_http_mcp_stream_s ngx_http_mcp_stream_t;

/* Returns what the request is to be finalized with. */
typedef ngx_int_t (*ngx_http_mcp_resume_pt)(ngx_http_request_t *r,
                                            ngx_int_t           rc);

typedef struct {
    ngx_http_request_t      *request;
    ngx_http_mcp_location_t *location;
    struct uuid              id;  /* $mcp_request_id */
    ngx_str_t                url; /* the resource */
    ngx_str_t                token;
    ngx_str_t                workspace;

    u_char                 digest[WIRE_DIGEST_SIZE]; /* of the token */
    ngx_http_mcp_resume_pt admitted;
    struct wire_principal  principal; /* zero unless the token is accepted */
    ngx_queue_t            waiting;   /* among the waiters of a look-up */
    ngx_http_mcp_resume_pt resume;    /* NULL unless it is waiting */

    ngx_http_mcp_call_t    call;
    ngx_http_mcp_stream_t *stream;

    struct str barred; /* why a valid token is refused */
    struct str cache_status;
    struct str rpc_method;
    struct str tool;

    unsigned has_pass:1;
    unsigned by_pass:1; /* a private site has let it in */
    unsigned late_body:1;
    unsigned outside:1; /* the token is for the trusted issuer to vouch for */
    unsigned counted:1; /* against a rate limit */
    unsigned left_phases:1; /* to wait, under "mcp_auth" or "mcp_site" */
    unsigned passed:1;      /* "mcp_auth" */
} ngx_http_mcp_ctx_t;

typedef ngx_int_t (*ngx_http_mcp_judge_pt)(ngx_http_mcp_ctx_t    *ctx,
                                           struct wire_principal *answer);

typedef struct {
    u_char                 digest[WIRE_DIGEST_SIZE]; /* its key in the cache */
    struct wire_frame     *frame;
    ngx_http_mcp_judge_pt  judge;
    ngx_http_mcp_resume_pt resume;
    ngx_str_t             *token; /* if that is what is asked about */
    ngx_flag_t guessable; /* a stranger can make up as many as they like */
} ngx_http_mcp_question_t;


extern ngx_module_t ngx_http_mcp_module;

extern ngx_command_t             ngx_http_mcp_commands[];
extern const ngx_http_mcp_rate_t ngx_http_mcp_default_rate;


/* ngx_http_mcp_directives.c */
ngx_int_t ngx_http_mcp_append_names(ngx_pool_t *pool, ngx_str_t *list,
                                    ngx_str_t *more);
char     *ngx_http_mcp_parse_engine(ngx_conf_t *cf, ngx_str_t text,
                                    ngx_addr_t **addr);

/* ngx_http_mcp_location.c */
ngx_int_t ngx_http_mcp_fault(ngx_conf_t *cf, ngx_http_mcp_location_t *loc,
                             const char *fmt, ...);
ngx_http_mcp_location_t *ngx_http_mcp_create_location(ngx_conf_t    *cf,
                                                      ngx_command_t *cmd);
char *ngx_http_mcp_claim_location(ngx_conf_t *cf, ngx_command_t *cmd,
                                  void *conf);
char *ngx_http_mcp_set_oauth(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
ngx_int_t ngx_http_mcp_merge_location(ngx_conf_t              *cf,
                                      ngx_http_mcp_loc_conf_t *prev,
                                      ngx_http_mcp_loc_conf_t *conf);

/* ngx_http_mcp_scim.c */
ngx_flag_t ngx_http_mcp_is_scim(ngx_http_request_t      *r,
                                ngx_http_mcp_location_t *loc);
ngx_int_t  ngx_http_mcp_find_directory(ngx_http_mcp_ctx_t    *ctx,
                                       ngx_http_mcp_resume_pt resume);
ngx_int_t  ngx_http_mcp_refuse_directory(ngx_http_request_t *r);

/* ngx_http_mcp_server.c */
ngx_int_t ngx_http_mcp_check_server(ngx_conf_t               *cf,
                                    ngx_http_core_srv_conf_t *cscf);

/* ngx_http_mcp_resource.c */
ngx_http_mcp_link_t *ngx_http_mcp_find_link(ngx_conf_t *cf, ngx_addr_t *addr);
ngx_int_t ngx_http_mcp_announce(ngx_conf_t *cf, ngx_http_mcp_loc_conf_t *conf,
                                ngx_http_mcp_location_t *loc);
ngx_int_t ngx_http_mcp_match_resource(ngx_pool_t              *pool,
                                      ngx_http_mcp_location_t *loc,
                                      ngx_str_t path, ngx_str_t *url);
ngx_int_t ngx_http_mcp_check_default_resource(ngx_conf_t              *cf,
                                              ngx_http_mcp_location_t *loc,
                                              ngx_str_t               *url);

/* ngx_http_mcp_content.c */
const char *ngx_http_mcp_find_detour(ngx_conf_t               *cf,
                                     ngx_http_core_loc_conf_t *clcf);
ngx_flag_t  ngx_http_mcp_sets_variable_of(ngx_conf_t               *cf,
                                          ngx_http_core_loc_conf_t *clcf,
                                          ngx_http_complex_value_t *value);
ngx_flag_t  ngx_http_mcp_has_content(ngx_conf_t               *cf,
                                     ngx_http_core_loc_conf_t *clcf);
void ngx_http_mcp_note_content(ngx_conf_t *cf, ngx_http_core_loc_conf_t *clcf,
                               ngx_flag_t guarded);
ngx_str_t *ngx_http_mcp_site_content(ngx_conf_t               *cf,
                                     ngx_http_core_srv_conf_t *cscf);

/* ngx_http_mcp_url.c */
char     *ngx_http_mcp_parse_origin(ngx_conf_t *cf, ngx_str_t *text,
                                    ngx_str_t *origin, ngx_flag_t secure);
char     *ngx_http_mcp_parse_resource(ngx_conf_t *cf, ngx_str_t text,
                                      ngx_str_t *url);
size_t    ngx_http_mcp_unescape(u_char *dst, u_char *src, size_t len);
ngx_int_t ngx_http_mcp_join_url(ngx_pool_t *pool, ngx_str_t *url,
                                ngx_str_t *origin, ngx_str_t *path);
ngx_int_t ngx_http_mcp_format(ngx_pool_t *pool, ngx_str_t *out, const char *fmt,
                              ...);

/* ngx_http_mcp_discovery.c */
ngx_int_t ngx_http_mcp_init_discovery(ngx_conf_t              *cf,
                                      ngx_http_mcp_srv_conf_t *mscf);
ngx_int_t ngx_http_mcp_discovery_handler(ngx_http_request_t *r);
ngx_int_t ngx_http_mcp_write_challenges(ngx_pool_t              *pool,
                                        ngx_http_mcp_srv_conf_t *mscf,
                                        ngx_http_mcp_location_t *loc);

/* ngx_http_mcp_handler.c */
ngx_int_t ngx_http_mcp_endpoint_handler(ngx_http_request_t *r);
ngx_int_t ngx_http_mcp_api_handler(ngx_http_request_t *r);
ngx_int_t ngx_http_mcp_page_handler(ngx_http_request_t *r);
off_t     ngx_http_mcp_request_limit(ngx_http_request_t      *r,
                                     ngx_http_mcp_location_t *loc);

/* ngx_http_mcp_admit.c */
ngx_http_mcp_ctx_t *ngx_http_mcp_create_ctx(ngx_http_request_t      *r,
                                            ngx_http_mcp_location_t *loc);
ngx_http_mcp_ctx_t *ngx_http_mcp_recover_ctx(ngx_http_request_t *r);
ngx_int_t           ngx_http_mcp_hold(ngx_http_request_t *r);
ngx_int_t           ngx_http_mcp_admit(ngx_http_mcp_ctx_t    *ctx,
                                       ngx_http_mcp_resume_pt admitted);
ngx_int_t           ngx_http_mcp_ask_for_token(ngx_http_request_t *r);
ngx_int_t           ngx_http_mcp_leave_phases(ngx_http_mcp_ctx_t *ctx);
ngx_int_t           ngx_http_mcp_rejoin_phases(ngx_http_mcp_ctx_t *ctx);

/* ngx_http_mcp_site.c */
char     *ngx_http_mcp_set_site(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
ngx_int_t ngx_http_mcp_add_site(ngx_conf_t *cf, ngx_http_mcp_loc_conf_t *conf);
ngx_int_t ngx_http_mcp_merge_site(ngx_conf_t *cf, ngx_http_mcp_loc_conf_t *prev,
                                  ngx_http_mcp_loc_conf_t *conf);

/* ngx_http_mcp_rivals.c */
ngx_int_t ngx_http_mcp_note_place(ngx_conf_t *cf, ngx_http_mcp_loc_conf_t *prev,
                                  ngx_http_mcp_loc_conf_t *conf);
ngx_int_t ngx_http_mcp_check_rivals(ngx_conf_t               *cf,
                                    ngx_http_core_srv_conf_t *cscf);

/* ngx_http_mcp_reader.c */
ngx_int_t                  ngx_http_mcp_reader_handler(ngx_http_request_t *r);
ngx_http_mcp_entry_mark_t *ngx_http_mcp_first_entry(ngx_http_request_t *r);
ngx_flag_t ngx_http_mcp_is_for_one_reader(ngx_http_request_t *r);

/* ngx_http_mcp_views.c */
ngx_int_t ngx_http_mcp_view_handler(ngx_http_request_t *r);

/* ngx_http_mcp_guard.c */
char     *ngx_http_mcp_set_auth(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
ngx_int_t ngx_http_mcp_guard_handler(ngx_http_request_t *r);
ngx_int_t ngx_http_mcp_guard_judge(ngx_http_request_t    *r,
                                   ngx_http_mcp_ctx_t    *ctx,
                                   struct wire_authority *authority);

/* ngx_http_mcp_recheck.c */
ngx_int_t ngx_http_mcp_recheck_start(ngx_http_mcp_ctx_t *ctx);

/* ngx_http_mcp_limit.c */
char           *ngx_http_mcp_set_rate_limit(ngx_conf_t *cf, ngx_command_t *cmd,
                                            void *conf);
ngx_shm_zone_t *ngx_http_mcp_limit_create(ngx_conf_t *cf);
ngx_int_t ngx_http_mcp_limit(ngx_http_request_t *r, ngx_http_mcp_payer_e payer);
ngx_int_t ngx_http_mcp_limit_check(ngx_http_request_t  *r,
                                   ngx_http_mcp_payer_e payer);
void      ngx_http_mcp_limit_charge(ngx_http_mcp_ctx_t *ctx, ngx_uint_t calls);

/* ngx_http_mcp_mask.c */
ngx_int_t ngx_http_mcp_mask_secrets(ngx_http_request_t *r);

/* ngx_http_mcp_cors.c */
ngx_table_elt_t *ngx_http_mcp_find_header(ngx_list_part_t **part, ngx_uint_t *i,
                                          struct str name);
ngx_int_t        ngx_http_mcp_allow_origin(ngx_http_request_t *r);
ngx_int_t ngx_http_mcp_preflight(ngx_http_request_t *r, struct str methods);

/* ngx_http_mcp_auth.c */
ngx_int_t ngx_http_mcp_bearer(ngx_http_request_t *r, ngx_str_t *token);
ngx_int_t ngx_http_mcp_authenticate(ngx_http_mcp_ctx_t    *ctx,
                                    ngx_http_mcp_resume_pt resume);
ngx_int_t ngx_http_mcp_find_role(ngx_http_mcp_ctx_t    *ctx,
                                 ngx_http_mcp_resume_pt resume);

/* ngx_http_mcp_trust.c */
char *ngx_http_mcp_set_trust(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
ngx_int_t  ngx_http_mcp_apply_trust(ngx_conf_t              *cf,
                                    ngx_http_mcp_loc_conf_t *conf,
                                    ngx_http_mcp_location_t *loc);
ngx_int_t  ngx_http_mcp_spell_scopes(ngx_pool_t              *pool,
                                     ngx_http_mcp_location_t *loc,
                                     ngx_str_t               *scopes);
ngx_flag_t ngx_http_mcp_is_own_token(ngx_str_t *token);
ngx_flag_t ngx_http_mcp_holds_own_token(ngx_str_t *token);

/* ngx_http_mcp_lookup.c */
ngx_int_t ngx_http_mcp_ask(ngx_http_mcp_ctx_t *ctx, ngx_http_mcp_question_t *q);
void      ngx_http_mcp_stop_waiting(ngx_http_mcp_ctx_t   *ctx,
                                    ngx_http_mcp_judge_pt judge);

/* ngx_http_mcp_forward.c */
struct str ngx_http_mcp_address(ngx_http_request_t *r);
ngx_int_t  ngx_http_mcp_forward(ngx_http_mcp_ctx_t *ctx);

/* ngx_http_mcp_stream.c */
ngx_int_t ngx_http_mcp_stream_start(ngx_http_mcp_ctx_t *ctx, struct str first);
ngx_int_t ngx_http_mcp_stream_send(ngx_http_mcp_ctx_t *ctx, struct str data,
                                   ngx_flag_t more);

/* ngx_http_mcp_reply.c */
ngx_int_t ngx_http_mcp_add_header(ngx_http_request_t *r, struct str name,
                                  struct str value);
void      ngx_http_mcp_set_content_type(ngx_http_request_t *r, struct str type);
/* If it returns true, the caller holds the request, and next() runs soon. */
ngx_flag_t   ngx_http_mcp_http2_defer(ngx_http_request_t       *r,
                                      ngx_http_event_handler_pt next);
ngx_event_t *ngx_http_mcp_http2_cork(ngx_http_request_t *r);
void         ngx_http_mcp_http2_uncork(ngx_event_t *corked);

ngx_int_t ngx_http_mcp_send(ngx_http_request_t *r, ngx_uint_t status,
                            struct str body);
ngx_int_t ngx_http_mcp_reply_as(ngx_http_request_t *r, ngx_uint_t status,
                                struct str type, struct str body);
ngx_int_t ngx_http_mcp_reply(ngx_http_request_t *r, ngx_uint_t status,
                             struct str json);
ngx_int_t ngx_http_mcp_refuse(ngx_http_request_t *r, ngx_int_t code);
ngx_int_t ngx_http_mcp_refuse_method(ngx_http_request_t *r, struct str allowed);
void      ngx_http_mcp_init_filter(void);

/* ngx_http_mcp_headers.c */
void      ngx_http_mcp_drop_site_headers(ngx_http_request_t *r);
ngx_int_t ngx_http_mcp_keep_from_caches(ngx_http_request_t *r);

/* ngx_http_mcp_counters.c */
ngx_shm_zone_t *ngx_http_mcp_counters_create(ngx_conf_t *cf, ngx_str_t *engine);
void            ngx_http_mcp_set_cache_status(ngx_http_mcp_ctx_t         *ctx,
                                              ngx_http_mcp_cache_status_e status);
void            ngx_http_mcp_count_response(ngx_http_mcp_location_t *loc,
                                            ngx_uint_t               status);
u_char *ngx_http_mcp_write_counters(ngx_http_mcp_link_t *link, u_char *p,
                                    u_char *last);

/* ngx_http_mcp_metrics.c */
char *ngx_http_mcp_set_metrics(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
ngx_int_t ngx_http_mcp_metrics_handler(ngx_http_request_t *r);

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

    return mlcf->location ? mlcf->location : mlcf->guard;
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
