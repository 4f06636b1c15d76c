/*
 * A hash table of cells that are all one size, so evicting an entry always
 * makes room for another. Good and bad tokens have separate shelves of cells:
 * a flood of bad ones can evict only its own kind.
 */

#include "ngx_http_mcp_cache.h"

#include <openssl/rand.h>

#include "link/revoked.h"


#define NGX_HTTP_MCP_ZONE_PER_BUCKET 256 /* bytes */
#define NGX_HTTP_MCP_BAD_SHARE       32  /* one cell in so many */
#define NGX_HTTP_MCP_MAX_TEXT        4096
#define NGX_HTTP_MCP_STRINGS         4
#define NGX_HTTP_MCP_CELL_TEXT       (sizeof(ngx_http_mcp_entry_t) - sizeof(void *))


typedef union ngx_http_mcp_cell_u   ngx_http_mcp_cell_t;
typedef struct ngx_http_mcp_entry_s ngx_http_mcp_entry_t;

struct ngx_http_mcp_entry_s {
    ngx_http_mcp_entry_t *next; /* in its bucket */
    ngx_queue_t           queue;
    u_char                digest[WIRE_DIGEST_SIZE];
    uint64_t              epoch;
    uint64_t              counter;
    uint64_t              expires;
    struct wire_authority authority;
    struct uuid           workspace;
    uint16_t              lengths[NGX_HTTP_MCP_STRINGS];
    uint8_t               verdict;
    ngx_http_mcp_cell_t  *text; /* the strings, end to end */
};

union ngx_http_mcp_cell_u {
    ngx_http_mcp_entry_t entry;

    struct {
        ngx_http_mcp_cell_t *next; /* more text, or the next free cell */
        u_char               text[NGX_HTTP_MCP_CELL_TEXT];
    };
};

typedef struct {
    ngx_queue_t          queue; /* the most recently used first */
    ngx_http_mcp_cell_t *free;
    ngx_http_mcp_cell_t *unused; /* not touched yet, so they cost no memory */
    ngx_http_mcp_cell_t *end;
} ngx_http_mcp_shelf_t;

typedef struct {
    struct revoked        revoked;
    ngx_http_mcp_shelf_t  good;
    ngx_http_mcp_shelf_t  bad; /* its cells follow the good ones */
    uint64_t              seed;
    size_t                nbuckets;
    ngx_http_mcp_entry_t *buckets[];
} ngx_http_mcp_shctx_t;

struct ngx_http_mcp_cache_s {
    ngx_slab_pool_t      *shpool;
    ngx_http_mcp_shctx_t *sh;
};


static void
ngx_http_mcp_cache_strings(struct wire_principal *principal,
                           struct str            *strings[NGX_HTTP_MCP_STRINGS])
{
    strings[0] = &principal->resource;
    strings[1] = &principal->user;
    strings[2] = &principal->client;
    strings[3] = &principal->scope;
}


static ngx_http_mcp_shelf_t *
ngx_http_mcp_cache_shelf(ngx_http_mcp_shctx_t *sh, ngx_http_mcp_entry_t *entry)
{
    return entry < &sh->good.end->entry ? &sh->good : &sh->bad;
}


/* Returns the pointer to the token's entry, or the NULL that ends its bucket.
 */
static ngx_http_mcp_entry_t **
ngx_http_mcp_cache_find_locked(ngx_http_mcp_shctx_t *sh, u_char *digest)
{
    uint64_t               hash;
    ngx_http_mcp_entry_t **place;

    /* the seed keeps anyone from choosing tokens that share a bucket */

    ngx_memcpy(&hash, digest, sizeof(hash));
    place = &sh->buckets[(hash * sh->seed >> 32) % sh->nbuckets];

    while (*place
           && ngx_memcmp((*place)->digest, digest, WIRE_DIGEST_SIZE) != 0) {
        place = &(*place)->next;
    }

    return place;
}


static void
ngx_http_mcp_cache_delete_locked(ngx_http_mcp_shctx_t *sh,
                                 ngx_http_mcp_entry_t *entry)
{
    ngx_http_mcp_cell_t  *cell, *next;
    ngx_http_mcp_shelf_t *shelf;

    *ngx_http_mcp_cache_find_locked(sh, entry->digest) = entry->next;
    ngx_queue_remove(&entry->queue);

    shelf = ngx_http_mcp_cache_shelf(sh, entry);

    cell = (ngx_http_mcp_cell_t *) entry;
    cell->next = cell->entry.text;

    for (/* void */; cell; cell = next) {
        next = cell->next;
        cell->next = shelf->free;
        shelf->free = cell;
    }
}


/* Cannot fail: the smallest shelf is larger than the largest entry. */
static ngx_http_mcp_cell_t *
ngx_http_mcp_cache_alloc_locked(ngx_http_mcp_shctx_t *sh,
                                ngx_http_mcp_shelf_t *shelf)
{
    ngx_queue_t         *oldest;
    ngx_http_mcp_cell_t *cell;

    if (shelf->free == NULL && shelf->unused < shelf->end) {
        return shelf->unused++;
    }

    while (shelf->free == NULL) {
        oldest = ngx_queue_last(&shelf->queue);
        ngx_http_mcp_cache_delete_locked(
            sh, ngx_queue_data(oldest, ngx_http_mcp_entry_t, queue));
    }

    cell = shelf->free;
    shelf->free = cell->next;

    return cell;
}


static ngx_int_t
ngx_http_mcp_cache_copy_locked(ngx_http_mcp_entry_t  *entry,
                               struct wire_principal *principal,
                               ngx_pool_t            *pool)
{
    size_t               len, n;
    u_char              *p;
    ngx_uint_t           i;
    struct str          *strings[NGX_HTTP_MCP_STRINGS];
    ngx_http_mcp_cell_t *cell;

    for (i = 0, len = 0; i < NGX_HTTP_MCP_STRINGS; i++) {
        len += entry->lengths[i];
    }

    p = ngx_pnalloc(pool, len);
    if (p == NULL) {
        return NGX_ERROR;
    }

    ngx_http_mcp_cache_strings(principal, strings);

    for (i = 0, n = 0; i < NGX_HTTP_MCP_STRINGS; i++) {
        *strings[i] = (struct str){ (char *) p + n, entry->lengths[i] };
        n += entry->lengths[i];
    }

    for (cell = entry->text; cell; cell = cell->next) {
        n = ngx_min(len, NGX_HTTP_MCP_CELL_TEXT);
        p = ngx_cpymem(p, cell->text, n);
        len -= n;
    }

    principal->authority = entry->authority;

    return NGX_OK;
}


static ngx_int_t
ngx_http_mcp_cache_get_locked(ngx_http_mcp_shctx_t *sh, uint64_t now,
                              u_char *digest, struct wire_principal *principal,
                              ngx_pool_t *pool)
{
    ngx_http_mcp_entry_t *entry;
    ngx_http_mcp_shelf_t *shelf;

    entry = *ngx_http_mcp_cache_find_locked(sh, digest);
    if (entry == NULL) {
        return NGX_DECLINED;
    }

    if (now >= entry->expires
        || !revoked_spares_authority(&sh->revoked, entry->epoch, entry->counter,
                                     &entry->authority)
        || !revoked_spares(&sh->revoked, entry->epoch, entry->counter,
                           entry->workspace))
    {
        ngx_http_mcp_cache_delete_locked(sh, entry);
        return NGX_DECLINED;
    }

    shelf = ngx_http_mcp_cache_shelf(sh, entry);

    ngx_queue_remove(&entry->queue);
    ngx_queue_insert_head(&shelf->queue, &entry->queue);

    principal->verdict = entry->verdict;

    return ngx_http_mcp_cache_copy_locked(entry, principal, pool);
}


ngx_int_t
ngx_http_mcp_cache_get(ngx_http_mcp_cache_t *cache, ngx_http_mcp_lease_t *lease,
                       uint64_t now, u_char *digest,
                       struct wire_principal *principal, ngx_pool_t *pool)
{
    ngx_int_t             rc = NGX_DECLINED;
    ngx_http_mcp_shctx_t *sh = cache->sh;

    ngx_shmtx_lock(&cache->shpool->mutex);

    /* another worker may have reset the table with a lease of another epoch */

    if (sh->revoked.epoch == lease->epoch
        && sh->revoked.counter >= lease->counter) {
        rc = ngx_http_mcp_cache_get_locked(sh, now, digest, principal, pool);
    }

    ngx_shmtx_unlock(&cache->shpool->mutex);

    return rc;
}


static void
ngx_http_mcp_cache_put_locked(ngx_http_mcp_shctx_t *sh,
                              ngx_http_mcp_shelf_t *shelf,
                              ngx_http_mcp_entry_t *fields, struct str text)
{
    ngx_http_mcp_cell_t **tail;
    ngx_http_mcp_entry_t *entry;

    entry = *ngx_http_mcp_cache_find_locked(sh, fields->digest);
    if (entry) {
        ngx_http_mcp_cache_delete_locked(sh, entry);
    }

    entry = &ngx_http_mcp_cache_alloc_locked(sh, shelf)->entry;
    *entry = *fields;

    for (tail = &entry->text; text.len; tail = &(*tail)->next) {
        *tail = ngx_http_mcp_cache_alloc_locked(sh, shelf);
        ngx_memcpy((*tail)->text, text.ptr,
                   ngx_min(text.len, NGX_HTTP_MCP_CELL_TEXT));
        text = str_skip(text, NGX_HTTP_MCP_CELL_TEXT);
    }

    *tail = NULL;

    *ngx_http_mcp_cache_find_locked(sh, entry->digest) = entry;
    ngx_queue_insert_head(&shelf->queue, &entry->queue);
}


void
ngx_http_mcp_cache_put(ngx_http_mcp_cache_t *cache, u_char *digest,
                       struct wire_principal *principal, uint64_t expires)
{
    char                  text[NGX_HTTP_MCP_MAX_TEXT];
    size_t                len = 0;
    ngx_uint_t            i;
    ngx_flag_t            good = (principal->verdict != WIRE_TOKEN_BAD);
    struct str           *strings[NGX_HTTP_MCP_STRINGS];
    ngx_http_mcp_shctx_t *sh = cache->sh;

    ngx_http_mcp_entry_t fields = {
        .epoch = principal->epoch,
        .counter = principal->counter,
        .expires = expires,
        .authority = principal->authority,
        .workspace = principal->workspace,
        .verdict = principal->verdict,
    };

    ngx_memcpy(fields.digest, digest, WIRE_DIGEST_SIZE);
    ngx_http_mcp_cache_strings(principal, strings);

    for (i = 0; good && i < NGX_HTTP_MCP_STRINGS; i++) {
        if (strings[i]->len > sizeof(text) - len) {
            return;
        }

        ngx_memcpy(text + len, strings[i]->ptr, strings[i]->len);
        fields.lengths[i] = (uint16_t) strings[i]->len;
        len += strings[i]->len;
    }

    ngx_shmtx_lock(&cache->shpool->mutex);
    ngx_http_mcp_cache_put_locked(sh, good ? &sh->good : &sh->bad, &fields,
                                  (struct str){ text, len });
    ngx_shmtx_unlock(&cache->shpool->mutex);
}


void
ngx_http_mcp_cache_revoke(ngx_http_mcp_cache_t *cache, struct wire_lease *lease)
{
    ngx_shmtx_lock(&cache->shpool->mutex);
    revoked_apply(&cache->sh->revoked, lease);
    ngx_shmtx_unlock(&cache->shpool->mutex);
}


static ngx_int_t
ngx_http_mcp_cache_init_zone(ngx_shm_zone_t *zone, void *old)
{
    size_t                nbuckets, ncells;
    ngx_http_mcp_cell_t  *cells;
    ngx_http_mcp_shctx_t *sh;
    ngx_http_mcp_cache_t *cache = zone->data;

    if (old) {
        *cache = *(ngx_http_mcp_cache_t *) old;
        return NGX_OK;
    }

    cache->shpool = (ngx_slab_pool_t *) zone->shm.addr;

    nbuckets = zone->shm.size / NGX_HTTP_MCP_ZONE_PER_BUCKET;

    sh =
        ngx_slab_calloc(cache->shpool, sizeof(*sh) + nbuckets * sizeof(void *));
    if (sh == NULL) {
        return NGX_ERROR;
    }

    ncells = cache->shpool->pfree * ngx_pagesize / sizeof(ngx_http_mcp_cell_t);

    cells = ngx_slab_alloc(cache->shpool, ncells * sizeof(ngx_http_mcp_cell_t));

    if (cells == NULL
        || RAND_bytes((u_char *) &sh->seed, sizeof(sh->seed)) != 1) {
        return NGX_ERROR;
    }

    sh->seed |= 1;
    sh->nbuckets = nbuckets;

    sh->good.unused = cells;
    sh->good.end = cells + ncells - ncells / NGX_HTTP_MCP_BAD_SHARE;
    ngx_queue_init(&sh->good.queue);

    sh->bad.unused = sh->good.end;
    sh->bad.end = cells + ncells;
    ngx_queue_init(&sh->bad.queue);

    cache->sh = sh;

    return NGX_OK;
}


ngx_http_mcp_cache_t *
ngx_http_mcp_cache_create(ngx_conf_t *cf, ngx_str_t *engine, size_t size,
                          void *tag)
{
    ngx_shm_zone_t *zone;

    zone = ngx_shared_memory_add(cf, engine, size, tag);
    if (zone == NULL) {
        return NULL;
    }

    zone->init = ngx_http_mcp_cache_init_zone;
    zone->data = ngx_pcalloc(cf->pool, sizeof(ngx_http_mcp_cache_t));

    return zone->data;
}
