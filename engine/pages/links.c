#include "pages/links.h"

#include "base/embed.h"
#include "db/defer.h"

EMBED(links_save_sql, "engine/pages/links_save.sql");
EMBED(links_resolve_sql, "engine/pages/links_resolve.sql");

static void add_address(struct db_table *table, int64_t number, struct link_address address)
{
    db_table_add(table, db_int(number), db_text(address.target), db_text(address.fallback),
                 db_text(address.name), db_text(address.label));
}

void links_collect(struct link_update *update, int64_t page, struct str path, struct str body,
                   bool is_new)
{
    struct arena *arena = update->links.cells.arena;
    if (!is_new) {
        db_table_add(&update->pages, db_int(page));
    }
    struct written_links links = links_scan(arena, body);
    for (size_t i = 0; i < links.count; i++) {
        struct link_address address;
        if (link_address(arena, path, &links.items[i], &address)) {
            add_address(&update->links, page, address);
        }
    }
}

void links_save(struct db *db, struct uuid workspace, const struct link_update *update)
{
    const struct db_table *links = &update->links;
    if (db_table_count(&update->pages) + db_table_count(links) == 0) {
        return;
    }
    db_defer(db, links_save_sql, db_uuid(workspace), db_ints(&update->pages, 0), db_ints(links, 0),
             db_texts(links, 1), db_texts(links, 2), db_texts(links, 3), db_texts(links, 4));
}

struct link_end link_end_of(struct db_rows rows, int row, int column)
{
    return (struct link_end){
        db_get_text(rows, row, column), (enum link_way)db_get_int(rows, row, column + 1),
        db_get_bool(rows, row, column + 2), db_get_bool(rows, row, column + 3)};
}

struct link_end *links_resolve(struct db *db, struct uuid workspace,
                               const struct link_address *addresses, size_t count)
{
    struct db_table table = {.cells.arena = db->arena};
    for (size_t i = 0; i < count; i++) {
        add_address(&table, (int64_t)i, addresses[i]);
    }
    struct db_rows rows =
        db_query(db, links_resolve_sql, db_uuid(workspace), db_ints(&table, 0), db_texts(&table, 1),
                 db_texts(&table, 2), db_texts(&table, 3), db_texts(&table, 4));
    struct link_end *ends = arena_calloc(db->arena, count, sizeof *ends);
    for (int row = 0; row < rows.count; row++) {
        ends[db_get_int(rows, row, 0)] = link_end_of(rows, row, 1);
    }
    return ends;
}
