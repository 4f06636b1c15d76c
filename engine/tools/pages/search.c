#include "tools/listing.h"
#include "tools/pages/arguments.h"
#include "tools/pages/index.h"

/* A cursor's position is how many results came before. */
static bool read_skip(struct call *call, int64_t *skip)
{
    struct str position = listing_position(call);
    if (position.len && !(str_to_int(position, skip) && *skip > 0 && *skip <= INT32_MAX / 2)) {
        listing_refuse_cursor(call);
    }
    return !call->refusal;
}

static void run(struct call *call, struct db *db)
{
    struct arena *arena = call->arena;
    struct index_query query = {
        .workspace = call->workspace.id,
        .text = call_text(call, "query"),
        .limit = listing_rows_wanted(call),
    };
    if (!read_skip(call, &query.skip) || !argument_under(call, &query.under)) {
        return;
    }
    struct db_rows rows = index_search(db, &query);
    struct listing listing = listing_start(call, "results");
    json_put_text(arena, listing.result, "mode", STR(INDEX_MODE));
    for (int row = 0; row < rows.count; row++) {
        struct json *entry = json_new(arena, JSON_OBJECT);
        json_put_text(arena, entry, "path", db_get_text(rows, row, INDEX_PATH));
        json_put_text(arena, entry, "title", db_get_text(rows, row, INDEX_TITLE));
        json_put_text(arena, entry, "heading_path", db_get_text(rows, row, INDEX_HEADING_PATH));
        json_put_text(arena, entry, "chunk_text", db_get_text(rows, row, INDEX_CHUNK_TEXT));
        if (!listing_add(&listing, entry, arena_printf(arena, "%d", (int)query.skip + row + 1))) {
            break;
        }
    }
}

TOOL(pages, search, .run = run);
