#include "search/search.h"
#include "tools/listing.h"
#include "tools/pages/arguments.h"

/* A cursor's position is how many results came before. */
static bool read_skip(struct call *call, int64_t *skip)
{
    struct str position = listing_position(call);
    if (position.len && !(str_to_int(position, skip) && *skip > 0 && *skip <= INT32_MAX / 2)) {
        listing_refuse_cursor(call);
    }
    return !call->refusal;
}

static void add_notes(struct arena *arena, struct json *result, const struct search_results *found)
{
    json_put_text(arena, result, "mode", STR("fulltext"));
    if (found->respelled.len) {
        json_put_text(arena, result, "words_taken_for_typos", found->respelled);
    }
    if (found->is_incomplete) {
        json_put_text(arena, result, "incomplete",
                      STR("Weaker matches were not read. Add a rarer word, or use `under`."));
    }
}

static void run(struct call *call, struct db *db)
{
    struct arena *arena = call->arena;
    int64_t skip = 0;
    struct subtree under;
    if (!read_skip(call, &skip) || !argument_under(call, &under)) {
        return;
    }
    struct search_results found = search_find(
        db, &(struct search_request){call->workspace.id, call_text(call, "query"), under.page,
                                     (size_t)(skip + listing_rows_wanted(call))});
    struct listing listing = listing_start(call, "results");
    add_notes(arena, listing.result, &found);
    for (size_t i = (size_t)skip; i < found.count; i++) {
        struct json *entry = json_new(arena, JSON_OBJECT);
        json_put_text(arena, entry, "path", found.hits[i].path);
        json_put_text(arena, entry, "title", found.hits[i].title);
        json_put_text(arena, entry, "heading_path", found.hits[i].heading_path);
        json_put_text(arena, entry, "chunk_text", found.hits[i].text);
        if (!listing_add(&listing, entry, arena_printf(arena, "%zu", i + 1))) {
            break;
        }
    }
}

TOOL(pages, search, .run = run);
