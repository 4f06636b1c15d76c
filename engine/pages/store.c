#include "pages/store.h"

#include "base/crypto.h"
#include "base/embed.h"
#include "base/text.h"
#include "db/defer.h"
#include "db/table.h"
#include "pages/chunks.h"
#include "pages/links.h"
#include "pages/path.h"
#include "pages/translations.h"

EMBED(store_lock_sql, "engine/pages/store_lock.sql");
EMBED(store_pages_sql, "engine/pages/store_pages.sql");
EMBED(store_delete_sql, "engine/pages/store_delete.sql");
EMBED(store_deleted_sql, "engine/pages/store_deleted.sql");

enum locked_column {
    LOCKED_ORDINAL,
    LOCKED_ID,
    LOCKED_REVISION,
    LOCKED_DIGEST,
    LOCKED_SOURCE,
    LOCKED_BODY,
};

/* A page as it was when it was locked. */
struct held {
    struct str digest;
    bool is_anothers; /* a mirror's to a person, and the other way round */
};

/* A change that is to be written. */
struct draft {
    struct page_change *change;
    struct digest digest;
    struct outline outline;
    struct str title;
};

/*
 * A plan for the values would be made anew in each call. In a workspace that is newer than the
 * statistics it would also expect one page, and might read them all to find a path.
 */
static void use_generic_plans(struct db *db)
{
    db_defer_bare(db, "SET LOCAL plan_cache_mode = force_generic_plan");
}

static struct db_rows lock(struct db *db, struct uuid workspace, const struct db_table *paths,
                           bool with_bodies)
{
    use_generic_plans(db);
    return db_query(db, store_lock_sql, db_uuid(workspace), db_texts(paths, 0),
                    db_bool(with_bodies));
}

struct page page_lock(struct db *db, struct uuid workspace, struct str path)
{
    struct db_table paths = {.cells.arena = db->arena};
    db_table_add(&paths, db_text(path));
    struct db_rows page = lock(db, workspace, &paths, true);
    return (struct page){db_get_int(page, 0, LOCKED_ID), db_get_int(page, 0, LOCKED_REVISION),
                         db_get_text(page, 0, LOCKED_BODY),
                         !uuid_is_nil(db_get_uuid(page, 0, LOCKED_SOURCE))};
}

void pages_lock_each(struct db *db, struct uuid workspace, const struct db_table *paths)
{
    lock(db, workspace, paths, false);
}

void pages_lock_all(struct db *db, struct uuid workspace)
{
    db_query(db, "SELECT pg_advisory_xact_lock(uuid_hash_extended($1, 0))", db_uuid(workspace));
}

void pages_lock_several(struct db *db, struct uuid workspace)
{
    db_query(db,
             "SELECT pg_advisory_xact_lock_shared(uuid_hash_extended($1, 0)),"
             " pg_advisory_xact_lock(uuid_hash_extended($1, hashtext('several pages')))",
             db_uuid(workspace));
}

static struct db_value summary_value(struct arena *arena, struct str summary)
{
    return db_text(summary.len ? text_truncate(arena, summary, SUMMARY_MAX_BYTES) : STR_NONE);
}

/* Gives each change its page as it is now. */
static struct held *lock_changes(struct db *db, const struct page_author *author,
                                 struct page_change *changes, size_t count)
{
    struct db_table paths = {.cells.arena = db->arena};
    for (size_t i = 0; i < count; i++) {
        db_table_add(&paths, db_text(changes[i].path));
        changes[i].result = (struct page_result){.outcome = PAGE_CONFLICT};
    }
    struct held *held = arena_calloc(db->arena, count, sizeof *held);
    struct db_rows rows = lock(db, author->workspace, &paths, false);
    for (int row = 0; row < rows.count; row++) {
        int64_t i = db_get_int(rows, row, LOCKED_ORDINAL) - 1;
        changes[i].result.id = db_get_int(rows, row, LOCKED_ID);
        changes[i].result.revision = db_get_int(rows, row, LOCKED_REVISION);
        struct uuid source = db_get_uuid(rows, row, LOCKED_SOURCE);
        changes[i].result.is_mirrored = !uuid_is_nil(source);
        held[i] =
            (struct held){db_get_text(rows, row, LOCKED_DIGEST), !uuid_eq(source, author->source)};
    }
    return held;
}

/* A page that another writer created since the lock was tried stays a conflict. */
static void write_drafts(struct db *db, const struct page_author *author, struct draft *drafts,
                         size_t count)
{
    struct db_table table = {.cells.arena = db->arena};
    for (struct draft *draft = drafts; draft < drafts + count; draft++) {
        const struct page_change *change = draft->change;
        draft->outline = outline_read(db->arena, change->body);
        draft->title =
            draft->outline.title.ptr ? draft->outline.title : str_last_segment(change->path);
        db_table_add(&table, db_text(change->path),
                     db_text(path_link_name(db->arena, change->path)),
                     db_int(change->base_revision ? change->result.id : change->restored_id),
                     db_int(change->base_revision), db_text(draft->title),
                     db_bytes(digest_str(&draft->digest)), db_bytes(change->body),
                     summary_value(db->arena, change->summary));
    }
    struct db_rows saved = db_query(
        db, store_pages_sql, db_uuid(author->workspace), db_uuid(author->user),
        db_uuid(author->app), db_text(str_from(author->action)), db_texts(&table, 0),
        db_texts(&table, 1), db_ints(&table, 2), db_ints(&table, 3), db_texts(&table, 4),
        db_blobs(&table, 5), db_blobs(&table, 6), db_texts(&table, 7), db_uuid(author->source));
    for (int row = 0; row < saved.count; row++) {
        drafts[db_get_int(saved, row, 0) - 1].change->result =
            (struct page_result){.outcome = PAGE_SAVED,
                                 .id = db_get_int(saved, row, 1),
                                 .revision = db_get_int(saved, row, 2)};
    }
}

static void index_drafts(struct db *db, const struct page_author *author,
                         const struct draft *drafts, size_t count)
{
    struct search_document *documents = arena_calloc(db->arena, count, sizeof *documents);
    size_t saved = 0;
    for (const struct draft *draft = drafts; draft < drafts + count; draft++) {
        const struct page_change *change = draft->change;
        if (change->result.outcome == PAGE_SAVED) {
            documents[saved++] = (struct search_document){
                change->result.id, change->path, draft->title,
                chunks_of(db->arena, &draft->outline), .is_new = change->base_revision == 0};
            /* A page that has moved or come back is found under its path in every language. */
            if (change->is_forced || change->restored_id) {
                translations_index(db, author->workspace, change->result.id, STR_NONE);
            }
        }
    }
    search_index(db, author->workspace, documents, saved, author->is_load);
}

static void link_drafts(struct db *db, struct uuid workspace, const struct draft *drafts,
                        size_t count)
{
    struct link_update update = {.pages.cells.arena = db->arena, .links.cells.arena = db->arena};
    for (size_t i = 0; i < count; i++) {
        const struct page_change *change = drafts[i].change;
        if (change->result.outcome == PAGE_SAVED) {
            links_collect(&update, change->result.id, change->path, change->body,
                          change->base_revision == 0);
        }
    }
    links_save(db, workspace, &update);
}

static void save_drafts(struct db *db, const struct page_author *author, struct draft *drafts,
                        size_t count)
{
    write_drafts(db, author, drafts, count);
    link_drafts(db, author->workspace, drafts, count);
    index_drafts(db, author, drafts, count);
}

void pages_save(struct db *db, const struct page_author *author, struct page_change *changes,
                size_t count)
{
    if (count > 1) {
        pages_lock_several(db, author->workspace);
    }
    struct held *held = lock_changes(db, author, changes, count);
    struct draft *drafts = arena_calloc(db->arena, count, sizeof *drafts);
    size_t drafted = 0;
    for (size_t i = 0; i < count; i++) {
        if (changes[i].result.revision != changes[i].base_revision) {
            continue;
        }
        struct digest digest = crypto_sha256(changes[i].body);
        bool is_same = str_eq(held[i].digest, digest_str(&digest));
        /* A purge of older revisions renumbers a page, which leaves it as its source has it. */
        if (held[i].is_anothers && !(is_same && changes[i].is_forced)) {
            continue;
        }
        if (is_same && !changes[i].is_forced) {
            changes[i].result.outcome = PAGE_UNCHANGED;
        } else {
            drafts[drafted++] = (struct draft){.change = &changes[i], .digest = digest};
        }
    }
    if (drafted) {
        save_drafts(db, author, drafts, drafted);
    }
}

/* The lock only waits for a page that is leaving the path. The insertion finds one that stays. */
static void create(struct db *db, const struct page_author *author, struct page_change *change)
{
    struct db_value path = db_text(change->path);
    use_generic_plans(db);
    db_defer(db, store_lock_sql, db_uuid(author->workspace), db_array(db->arena, path, &path, 1, 1),
             db_bool(false));
    change->result = (struct page_result){.outcome = PAGE_CONFLICT};
    save_drafts(db, author, &(struct draft){change, .digest = crypto_sha256(change->body)}, 1);
}

struct page_result page_save(struct db *db, const struct page_author *author,
                             struct page_change change)
{
    if (change.base_revision || change.restored_id) {
        pages_save(db, author, &change, 1);
    } else {
        create(db, author, &change);
    }
    if (change.result.outcome == PAGE_CONFLICT && change.result.id == 0) {
        /* Says which page is in the way. Another writer may have just created it. */
        lock_changes(db, author, &change, 1);
    }
    return change.result;
}

void page_delete(struct db *db, const struct page_author *author, struct str path,
                 struct str summary)
{
    struct db_rows gone =
        db_query(db, store_delete_sql, db_uuid(author->workspace), db_uuid(author->user),
                 db_uuid(author->app), db_text(str_from(author->action)), db_text(path),
                 summary_value(db->arena, summary));
    translations_index(db, author->workspace, db_get_int(gone, 0, 0), STR_NONE);
}

struct page_result page_restore(struct db *db, const struct page_author *author, int64_t id,
                                struct str path)
{
    struct db_rows deleted =
        db_query(db, store_deleted_sql, db_uuid(author->workspace), db_int(id));
    if (deleted.count == 0) {
        return (struct page_result){.outcome = PAGE_CONFLICT};
    }
    struct page_result page =
        page_save(db, author,
                  (struct page_change){.path = path.ptr ? path : db_get_text(deleted, 0, 0),
                                       .body = db_get_text(deleted, 0, 1),
                                       .restored_id = id});
    if (page.outcome == PAGE_SAVED) {
        db_query(db, "DELETE FROM deleted_pages WHERE workspace_id = $1 AND id = $2",
                 db_uuid(author->workspace), db_int(id));
    }
    return page;
}
