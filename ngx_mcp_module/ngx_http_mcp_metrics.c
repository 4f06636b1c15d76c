/* "mcp_metrics": Prometheus text, or whether this node can serve. */

#include "ngx_http_mcp.h"


#define NGX_HTTP_MCP_PATIENCE    1000 /* ms */
#define NGX_HTTP_MCP_OWN_METRICS 8192 /* bytes, at most */


typedef struct {
    ngx_http_request_t  *request;
    ngx_http_mcp_link_t *link;
    ngx_http_mcp_call_t  call;
    ngx_event_t          timer;
} ngx_http_mcp_scrape_t;


char *
ngx_http_mcp_set_metrics(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_str_t               *value = cf->args->elts;
    ngx_http_mcp_loc_conf_t *mlcf = conf;
    char                    *rv = ngx_http_mcp_claim_location(cf, cmd, conf);

    if (rv != NGX_CONF_OK || cf->args->nelts == 1) {
        return rv;
    }

    mlcf->location->remote = str_is(ngx_http_mcp_str(value[1]), "remote");
    mlcf->location->readiness = str_is(ngx_http_mcp_str(value[1]), "readiness");

    return mlcf->location->remote || mlcf->location->readiness
               ? NGX_CONF_OK
               : "takes no parameter but \"remote\" or \"readiness\"";
}


/* Behind a balancer on this host, everyone comes from loopback. */
static ngx_flag_t
ngx_http_mcp_is_relayed(ngx_http_request_t *r)
{
    struct str       name;
    ngx_uint_t       i = 0;
    ngx_table_elt_t *h;
    ngx_list_part_t *part = &r->headers_in.headers.part;

    while ((h = ngx_http_mcp_next_header(&part, &i)) != NULL) {
        name = (struct str){ (char *) h->lowcase_key, h->key.len };

        if (str_starts(name, "x-forwarded-") || str_is(name, "forwarded")
            || str_is(name, "via") || str_ends(name, "-ip"))
        {
            return 1;
        }
    }

    /* a bare "proxy_pass" adds no header, but speaks HTTP/1.0 */

    return r->connection->proxy_protocol != NULL
           || r->http_version < NGX_HTTP_VERSION_11;
}


static ngx_flag_t
ngx_http_mcp_is_local(ngx_http_request_t *r)
{
    struct str address = ngx_http_mcp_address(r);
    struct str loopback6 = { (char *) &in6addr_loopback,
                             sizeof(in6addr_loopback) };

    return (address.len == 0 || str_eq(address, loopback6)
            || (address.len == sizeof(in_addr_t)
                && address.ptr[0] == IN_LOOPBACKNET))
           && !ngx_http_mcp_is_relayed(r);
}


static ngx_flag_t
ngx_http_mcp_is_ready(ngx_http_mcp_link_t *link)
{
    return ngx_http_mcp_clock() < link->lease.until;
}


static ngx_int_t
ngx_http_mcp_send_text(ngx_http_request_t *r, ngx_uint_t status,
                       struct str text)
{
    ngx_http_mcp_set_content_type(
        r, STR("text/plain; version=0.0.4; charset=utf-8"));

    return ngx_http_mcp_add_header(r, STR("Cache-Control"), STR("no-store"))
                   == NGX_OK
               ? ngx_http_mcp_send(r, status, text)
               : NGX_ERROR;
}


static ngx_int_t
ngx_http_mcp_send_readiness(ngx_http_request_t *r, ngx_http_mcp_link_t *link)
{
    if (ngx_http_mcp_is_ready(link)) {
        return ngx_http_mcp_send_text(r, NGX_HTTP_OK, STR("ready\n"));
    }

    if (ngx_http_mcp_add_header(r, STR("Retry-After"), STR("1")) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_mcp_send_text(r, NGX_HTTP_SERVICE_UNAVAILABLE,
                                  STR("not ready\n"));
}


/* The engine's text is absent if it did not answer. */
static ngx_int_t
ngx_http_mcp_report(ngx_http_request_t *r, struct str engine)
{
    u_char                  *text, *p, *last;
    ngx_http_mcp_location_t *loc = ngx_http_mcp_location(r);

    if (loc->readiness) {
        return ngx_http_mcp_send_readiness(r, loc->link);
    }

    text = ngx_pnalloc(r->pool, NGX_HTTP_MCP_OWN_METRICS + engine.len);
    if (text == NULL) {
        return NGX_ERROR;
    }

    last = text + NGX_HTTP_MCP_OWN_METRICS;

    p = ngx_slprintf(text, last,
                     NGX_HTTP_MCP_METRIC("mcp_ready", "gauge",
                                         "Whether this node can serve calls."));
    p = ngx_slprintf(p, last, "mcp_ready %i\n",
                     ngx_http_mcp_is_ready(loc->link));

    p = ngx_slprintf(p, last,
                     NGX_HTTP_MCP_METRIC("mcp_engine_up", "gauge",
                                         "Whether the engine answered."));
    p = ngx_slprintf(p, last, "mcp_engine_up %d\n", engine.ptr != NULL);

    p = ngx_http_mcp_write_counters(loc->link, p, last);

    if (engine.ptr) {
        p = ngx_cpymem(p, engine.ptr, engine.len);
    }

    return ngx_http_mcp_send_text(
        r, NGX_HTTP_OK, (struct str){ (char *) text, (size_t) (p - text) });
}


static void
ngx_http_mcp_scrape_cleanup(void *data)
{
    ngx_http_mcp_scrape_t *scrape = data;

    ngx_http_mcp_link_finish(scrape->link, &scrape->call);

    if (scrape->timer.timer_set) {
        ngx_del_timer(&scrape->timer);
    }
}


static void
ngx_http_mcp_scrape_handler(ngx_http_mcp_call_t *call, struct wire_frame *frame)
{
    ngx_http_mcp_scrape_t *scrape = call->data;
    ngx_http_request_t    *r = scrape->request;
    ngx_connection_t      *c = r->connection;

    ngx_http_set_log_request(c->log, r);
    ngx_http_mcp_scrape_cleanup(scrape);

    ngx_http_finalize_request(
        r, ngx_http_mcp_report(r, frame && frame->type == WIRE_DATA
                                      ? frame->data.body
                                      : STR_NONE));
    ngx_http_run_posted_requests(c);
}


static void
ngx_http_mcp_scrape_timed_out(ngx_event_t *ev)
{
    ngx_http_mcp_scrape_handler(ev->data, NULL);
}


static ngx_int_t
ngx_http_mcp_scrape(ngx_http_request_t *r, ngx_http_mcp_link_t *link)
{
    ngx_http_cleanup_t    *cln;
    ngx_http_mcp_scrape_t *scrape;
    struct wire_frame      frame = { .type = WIRE_METRICS };

    cln = ngx_http_cleanup_add(r, sizeof(ngx_http_mcp_scrape_t));
    if (cln == NULL) {
        return NGX_ERROR;
    }

    cln->handler = ngx_http_mcp_scrape_cleanup;
    scrape = cln->data;

    *scrape = (ngx_http_mcp_scrape_t){
        .request = r,
        .link = link,
        .call = { .handler = ngx_http_mcp_scrape_handler, .data = scrape },
        .timer = { .handler = ngx_http_mcp_scrape_timed_out,
                   .data = &scrape->call,
                   .log = r->connection->log },
    };

    if (ngx_http_mcp_link_call(link, &scrape->call, &frame) == NULL) {
        return ngx_http_mcp_report(r, STR_NONE);
    }

    ngx_add_timer(&scrape->timer, NGX_HTTP_MCP_PATIENCE);

    return ngx_http_mcp_hold(r);
}


ngx_int_t
ngx_http_mcp_metrics_handler(ngx_http_request_t *r)
{
    ngx_int_t                rc;
    ngx_http_mcp_location_t *loc = ngx_http_mcp_location(r);

    if (r != r->main) {
        return NGX_HTTP_FORBIDDEN;
    }

    if (!(r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))) {
        return ngx_http_mcp_refuse_method(r, STR("GET, HEAD"));
    }

    rc = ngx_http_discard_request_body(r);
    if (rc != NGX_OK) {
        return rc;
    }

    if (!loc->readiness && !loc->remote && !ngx_http_mcp_is_local(r)) {
        return ngx_http_mcp_send_text(
            r, NGX_HTTP_FORBIDDEN,
            STR("Metrics are for this host alone, unless nginx.conf says "
                "\"mcp_metrics remote\".\n"));
    }

    /* a worker that has only just started gets its lease ahead of the answer */

    return loc->readiness && loc->link->lease.epoch
               ? ngx_http_mcp_send_readiness(r, loc->link)
               : ngx_http_mcp_scrape(r, loc->link);
}
