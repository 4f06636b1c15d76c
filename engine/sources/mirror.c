#include "sources/mirror.h"

#include "base/embed.h"
#include "pages/path.h"
#include "pages/store.h"
#include "sources/gist.h"

EMBED(mirror_claim_sql, "engine/sources/mirror_claim.sql");
EMBED(mirror_offer_sql, "engine/sources/mirror_offer.sql");
EMBED(mirror_compare_sql, "engine/sources/mirror_compare.sql");

#define ANSWERS_ALIKE                                                                              \
    "The site gives much the same answer for several pages, as it may during maintenance, so "     \
    "they were "                                                                                   \
    "kept."

static struct page_author author_for(const struct source *source)
{
    return (struct page_author){source->workspace, source->user, source->app,
                                .action = SOURCE_ACTION, .source = source->id};
}

static struct str refuse(struct visit *visit, const char *why)
{
    errand_fail(&visit->errand, "conflict", "%s", why);
    return STR_NONE;
}

static bool save(struct db *db, const struct source *source, struct page_change change)
{
    struct page_author author = author_for(source);
    change.summary = arena_printf(db->arena, "Sync from %.*s", STR_FMT(source->name));
    return page_save(db, &author, change).outcome != PAGE_CONFLICT;
}

/* False unless the page is the mirror's. */
static bool make_offer(struct db *db, const struct visit *visit, struct str path, struct str old)
{
    struct str text = visit->body.ptr ? visit->body : STR("");
    struct str address =
        arena_printf(db->arena, "%.*s %.*s", STR_FMT(visit->key), STR_FMT(visit->name));
    struct gist gist = gist_of(db->arena, address, old, text);
    return db_query(db, mirror_offer_sql, db_uuid(visit->source->id), db_text(visit->key),
                    db_text(path), db_text(text), db_uuid(visit->source->workspace),
                    db_text(gist.words), db_text(gist.loss))
        .count;
}

struct str mirror_save(struct db *db, struct visit *visit)
{
    struct arena *arena = db->arena;
    const struct source *source = visit->source;
    struct page_change change = {.body = visit->body};
    const char *problem = path_of_page(
        arena, arena_printf(arena, "%.*s/%.*s", STR_FMT(source->mirror_to), STR_FMT(visit->name)),
        &change.path);
    if (problem) {
        return refuse(visit, arena_printf(arena, "Its page's path %s.", problem).ptr);
    }
    if (visit->body.len > PAGE_MAX_BYTES) {
        return refuse(visit, "It is larger than a page's limit of 4 MiB.");
    }
    struct page page = page_lock(db, source->workspace, change.path);
    struct db_rows claim =
        db_query(db, mirror_claim_sql, db_uuid(source->id), db_text(change.path),
                 db_text(visit->key), db_uuid(source->workspace), db_text(STR(SOURCE_ACTION)));
    if (claim.count) {
        struct str offer = db_get_text(claim, 0, 0);
        /* A site often has one page at two addresses, such as / and /index.html. */
        return str_eq(offer.ptr ? offer : page.body, visit->body)
                   ? STR_NONE
                   : refuse(visit, "Another item of the source has the same page path.");
    }
    if (!source->api.ptr && page.revision && !str_eq(page.body, visit->body) &&
        make_offer(db, visit, change.path, page.body)) {
        return change.path;
    }
    change.base_revision = page.revision;
    if (!save(db, source, change)) {
        return refuse(visit, "A page that is not this mirror's has its path, and was left alone.");
    }
    return change.path;
}

bool mirror_compare(struct db *db, const struct source *source, const char **failure)
{
    struct db_rows counts = db_query(db, mirror_compare_sql, db_uuid(source->id),
                                     db_uuid(source->workspace), db_text(STR(ANSWERS_ALIKE)));
    *failure = db_get_bool(counts, 0, 1) ? ANSWERS_ALIKE : NULL;
    return db_get_int(counts, 0, 0);
}

bool mirror_take_offer(struct db *db, const struct source *source)
{
    struct db_rows item = db_query(db,
                                   "SELECT key, path, offer FROM source_items WHERE source_id = $1"
                                   " AND offer IS NOT NULL AND answer IS NULL LIMIT 1",
                                   db_uuid(source->id));
    if (item.count) {
        struct page_change change = {.path = db_get_text(item, 0, 1),
                                     .body = db_get_text(item, 0, 2)};
        change.base_revision = page_lock(db, source->workspace, change.path).revision;
        save(db, source, change);
        db_query(db, "UPDATE source_items SET offer = NULL WHERE source_id = $1 AND key = $2",
                 db_uuid(source->id), db_text(db_get_text(item, 0, 0)));
    }
    return item.count;
}

bool mirror_sweep(struct db *db, const struct source *source)
{
    struct page_author author = author_for(source);
    struct db_rows gone =
        db_query(db,
                 "SELECT path FROM pages p WHERE source_id = $1 AND NOT EXISTS ("
                 " SELECT FROM source_items WHERE source_id = $1 AND path = p.path AND run = $2"
                 " AND NOT is_gone OFFSET 0) LIMIT $3",
                 db_uuid(source->id), db_int(source->run), db_int(PAGE_BATCH_COUNT));
    for (int row = 0; row < gone.count; row++) {
        page_delete(db, &author, db_get_text(gone, row, 0), STR("The source no longer has it"));
    }
    db_query(db, "DELETE FROM source_items WHERE source_id = $1 AND run <> $2", db_uuid(source->id),
             db_int(source->run));
    db_query(db,
             "UPDATE source_items SET path = NULL WHERE source_id = $1 AND is_gone AND path <> ''",
             db_uuid(source->id));
    return gone.count < PAGE_BATCH_COUNT;
}
