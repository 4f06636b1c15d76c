/* Turns views into a block. An address gets no further than its digest, which is made here. */
#include "accounts/vault.h"
#include "analytics/slots.h"
#include "analytics/views.h"
#include "base/address.h"
#include "base/embed.h"
#include "base/text.h"
#include "db/table.h"

#include <endian.h>
#include <stdlib.h>

/* A block's views lie within one of these, so no visit ends inside it, and no day. */
#define SPAN_MS 600000
#define DAY_MS 86400000
#define MAX_BLOCK_VIEWS 65536

EMBED(views_lock_sql, "engine/analytics/store_lock.sql");
EMBED(views_receipt_sql, "engine/analytics/store_receipt.sql");
EMBED(views_visits_sql, "engine/analytics/store_visits.sql");

struct view {
    int64_t at_ms;
    const char *packed;
    uint32_t page; /* these two are places in the block's lists */
    uint32_t visitor;
};

struct visitor {
    uint64_t id;
    int64_t first_s;
    int64_t last_s;
    char country[2];
};

struct block {
    struct db *db;
    struct uuid workspace;
    struct str salted; /* what precedes an address in its digest */
    int64_t next_visit;
    int64_t day; /* since 1970; it never goes back */
    struct view *views;
    size_t count;
    struct db_table paths;
    struct buf visitors;
};

static struct str without_end(struct str path, const char *end)
{
    return str_head(path, path.len - (str_ends(path, end) ? strlen(end) : 0));
}

struct str views_page_path(struct str path)
{
    path = without_end(without_end(without_end(path, ".html"), ".htm"), ".md");
    path = without_end(without_end(path, "/index"), "/");
    return path.len ? path : STR("/");
}

static uint64_t visitor_id(const struct block *block, const uint8_t bytes[16])
{
    struct address address;
    memcpy(address.bytes, bytes, sizeof address.bytes);
    const char *text = address_text(block->db->arena, &address).ptr;
    struct digest digest =
        crypto_sha256(arena_printf(block->db->arena, "%s%s", block->salted.ptr, text));
    uint64_t id;
    memcpy(&id, digest.bytes, sizeof id);
    return be64toh(id);
}

static void list_view(struct block *block, struct view *view, struct slots *paths,
                      struct slots *addresses)
{
    struct wire_view seen;
    memcpy(&seen, view->packed, sizeof seen);
    struct str path = {view->packed + sizeof seen, seen.path_len};
    struct slot *slot = slots_at(paths, crypto_table_hash(path));
    if (!slot->count++) {
        slot->note = (uint32_t)db_table_count(&block->paths);
        path = views_page_path(path);
        db_table_add(&block->paths, db_text(text_is_storable(path) ? path : STR("(not UTF-8)")));
    }
    view->page = slot->note;

    slot =
        slots_at(addresses,
                 crypto_table_hash((struct str){(const char *)seen.address, sizeof seen.address}));
    if (!slot->count++) {
        slot->note = (uint32_t)BUF_COUNT(&block->visitors, struct visitor);
        struct visitor visitor = {visitor_id(block, seen.address),
                                  view->at_ms / 1000,
                                  0,
                                  {seen.country[0], seen.country[1]}};
        BUF_PUSH(&block->visitors, visitor);
    }
    view->visitor = slot->note;
    BUF_ITEMS(&block->visitors, struct visitor)[slot->note].last_s = view->at_ms / 1000;
}

static struct db_rows find_visits(const struct block *block)
{
    struct db_table seen = {.cells.arena = block->db->arena};
    for (size_t i = 0; i < BUF_COUNT(&block->visitors, struct visitor); i++) {
        const struct visitor *visitor = &BUF_ITEMS(&block->visitors, struct visitor)[i];
        db_table_add(&seen, db_int((int64_t)visitor->id), db_int(visitor->first_s),
                     db_int(visitor->last_s));
    }
    return db_query(block->db, views_visits_sql, db_uuid(block->workspace), db_ints(&seen, 0),
                    db_ints(&seen, 1), db_ints(&seen, 2), db_int(block->next_visit),
                    db_int(VISIT_IDLE_S));
}

static uint32_t *big_endian(struct arena *arena, struct db_rows numbers)
{
    uint32_t *items = bulk_array(arena, (size_t)numbers.count, sizeof *items);
    for (int row = 0; row < numbers.count; row++) {
        items[row] = htobe32((uint32_t)db_get_int(numbers, row, 0));
    }
    return items;
}

static struct db_value column(const uint32_t *items, size_t count)
{
    return db_bytes((struct str){(const char *)items, count * sizeof *items});
}

static void add_block(struct block *block, struct db_rows page_rows, struct db_rows visit_rows)
{
    struct arena *arena = block->db->arena;
    struct buf ids = {.arena = arena};
    struct buf countries = {.arena = arena};
    for (size_t i = 0; i < BUF_COUNT(&block->visitors, struct visitor); i++) {
        const struct visitor *visitor = &BUF_ITEMS(&block->visitors, struct visitor)[i];
        if (db_get_int(visit_rows, (int)i, 0) == block->next_visit) {
            block->next_visit++;
            BUF_PUSH(&ids, htobe64(visitor->id));
            buf_add(&countries, (struct str){visitor->country, sizeof visitor->country});
        }
    }
    const uint32_t *page_of = big_endian(arena, page_rows);
    const uint32_t *visit_of = big_endian(arena, visit_rows);
    size_t count = block->count;
    uint32_t *pages = bulk_array(arena, 3 * count, sizeof *pages);
    uint32_t *visits = pages + count;
    uint32_t *seconds = visits + count;
    for (size_t i = 0; i < count; i++) {
        pages[i] = page_of[block->views[i].page];
        visits[i] = visit_of[block->views[i].visitor];
        seconds[i] = htobe32((uint32_t)(block->views[i].at_ms / 1000));
    }
    db_query(
        block->db, "SELECT add_view_block($1, date '1970-01-01' + $2::integer, $3, $4, $5, $6, $7)",
        db_uuid(block->workspace), db_int(block->day), column(pages, count), column(visits, count),
        column(seconds, count), db_bytes(buf_str(&ids)), db_bytes(buf_str(&countries)));
}

static void store_block(struct block *block)
{
    struct db *db = block->db;
    struct slots paths = slots_new(db->arena, block->count);
    struct slots addresses = slots_new(db->arena, block->count);
    block->paths = (struct db_table){.cells.arena = db->arena};
    block->visitors = (struct buf){.arena = db->arena};
    for (size_t i = 0; i < block->count; i++) {
        list_view(block, &block->views[i], &paths, &addresses);
    }
    int64_t day = block->views->at_ms / DAY_MS;
    block->day = day > block->day ? day : block->day;
    struct db_rows pages =
        db_query(db, "SELECT number_pages($1, $2, date '1970-01-01' + $3::integer, $4::integer)",
                 db_uuid(block->workspace), db_texts(&block->paths, 0), db_int(block->day),
                 db_int(MAX_PAGE_NUMBER));
    struct db_rows visits = find_visits(block);
    if (!db->failure) {
        add_block(block, pages, visits);
    }
}

static int compare_views(const void *first, const void *second)
{
    const struct view *a = first;
    const struct view *b = second;
    if (a->at_ms != b->at_ms) {
        return a->at_ms < b->at_ms ? -1 : 1;
    }
    return (a->packed > b->packed) - (a->packed < b->packed);
}

static struct view *in_order(struct arena *arena, struct str packed, size_t *count)
{
    struct view *views = bulk_array(arena, packed.len / sizeof(struct wire_view), sizeof *views);
    bool is_sorted = true;
    struct wire_view seen;
    struct str path;
    for (*count = 0; wire_next_view(&packed, &seen, &path); ++*count) {
        views[*count] = (struct view){.at_ms = seen.at_ms, .packed = path.ptr - sizeof seen};
        is_sorted &= !*count || views[*count - 1].at_ms <= seen.at_ms;
    }
    if (!is_sorted) {
        qsort(views, *count, sizeof *views, compare_views);
    }
    return views;
}

/* The salt follows from the key file, which every node has and Postgres has not. */
static struct str salted(struct arena *arena, struct uuid workspace)
{
    struct digest salt = vault_digest("visitor salt", STR(""));
    return arena_printf(arena, "%.*s|%s|", STR_FMT(hex_encode(arena, digest_str(&salt))),
                        uuid_to_text(arena, workspace).ptr);
}

void views_store(struct db *db, const struct wire_views *views, struct views_receipt receipt)
{
    /* A plan made while a table was empty would scan it whole for each visitor or path. */
    db_script(db, "BEGIN; SET LOCAL enable_seqscan = off; SET LOCAL jit = off");
    struct db_rows counter = db_query(db, views_lock_sql, db_text(views->workspace));
    struct block block = {.db = db,
                          .workspace = db_get_uuid(counter, 0, 0),
                          .next_visit = db_get_int(counter, 0, 1),
                          .day = db_get_int(counter, 0, 2)};
    block.salted = salted(db->arena, block.workspace);
    struct db_rows stored =
        db_query(db, views_receipt_sql, db_uuid(block.workspace), db_uuid(receipt.sender),
                 db_int(receipt.batch), db_int((int64_t)views->packed.len));
    size_t count;
    struct view *all =
        in_order(db->arena, str_skip(views->packed, (size_t)db_get_int(stored, 0, 0)), &count);
    for (size_t done = 0; counter.count && done < count && !db->failure; done += block.count) {
        block.views = all + done;
        int64_t end_ms = (block.views->at_ms / SPAN_MS + 1) * SPAN_MS;
        block.count = 1;
        while (done + block.count < count && block.count < MAX_BLOCK_VIEWS &&
               block.views[block.count].at_ms < end_ms) {
            block.count++;
        }
        store_block(&block);
    }
    db_commit(db);
}
