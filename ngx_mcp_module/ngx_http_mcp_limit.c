/*
 * Rate limits. Each caller has the time at which its allowance will be whole
 * again, and a request moves that time on by one interval (the generic cell
 * rate algorithm). A caller whose time has passed needs no entry.
 */

#include "ngx_http_mcp.h"

#include <openssl/rand.h>


#define NGX_HTTP_MCP_SECOND   ((uint64_t) 1000000000) /* times are in ns */
#define NGX_HTTP_MCP_MAX_RATE 100000000

#define NGX_HTTP_MCP_REFUSAL_DELAY 100 /* ms */

#define NGX_HTTP_MCP_SETS 16384
#define NGX_HTTP_MCP_WAYS 4

/* The people of a hosted client all come to the pages from a few addresses. */
#define NGX_HTTP_MCP_PAGE_FACTOR 10


typedef struct {
    uint64_t key;
    uint64_t whole_at;
} ngx_http_mcp_meter_t;

/* Addresses are cheap, so they get no chance to push out a grant. */
typedef struct {
    ngx_http_mcp_meter_t grants[NGX_HTTP_MCP_SETS][NGX_HTTP_MCP_WAYS];
    ngx_http_mcp_meter_t addresses[NGX_HTTP_MCP_SETS][NGX_HTTP_MCP_WAYS];
    uint64_t             seed;
} ngx_http_mcp_meters_t;


const ngx_http_mcp_rate_t ngx_http_mcp_default_rate = {
    .interval = NGX_HTTP_MCP_SECOND / 100,
    .burst = 1000,
};


static uint64_t
ngx_http_mcp_limit_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;

    return hash ^ (hash >> 32);
}


/* The caller's own meter, or else the one that is nearest to being whole. */
static ngx_http_mcp_meter_t *
ngx_http_mcp_limit_find_locked(ngx_http_mcp_meter_t *set, uint64_t key)
{
    ngx_http_mcp_meter_t *m, *idlest = set;

    for (m = set; m < set + NGX_HTTP_MCP_WAYS; m++) {
        if (m->key == key) {
            return m;
        }

        idlest = (m->whole_at < idlest->whole_at) ? m : idlest;
    }

    *idlest = (ngx_http_mcp_meter_t){ .key = key };

    return idlest;
}


/* Returns how long the caller must wait, or 0. A debt is never refused. */
static uint64_t
ngx_http_mcp_limit_spend(ngx_http_request_t *r, ngx_http_mcp_payer_e payer,
                         ngx_uint_t calls, ngx_flag_t debt)
{
    uint64_t                  key, now, owed, room, interval, who[2] = { 0 };
    struct str                address;
    ngx_slab_pool_t          *shpool;
    ngx_http_mcp_ctx_t       *ctx;
    ngx_http_mcp_meter_t     *meter;
    ngx_http_mcp_meters_t    *meters;
    ngx_http_mcp_loc_conf_t  *mlcf;
    ngx_http_mcp_main_conf_t *mmcf;

    mlcf = ngx_http_get_module_loc_conf(r, ngx_http_mcp_module);
    interval = mlcf->rate->interval;

    if (interval == 0) {
        return 0;
    }

    room = interval * mlcf->rate->burst;
    interval /= (payer == NGX_HTTP_MCP_VISITOR) ? NGX_HTTP_MCP_PAGE_FACTOR : 1;
    room -= interval;

    if (payer == NGX_HTTP_MCP_GRANT) {
        ctx = ngx_http_get_module_ctx(r, ngx_http_mcp_module);
        ngx_memcpy(who, &ctx->principal.authority.grant, sizeof(who));

    } else if ((address = ngx_http_mcp_address(r)).len) {
        /* one IPv6 subscriber has a whole /64 */
        ngx_memcpy(who, address.ptr, ngx_min(address.len, sizeof(who[0])));
        who[1] = address.len;
    }

    mmcf = ngx_http_get_module_main_conf(r, ngx_http_mcp_module);
    shpool = (ngx_slab_pool_t *) mmcf->limits->shm.addr;
    meters = shpool->data;

    key = ngx_http_mcp_limit_mix(meters->seed, who[0]);
    key = ngx_http_mcp_limit_mix(key, who[1]);
    key = ngx_http_mcp_limit_mix(key, interval);
    key = ngx_http_mcp_limit_mix(key, mlcf->rate->burst << 8 | payer);

    now = (uint64_t) ngx_current_msec * (NGX_HTTP_MCP_SECOND / 1000);

    ngx_shmtx_lock(&shpool->mutex);

    meter = ngx_http_mcp_limit_find_locked(
        (payer == NGX_HTTP_MCP_GRANT
             ? meters->grants
             : meters->addresses)[key % NGX_HTTP_MCP_SETS],
        key);

    owed = (meter->whole_at > now) ? meter->whole_at - now : 0;

    if (debt || owed <= room) {
        meter->whole_at = now + owed + interval * calls;
    }

    ngx_shmtx_unlock(&shpool->mutex);

    return (owed > room) ? owed - room : 0;
}


static ngx_int_t
ngx_http_mcp_limit_answer(ngx_http_request_t *r, uint64_t wait)
{
    ngx_str_t seconds;

    if (wait == 0) {
        return NGX_OK;
    }

    if (ngx_http_mcp_format(r->pool, &seconds, "%uL",
                            (wait - 1) / NGX_HTTP_MCP_SECOND + 1)
            != NGX_OK
        || ngx_http_mcp_add_header(r, STR("Retry-After"),
                                   ngx_http_mcp_str(seconds))
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    return NGX_HTTP_TOO_MANY_REQUESTS;
}


/* Counts the request. Past the limit it sets Retry-After, and returns 429. */
ngx_int_t
ngx_http_mcp_limit(ngx_http_request_t *r, ngx_http_mcp_payer_e payer)
{
    uint64_t wait = ngx_http_mcp_limit_spend(r, payer, 1, 0);

    /* an agent that retries at once would otherwise keep a worker busy */

    if (wait && payer == NGX_HTTP_MCP_GRANT) {
        r->connection->write->delayed = 1;
        ngx_add_timer(r->connection->write, NGX_HTTP_MCP_REFUSAL_DELAY);
    }

    return ngx_http_mcp_limit_answer(r, wait);
}


/* The same, but counts nothing. */
ngx_int_t
ngx_http_mcp_limit_check(ngx_http_request_t *r, ngx_http_mcp_payer_e payer)
{
    return ngx_http_mcp_limit_answer(r,
                                     ngx_http_mcp_limit_spend(r, payer, 0, 0));
}


/* Counts the further calls of a batch that has been let in. */
void
ngx_http_mcp_limit_charge(ngx_http_mcp_ctx_t *ctx, ngx_uint_t calls)
{
    (void) ngx_http_mcp_limit_spend(
        ctx->request,
        ctx->token.len ? NGX_HTTP_MCP_GRANT : NGX_HTTP_MCP_ANONYMOUS, calls, 1);
}


/* Returns 0 unless the text is a number in range. */
static uint64_t
ngx_http_mcp_limit_number(struct str text)
{
    ngx_int_t n = ngx_atoi((u_char *) text.ptr, text.len);

    return (n < 0 || n > NGX_HTTP_MCP_MAX_RATE) ? 0 : (uint64_t) n;
}


char *
ngx_http_mcp_set_rate_limit(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    uint64_t                 count, period;
    ngx_str_t               *value = cf->args->elts;
    struct str               text = ngx_http_mcp_str(value[1]);
    ngx_http_mcp_rate_t     *rate;
    ngx_http_mcp_loc_conf_t *mlcf = conf;

    if (mlcf->rate) {
        return "is duplicate";
    }

    mlcf->rate = rate = ngx_pcalloc(cf->pool, sizeof(ngx_http_mcp_rate_t));
    if (rate == NULL) {
        return NGX_CONF_ERROR;
    }

    if (str_is(text, "off") && cf->args->nelts == 2) {
        return NGX_CONF_OK;
    }

    period = str_ends(text, "r/s") ? 1 : str_ends(text, "r/m") ? 60 : 0;
    count =
        period ? ngx_http_mcp_limit_number(str_head(text, text.len - 3)) : 0;

    if (count == 0) {
        return "takes a rate such as \"100r/s\" or \"600r/m\", or \"off\"";
    }

    rate->interval = period * NGX_HTTP_MCP_SECOND / count;
    rate->burst = count;

    if (cf->args->nelts == 3) {
        text = ngx_http_mcp_str(value[2]);
        rate->burst = str_starts(text, "burst=")
                          ? ngx_http_mcp_limit_number(str_skip(text, 6))
                          : 0;
    }

    return rate->burst ? NGX_CONF_OK
                       : "takes \"burst=N\" after the rate, with N at least 1";
}


static ngx_int_t
ngx_http_mcp_limit_init_zone(ngx_shm_zone_t *zone, void *old)
{
    ngx_slab_pool_t       *shpool = (ngx_slab_pool_t *) zone->shm.addr;
    ngx_http_mcp_meters_t *meters;

    /* a reload keeps the zone, and so gives nobody a new allowance */

    if (shpool->data) {
        return NGX_OK;
    }

    shpool->data = meters = ngx_slab_calloc(shpool, sizeof(*meters));

    return meters
                   && RAND_bytes((u_char *) &meters->seed, sizeof(meters->seed))
                          == 1
               ? NGX_OK
               : NGX_ERROR;
}


ngx_shm_zone_t *
ngx_http_mcp_limit_create(ngx_conf_t *cf)
{
    ngx_str_t       name = ngx_string("mcp_rate_limit");
    ngx_shm_zone_t *zone;

    zone = ngx_shared_memory_add(
        cf, &name, sizeof(ngx_http_mcp_meters_t) + 16 * ngx_pagesize,
        &ngx_http_mcp_module);

    if (zone) {
        zone->init = ngx_http_mcp_limit_init_zone;
    }

    return zone;
}
