#include "tools/pages/store.h"

#include "base/crypto.h"
#include "base/embed.h"
#include "base/text.h"
#include "tools/pages/index.h"

EMBED(store_page_sql, "engine/tools/pages/store_page.sql");

static struct db_rows lock_page(struct db *db, const struct page_change *change)
{
    return db_query(db,
                    "SELECT id, revision, digest FROM pages"
                    " WHERE workspace_id = $1 AND path = $2 FOR NO KEY UPDATE",
                    db_uuid(change->workspace), db_text(change->path));
}

static struct page_result result_of(enum page_outcome outcome, struct db_rows page)
{
    return (struct page_result){outcome, db_get_int(page, 0, 0), db_get_int(page, 0, 1)};
}

static struct str last_segment(struct str path)
{
    const char *slash = memrchr(path.ptr, '/', path.len);
    return slash ? str_skip(path, (size_t)(slash + 1 - path.ptr)) : path;
}

struct page_result page_save(struct db *db, const struct page_change *change)
{
    struct digest digest = crypto_sha256(change->body);
    struct db_rows current = lock_page(db, change);
    if (db_get_int(current, 0, 1) != change->base_revision) {
        return result_of(PAGE_CONFLICT, current);
    }
    if (str_eq(db_get_text(current, 0, 2), digest_str(&digest))) {
        return result_of(PAGE_UNCHANGED, current);
    }

    struct outline outline = outline_read(db->arena, change->body);
    struct str title = outline.title.ptr ? outline.title : last_segment(change->path);
    struct str summary = change->summary.len
                             ? text_truncate(db->arena, change->summary, SUMMARY_MAX_BYTES)
                             : STR_NONE;
    struct db_rows saved =
        db_query(db, store_page_sql, db_uuid(change->workspace), db_text(change->path),
                 db_int(change->base_revision), db_text(title), db_bytes(digest_str(&digest)),
                 db_bytes(change->body), db_uuid(change->user), db_uuid(change->app),
                 db_text(str_from(change->action)), db_text(summary));
    if (saved.count == 0) {
        /* There was no row to lock, and another writer has just created it. */
        return result_of(PAGE_CONFLICT, lock_page(db, change));
    }
    struct page_result result = result_of(PAGE_SAVED, saved);
    index_page(db, change->workspace, result.id, title, &outline);
    return result;
}
