#include "pages/move.h"

#include "base/embed.h"
#include "pages/front_matter.h"
#include "pages/mend.h"
#include "pages/path.h"

#include <stdlib.h>

EMBED(move_links_sql, "engine/pages/move_links.sql");
EMBED(move_doubts_sql, "engine/pages/move_doubts.sql");
EMBED(move_page_sql, "engine/pages/move_page.sql");
EMBED(move_media_sql, "engine/pages/move_media.sql");

enum at_risk_column {
    HOLDER,
    ADDRESS,
    END = ADDRESS + 4,
};

/* A link that the move may turn, as it was before. */
struct at_risk {
    struct link_address address;
    struct link_end end;
};

/* Pages that are mended and saved together. */
struct batch {
    struct page_change changes[PAGE_BATCH_COUNT];
    size_t mend_counts[PAGE_BATCH_COUNT];
    size_t count;
    size_t bytes;
    struct buf mends;
};

struct mover {
    struct db *db;
    struct arena *lasting;
    struct move *move;
    struct db_rows at_risk; /* page by page */
    int row;
    struct str slug; /* of the moved page; may be absent */
};

static int compare_addresses(const void *left, const void *right)
{
    const struct link_address *a = left;
    const struct link_address *b = right;
    int order = str_compare(a->target, b->target);
    order = order ? order : str_compare(a->fallback, b->fallback);
    order = order ? order : str_compare(a->name, b->name);
    return order ? order : str_compare(a->label, b->label);
}

/* Takes the rows of the next page, and sorts them by address. */
static struct at_risk *take_rows(struct mover *m, struct str holder, size_t *count)
{
    struct buf links = {.arena = m->db->arena};
    struct db_rows rows = m->at_risk;
    do {
        struct at_risk link = {
            {db_get_text(rows, m->row, ADDRESS), db_get_text(rows, m->row, ADDRESS + 1),
             db_get_text(rows, m->row, ADDRESS + 2), db_get_text(rows, m->row, ADDRESS + 3)},
            link_end_of(rows, m->row, END)};
        BUF_PUSH(&links, link);
    } while (++m->row < rows.count && str_eq(db_get_text(rows, m->row, HOLDER), holder));
    *count = BUF_COUNT(&links, struct at_risk);
    qsort(links.ptr, *count, sizeof(struct at_risk), compare_addresses);
    return (struct at_risk *)links.ptr;
}

static struct str after_move(const struct move *move, struct str path, bool is_media)
{
    return is_media == move->is_media && str_eq(path, move->path) ? move->to : path;
}

/* A slug from the top is the page's URL wherever its file is, so a link to that URL must stay. */
static bool leads_to_slug(const struct mover *m, const struct written_link *link,
                          const struct at_risk *was)
{
    return str_starts(m->slug, "/") && str_starts(link->place, "/") &&
           !path_extension_length(link->place) && str_eq(was->end.path, m->move->path) &&
           str_ends(str_without_slash(link->place),
                    arena_copy(m->db->arena, str_without_slash(m->slug)).ptr);
}

static void add_page(struct mover *m, struct batch *batch)
{
    struct arena *arena = m->db->arena;
    struct str holder = db_get_text(m->at_risk, m->row, HOLDER);
    size_t count;
    const struct at_risk *at_risk = take_rows(m, holder, &count);
    struct str path = after_move(m->move, holder, false);
    struct page page = page_lock(m->db, m->move->author->workspace, path);
    struct written_links links = links_scan(arena, page.body);
    for (const struct written_link *link = links.items; links.count--; link++) {
        struct link_address address;
        const struct at_risk *was =
            link_address(arena, holder, link, &address)
                ? bsearch(&address, at_risk, count, sizeof *at_risk, compare_addresses)
                : NULL;
        if (was && !leads_to_slug(m, link, was) &&
            (was->end.path.ptr || (link_is_relative(link) && !link->is_unsure))) {
            struct mend mend = {.link = *link, .from = path, .end = was->end};
            mend.end.path = was->end.path.ptr
                                ? after_move(m->move, was->end.path, was->end.is_media)
                                : address.target;
            BUF_PUSH(&batch->mends, mend);
            batch->mend_counts[batch->count]++;
        }
    }
    batch->bytes += page.body.len;
    batch->changes[batch->count++] = (struct page_change){.path = path,
                                                          .body = page.body,
                                                          .base_revision = page.revision,
                                                          .summary = m->move->summary,
                                                          .is_forced = !str_eq(path, holder)};
}

static enum move_outcome rewrite(struct mover *m, struct page_change *change,
                                 const struct mend *mends, size_t count)
{
    m->move->obstacle = change->path;
    for (size_t i = 0; i < count; i++) {
        if (!mends[i].is_settled) {
            return MOVE_UNSPELLABLE;
        }
        m->move->links_mended += mends[i].replaced.ptr != NULL;
    }
    change->body = mends_apply(m->db->arena, change->body, mends, count);
    return change->body.len > PAGE_MAX_BYTES ? MOVE_TOO_LARGE : MOVE_DONE;
}

static void tally(struct mover *m, const struct page_change *change)
{
    struct move *move = m->move;
    if (change->is_forced) {
        move->revision = change->result.revision;
    } else if (change->result.outcome == PAGE_SAVED && move->pages_mended++ < MOVE_MAX_LISTED) {
        json_push(move->mended, json_string(m->lasting, change->path));
    }
}

static enum move_outcome mend_batch(struct mover *m)
{
    struct batch *batch = ARENA_NEW(m->db->arena, struct batch);
    batch->mends.arena = m->db->arena;
    buf_reserve(&batch->mends, sizeof(struct mend));
    while (m->row < m->at_risk.count && batch->count < PAGE_BATCH_COUNT &&
           batch->bytes < PAGE_BATCH_BYTES) {
        add_page(m, batch);
    }
    struct mend *mends = (struct mend *)batch->mends.ptr;
    mends_settle(m->db, m->move->author->workspace, mends, batch->mends.len / sizeof *mends);
    for (size_t i = 0; i < batch->count; mends += batch->mend_counts[i++]) {
        enum move_outcome outcome = rewrite(m, &batch->changes[i], mends, batch->mend_counts[i]);
        if (outcome != MOVE_DONE) {
            return outcome;
        }
    }
    pages_save(m->db, m->move->author, batch->changes, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        tally(m, &batch->changes[i]);
    }
    return MOVE_DONE;
}

static bool exists(struct db *db, const struct move *move, struct str path)
{
    const char *sql = move->is_media ? "SELECT FROM media WHERE workspace_id = $1 AND path = $2"
                                     : "SELECT FROM pages WHERE workspace_id = $1 AND path = $2";
    return db_query(db, sql, db_uuid(move->author->workspace), db_text(path)).count > 0;
}

static bool has_too_many_links(struct db *db, const struct page *page)
{
    return db_query(db, "SELECT FROM page_links WHERE page_id = $1 OFFSET $2 LIMIT 1",
                    db_int(page->id), db_int(MOVE_MAX_OWN_LINKS))
        .count;
}

/* Before the move. Only links that the rules here cannot follow are in doubt. */
static void find_doubts(struct mover *m, struct str body)
{
    struct db *db = m->db;
    struct move *move = m->move;
    move->doubtful = json_new(db->arena, JSON_ARRAY);
    if (str_starts(m->slug, "/")) {
        return;
    }
    struct db_rows rows =
        db_query(db, move_doubts_sql, db_uuid(move->author->workspace), db_text(move->path),
                 db_text(m->slug), db_text(front_matter_value(db->arena, body, "id")),
                 db_int(MOVE_MAX_LISTED));
    for (int row = 0; row < rows.count; row++) {
        json_push(move->doubtful,
                  json_string(db->arena, after_move(move, db_get_text(rows, row, 0), false)));
    }
}

enum move_outcome move_run(struct db *db, struct move *move)
{
    struct arena *arena = db->arena;
    struct db_value workspace = db_uuid(move->author->workspace);
    pages_lock_all(db, move->author->workspace);
    if (!exists(db, move, move->path)) {
        return MOVE_NOT_FOUND;
    }
    struct page page = move->is_media ? (struct page){.body = STR("")}
                                      : page_lock(db, move->author->workspace, move->path);
    if (!move->is_media &&
        (page.is_mirrored || page_lock(db, move->author->workspace, move->to).is_mirrored)) {
        return MOVE_MIRRORED;
    }
    if (exists(db, move, move->to)) {
        return MOVE_OCCUPIED;
    }
    if (has_too_many_links(db, &page)) {
        return MOVE_TOO_MANY_LINKS;
    }
    move->mended = json_new(arena, JSON_ARRAY);
    move->summary =
        arena_printf(arena, "Move %.*s to %.*s%s%.*s", STR_FMT(move->path), STR_FMT(move->to),
                     move->summary.len ? ": " : "", STR_FMT(move->summary));
    struct db_value name = db_text(path_link_name(arena, move->to));
    struct mover mover = {.db = db,
                          .lasting = arena,
                          .move = move,
                          .slug = front_matter_value(arena, page.body, "slug")};
    find_doubts(&mover, page.body);
    mover.at_risk = db_query(db, move_links_sql, workspace, db_text(move->path),
                             db_text(path_link_name(arena, move->path)), db_text(move->to), name,
                             db_bool(move->is_media));
    db_query(db, move->is_media ? move_media_sql : move_page_sql, workspace, db_text(move->path),
             db_text(move->to), name);

    enum move_outcome outcome = MOVE_DONE;
    while (outcome == MOVE_DONE && mover.row < mover.at_risk.count && !db->failure) {
        db->arena = arena_new();
        outcome = mend_batch(&mover);
        arena_free(db->arena);
        db->arena = arena;
    }
    return outcome;
}
