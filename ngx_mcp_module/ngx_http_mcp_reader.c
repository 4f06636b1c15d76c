/*
 * The gate of "mcp_site". Like "mcp_auth" it runs first in the rewrite phase,
 * so neither "satisfy any" nor "return" nor a cache in the location comes
 * before it.
 */

#include "ngx_http_mcp.h"

#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>


#define NGX_HTTP_MCP_PASS_LEN 64

/* Escaped again, a longer address would not fit in nginx's request line. */
#define NGX_HTTP_MCP_MAX_NEXT 2048

/* How long a site that was public waits for an engine that has no lease. */
#define NGX_HTTP_MCP_PATIENCE 100 /* ms */


/* Marks are clean-ups of the pool, which outlast redirects and see the log. */
static void
ngx_http_mcp_reader_unmark(void *data)
{
}


static ngx_http_mcp_entry_mark_t *
ngx_http_mcp_reader_next_mark(ngx_pool_cleanup_t **cln)
{
    ngx_pool_cleanup_t *here;

    while ((here = *cln) != NULL) {
        *cln = here->next;

        if (here->handler == ngx_http_mcp_reader_unmark) {
            return here->data;
        }
    }

    return NULL;
}


ngx_http_mcp_entry_mark_t *
ngx_http_mcp_first_entry(ngx_http_request_t *r)
{
    ngx_pool_cleanup_t        *cln = r->pool->cleanup;
    ngx_http_mcp_entry_mark_t *mark, *oldest = NULL;

    while ((mark = ngx_http_mcp_reader_next_mark(&cln)) != NULL) {
        oldest = mark;
    }

    return oldest;
}


static ngx_flag_t
ngx_http_mcp_reader_has_entered(ngx_http_request_t  *r,
                                ngx_http_mcp_site_t *site)
{
    ngx_pool_cleanup_t        *cln = r->pool->cleanup;
    ngx_http_mcp_entry_mark_t *mark;

    do {
        mark = ngx_http_mcp_reader_next_mark(&cln);
    } while (mark && mark->site != site);

    return mark != NULL;
}


/* Whether the response is a gate's refusal, or needed a pass. */
ngx_flag_t
ngx_http_mcp_is_for_one_reader(ngx_http_request_t *r)
{
    ngx_pool_cleanup_t        *cln = r->pool->cleanup;
    ngx_http_mcp_loc_conf_t   *mlcf;
    ngx_http_mcp_entry_mark_t *mark;

    mlcf = ngx_http_get_module_loc_conf(r, ngx_http_mcp_module);

    do {
        mark = ngx_http_mcp_reader_next_mark(&cln);
    } while (mark && !mark->by_pass);

    return mark
           || (mlcf->site && !ngx_http_mcp_reader_has_entered(r, mlcf->site));
}


static ngx_int_t
ngx_http_mcp_reader_enter(ngx_http_request_t *r, ngx_flag_t by_pass)
{
    ngx_pool_cleanup_t      *cln;
    ngx_http_mcp_loc_conf_t *mlcf;

    mlcf = ngx_http_get_module_loc_conf(r, ngx_http_mcp_module);

    cln = ngx_pool_cleanup_add(r->pool, sizeof(ngx_http_mcp_entry_mark_t));
    if (cln == NULL) {
        return NGX_ERROR;
    }

    cln->handler = ngx_http_mcp_reader_unmark;
    *(ngx_http_mcp_entry_mark_t *) cln->data =
        (ngx_http_mcp_entry_mark_t){ mlcf->site, r->uri, mlcf->country,
                                     by_pass };

    return NGX_DECLINED;
}


/* With no lease and no answer, the last word on the site stands for a day. */
static ngx_flag_t
ngx_http_mcp_reader_is_open(ngx_http_mcp_site_t *site)
{
    ngx_http_mcp_site_memory_t *memory = site->memory->data;

    return ngx_http_mcp_clock() < site->pages->link->lease.until
               ? site->open
               : site->cut_off && ngx_http_mcp_clock() < memory->public_until;
}


static ngx_int_t
ngx_http_mcp_reader_tell(ngx_http_request_t *r, ngx_uint_t status,
                         struct str text)
{
    if (ngx_http_mcp_add_header(r, STR("Cache-Control"), STR("no-store"))
        != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_mcp_reply_as(r, status, STR("text/plain"), text);
}


static ngx_int_t
ngx_http_mcp_reader_send_to_sign_in(ngx_http_request_t  *r,
                                    ngx_http_mcp_site_t *site)
{
    ngx_str_t  url, next, here = r->unparsed_uri;
    struct str text = STR("This site is private. Sign in to read it.\n");

    if (!(r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))) {
        return ngx_http_mcp_reader_tell(r, NGX_HTTP_FORBIDDEN, text);
    }

    here.len = here.len > NGX_HTTP_MCP_MAX_NEXT ? 1 : here.len;

    next.data = ngx_pnalloc(r->pool, 3 * here.len);
    if (next.data == NULL) {
        return NGX_ERROR;
    }

    next.len =
        ngx_escape_uri(next.data, here.data, here.len, NGX_ESCAPE_URI_COMPONENT)
        - (uintptr_t) next.data;

    if (ngx_http_mcp_format(r->pool, &url, "%Vsign-in?next=%V",
                            &site->pages->url, &next)
            != NGX_OK
        || ngx_http_mcp_add_header(r, STR("Location"), ngx_http_mcp_str(url))
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_http_mcp_reader_tell(r, NGX_HTTP_SEE_OTHER, text);
}


static ngx_int_t
ngx_http_mcp_reader_judge(ngx_http_mcp_ctx_t    *ctx,
                          struct wire_principal *answer)
{
    switch (answer->verdict) {

    case WIRE_TOKEN_GOOD:
        ctx->by_pass = !str_is(answer->scope, WIRE_SITE_PUBLIC);
        return NGX_OK;

    case WIRE_TOKEN_BAD:
        return NGX_HTTP_UNAUTHORIZED;

    case WIRE_TOKEN_BARRED:
        ngx_log_error(NGX_LOG_ERR, ctx->request->connection->log, 0,
                      "mcp: \"mcp_site\" names \"%V\", which is no workspace, "
                      "so the site is shut",
                      &ctx->workspace);
        return NGX_HTTP_NOT_FOUND;

    default:
        return NGX_HTTP_SERVICE_UNAVAILABLE;
    }
}


static ngx_int_t
ngx_http_mcp_reader_checked(ngx_http_request_t *r, ngx_int_t rc)
{
    ngx_http_mcp_ctx_t      *ctx;
    ngx_http_mcp_loc_conf_t *mlcf;

    ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);
    mlcf = ngx_http_get_module_loc_conf(r, ngx_http_mcp_module);

    if (rc == NGX_HTTP_SERVICE_UNAVAILABLE) {
        mlcf->site->cut_off = 1;
        rc = ngx_http_mcp_reader_is_open(mlcf->site) ? NGX_OK : rc;
    }

    if (rc == NGX_HTTP_UNAUTHORIZED && ctx->has_pass) {
        rc = ngx_http_mcp_limit(r, NGX_HTTP_MCP_BAD_TOKEN);
        rc = (rc == NGX_OK) ? NGX_HTTP_UNAUTHORIZED : rc;
    }

    switch (rc) {

    case NGX_OK:
        return ngx_http_mcp_reader_enter(r, ctx->by_pass) == NGX_ERROR
                   ? NGX_ERROR
                   : ngx_http_mcp_rejoin_phases(ctx);

    case NGX_HTTP_UNAUTHORIZED:
        return ngx_http_mcp_reader_send_to_sign_in(r, mlcf->site);

    case NGX_HTTP_NOT_FOUND:
    case NGX_HTTP_SERVICE_UNAVAILABLE:
        return ngx_http_mcp_add_header(r, STR("Retry-After"), STR("1"))
                       == NGX_OK
                   ? ngx_http_mcp_reader_tell(
                       r, NGX_HTTP_SERVICE_UNAVAILABLE,
                       STR("This site is unavailable. Try again shortly.\n"))
                   : NGX_ERROR;

    default:
        return ngx_http_mcp_refuse(r, rc);
    }
}


/* Whether it would be served if the engine gave no answer. */
static ngx_flag_t
ngx_http_mcp_reader_can_do_without(ngx_http_mcp_site_t *site)
{
    ngx_http_mcp_site_memory_t *memory = site->memory->data;

    return ngx_http_mcp_clock() < memory->public_until
           && ngx_http_mcp_clock() >= site->pages->link->lease.until;
}


static void
ngx_http_mcp_reader_lose_patience(ngx_event_t *ev)
{
    ngx_http_mcp_ctx_t      *ctx = ev->data;
    ngx_http_mcp_loc_conf_t *mlcf;

    mlcf = ngx_http_get_module_loc_conf(ctx->request, ngx_http_mcp_module);

    if (ctx->resume && ngx_http_mcp_reader_can_do_without(mlcf->site)) {
        ngx_http_mcp_stop_waiting(ctx, ngx_http_mcp_reader_judge);
    }
}


static void
ngx_http_mcp_reader_stop_timer(void *data)
{
    ngx_event_t *ev = data;

    if (ev->timer_set) {
        ngx_del_timer(ev);
    }
}


static ngx_int_t
ngx_http_mcp_reader_wait(ngx_http_mcp_ctx_t *ctx, ngx_http_mcp_site_t *site)
{
    ngx_http_cleanup_t *cln;

    if (ngx_http_mcp_reader_can_do_without(site)) {
        cln = ngx_http_cleanup_add(ctx->request, sizeof(ngx_event_t));
        if (cln == NULL) {
            return NGX_ERROR;
        }

        cln->handler = ngx_http_mcp_reader_stop_timer;
        *(ngx_event_t *) cln->data = (ngx_event_t){
            .data = ctx,
            .handler = ngx_http_mcp_reader_lose_patience,
            .log = ctx->request->connection->log,
        };

        ngx_add_timer((ngx_event_t *) cln->data, NGX_HTTP_MCP_PATIENCE);
    }

    return ngx_http_mcp_leave_phases(ctx);
}


static struct str
ngx_http_mcp_reader_pass(ngx_http_request_t *r, ngx_http_mcp_site_t *site)
{
    struct str       pair, rest;
    ngx_uint_t       i = 0;
    ngx_table_elt_t *h;
    ngx_list_part_t *part = &r->headers_in.headers.part;

    while ((h = ngx_http_mcp_find_header(&part, &i, STR("cookie"))) != NULL) {
        for (rest = ngx_http_mcp_str(h->value); rest.len; /* void */) {
            pair = str_cut(&rest, ';');
            pair = str_skip(pair, str_starts(pair, " "));

            if (str_eq(str_cut(&pair, '='), ngx_http_mcp_str(site->cookie))
                && pair.len == NGX_HTTP_MCP_PASS_LEN)
            {
                return pair;
            }
        }
    }

    return STR_NONE;
}


static ngx_int_t
ngx_http_mcp_reader_ask(ngx_http_request_t *r, ngx_http_mcp_site_t *site)
{
    SHA256_CTX          sha;
    ngx_int_t           rc;
    struct wire_frame   frame;
    ngx_http_mcp_ctx_t *ctx;
    struct str          pass = ngx_http_mcp_reader_pass(r, site);

    ngx_http_mcp_question_t q = {
        .frame = &frame,
        .judge = ngx_http_mcp_reader_judge,
        .resume = ngx_http_mcp_reader_checked,
        .guessable = (pass.len != 0),
    };

    ctx = ngx_http_mcp_create_ctx(r, site->pages);
    if (ctx == NULL) {
        return NGX_ERROR;
    }

    ctx->workspace = site->workspace;
    ctx->has_pass = q.guessable;

    frame.type = WIRE_READER;
    frame.reader.workspace = ngx_http_mcp_str(site->workspace);

    /* a digest even of no pass: the engine notes only what the watch asks */

    frame.reader.pass = (struct str){ (char *) ctx->digest, WIRE_DIGEST_SIZE };

    SHA256_Init(&sha);
    SHA256_Update(&sha, pass.ptr, pass.len);
    SHA256_Final(ctx->digest, &sha);

    /* no header holds a line feed, so no token or role has this key */

    SHA256_Init(&sha);
    SHA256_Update(&sha, "\n", 1);
    SHA256_Update(&sha, ctx->digest, WIRE_DIGEST_SIZE);
    SHA256_Update(&sha, site->workspace.data, site->workspace.len);
    SHA256_Final(q.digest, &sha);

    rc = ngx_http_mcp_ask(ctx, &q);

    return rc == NGX_AGAIN ? ngx_http_mcp_reader_wait(ctx, site)
                           : ngx_http_mcp_reader_checked(r, rc);
}


ngx_int_t
ngx_http_mcp_reader_handler(ngx_http_request_t *r)
{
    ngx_http_mcp_loc_conf_t *mlcf;

    mlcf = ngx_http_get_module_loc_conf(r, ngx_http_mcp_module);

    if (mlcf->site == NULL || ngx_http_mcp_reader_has_entered(r, mlcf->site)) {
        return NGX_DECLINED;
    }

    /* a subrequest may go where anyone may, or its main request has been */

    if (ngx_http_mcp_reader_is_open(mlcf->site)) {
        return r == r->main ? ngx_http_mcp_reader_enter(r, 0) : NGX_DECLINED;
    }

    return r == r->main ? ngx_http_mcp_reader_ask(r, mlcf->site)
                        : NGX_HTTP_FORBIDDEN;
}
