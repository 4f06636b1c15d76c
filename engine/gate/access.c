#include "gate/access.h"

#include "base/cache.h"
#include "base/text.h"
#include "gate/lease.h"

#define MAX_SLUG 63
#define CACHE_SETS 40960
#define CACHE_WAYS 4

EMBED(access_find_sql, "engine/gate/access_find.sql");
EMBED(access_toolset_sql, "engine/gate/access_toolset.sql");
EMBED(access_public_sql, "engine/gate/access_public.sql");

enum column {
    COUNTER,
    ID,
    SLUG,
    ROLE,
    CONSENTED,
    REACHES_SHARE
};

/* Only a yes is cached, so a new right needs no announcement. */
struct cached {
    uint64_t epoch;
    uint64_t counter : 56;
    uint64_t role : 7;
    uint64_t reaches_share : 1;
    struct uuid holder;
    struct uuid workspace;
};

struct cached_slug {
    uint8_t len;
    char text[MAX_SLUG];
};

static struct cached cache[CACHE_SETS][CACHE_WAYS];
/* By workspace. They are apart, because many grants reach one. */
static struct cache slugs = {.max_bytes = 4 << 20};
static struct db_batch *finds;
static struct db_batch *public_finds;
static struct db_batch *toolset_finds;

/* Ids are random, so their bytes serve as a hash. */
static size_t hash_of(struct uuid id, struct str name)
{
    uint64_t hash;
    memcpy(&hash, id.bytes, sizeof hash);
    for (size_t i = 0; i < name.len; i++) {
        hash = hash * 31 + (uint8_t)name.ptr[i];
    }
    return hash;
}

/* The grant, or what stands for the grant and one added toolset. */
static struct uuid holder_of(const struct access_query *query)
{
    struct uuid holder = query->authority->grant;
    for (size_t i = 0; query->toolset && i < sizeof holder.bytes; i++) {
        holder.bytes[i] ^= query->toolset->salt.bytes[i];
    }
    return holder;
}

static struct str key_of(const struct uuid *workspace)
{
    return (struct str){(const char *)workspace->bytes, sizeof workspace->bytes};
}

static bool answer_from(const struct cached *entry, struct access_query *query, struct uuid id,
                        struct str slug)
{
    const struct revoked *revoked = lease_revocations();
    const struct cached_slug *named = uuid_eq(entry->holder, holder_of(query))
                                          ? cache_find(&slugs, key_of(&entry->workspace))
                                          : NULL;
    if (!named) {
        return false;
    }
    struct str cached_slug = {named->text, named->len};
    if (!(slug.ptr ? str_eq(slug, cached_slug) : uuid_eq(id, entry->workspace)) ||
        !revoked_spares_authority(revoked, entry->epoch, entry->counter, query->authority) ||
        !revoked_spares(revoked, entry->epoch, entry->counter, entry->workspace) ||
        !lease_is_held()) {
        return false;
    }
    query->access =
        (struct access){{entry->workspace, arena_copy(query->arena, cached_slug), entry->role},
                        .is_consented = true,
                        .reaches_share = entry->reaches_share};
    query->epoch = revoked->epoch;
    query->counter = revoked->counter;
    return true;
}

static void remember(const struct access_query *query)
{
    const struct workspace *workspace = &query->access.workspace;
    struct cached_slug *named = cache_add(&slugs, key_of(&workspace->id), sizeof *named);
    named->len = (uint8_t)workspace->slug.len;
    memcpy(named->text, workspace->slug.ptr, workspace->slug.len);

    /* It goes first, and displaces its old self, an empty way, or else the oldest. */
    struct cached *entry = cache[query->set];
    while (
        entry < &cache[query->set][CACHE_WAYS - 1] && entry->epoch == query->epoch &&
        !(uuid_eq(entry->holder, holder_of(query)) && uuid_eq(entry->workspace, workspace->id))) {
        entry++;
    }
    struct cached fresh = {query->epoch,     query->counter,
                           workspace->role,  query->access.reaches_share,
                           holder_of(query), workspace->id};
    memmove(cache[query->set] + 1, cache[query->set],
            (size_t)(entry - cache[query->set]) * sizeof *entry);
    cache[query->set][0] = fresh;
}

static void on_found(struct db_batch_item *item, enum db_failure failure, struct db_rows rows)
{
    struct access_query *query = CONTAINER_OF(item, struct access_query, item);
    struct workspace workspace = {db_get_uuid(rows, 0, ID),
                                  arena_copy(query->arena, db_get_text(rows, 0, SLUG)),
                                  role_parse(db_get_text(rows, 0, ROLE))};
    query->access = (struct access){workspace, .is_consented = db_get_bool(rows, 0, CONSENTED),
                                    .reaches_share = db_get_bool(rows, 0, REACHES_SHARE)};
    query->counter = (uint64_t)db_get_int(rows, 0, COUNTER);
    if (query->access.is_consented && workspace.slug.len <= MAX_SLUG) {
        remember(query);
    }
    query->done(query, failure);
}

void access_resolve(struct access_query *query)
{
    if (query->name.len > MAX_SLUG || !text_is_storable(query->name)) {
        query->done(query, DB_OK);
        return;
    }
    struct uuid id;
    struct str slug = STR_NONE;
    if (!uuid_from_text(query->name, &id)) {
        id = UUID_NIL;
        slug = text_lower_ascii(query->arena, query->name);
    }
    query->set = hash_of(holder_of(query), query->name) % CACHE_SETS;
    for (size_t way = 0; way < CACHE_WAYS; way++) {
        if (answer_from(&cache[query->set][way], query, id, slug)) {
            query->done(query, DB_OK);
            return;
        }
    }
    query->epoch = lease_revocations()->epoch;
    query->values[0] = db_uuid(query->authority->user);
    query->values[1] = db_uuid(query->authority->grant);
    query->values[2] = db_uuid(id);
    query->values[3] = db_text(slug);
    query->item = (struct db_batch_item){.values = query->values, .count = 4, .done = on_found};
    if (query->toolset) {
        query->values[query->item.count++] = db_text(str_from(query->toolset->name));
        query->values[query->item.count++] = db_text(query->toolset->workspace);
        db_batch_add(toolset_finds, &query->item);
    } else if (uuid_is_nil(query->authority->grant)) {
        query->item.values += 2;
        query->item.count -= 2;
        db_batch_add(public_finds, &query->item);
    } else {
        db_batch_add(finds, &query->item);
    }
}

void access_resolve_toolset(struct access_query *query, const struct toolset *toolset,
                            const struct wire_endpoint *endpoint)
{
    query->toolset = toolset;
    query->name = endpoint->is_pinned ? endpoint->workspace : toolset->workspace;
    if (uuid_is_nil(query->authority->grant)) {
        query->done(query, DB_OK);
    } else {
        access_resolve(query);
    }
}

void access_start(struct db_pipeline *reads)
{
    toolset_finds = db_batch_new(reads, access_toolset_sql, 1);
    finds = db_batch_new(reads, access_find_sql, 1);
    public_finds = db_batch_new(reads, access_public_sql, 1);
}
