#include "tools/listing.h"

#include "base/text.h"

#define CURSOR_PREFIX "after:"
/* The rest is for the notice and the cursor. */
#define ENTRY_CHARS (TOOL_RESULT_CHARS - 1000)

struct str listing_cursor(struct arena *arena, struct str position)
{
    return arena_printf(arena, CURSOR_PREFIX "%.*s", STR_FMT(position));
}

void listing_refuse_cursor(struct call *call)
{
    call_refuse(call, "invalid_arguments",
                "This is not a cursor that this tool gave. Pass one back unchanged, or leave it "
                "out to start from the beginning.");
}

struct str listing_position(struct call *call)
{
    struct str cursor = call_text(call, "cursor");
    if (cursor.len == 0) {
        return STR("");
    }
    if (!str_starts(cursor, CURSOR_PREFIX)) {
        listing_refuse_cursor(call);
        return STR_NONE;
    }
    return str_skip(cursor, strlen(CURSOR_PREFIX));
}

int64_t listing_rows_wanted(const struct call *call)
{
    return call_int(call, "limit") + 1;
}

struct listing listing_start(struct call *call, const char *key)
{
    struct json *result = call_return_untrusted_json(call);
    struct json *entries = json_put(result, key, json_new(call->arena, JSON_ARRAY));
    return (struct listing){.call = call, .result = result, .entries = entries};
}

bool listing_add(struct listing *listing, struct json *entry, struct str position)
{
    struct arena *arena = listing->call->arena;
    listing->chars += text_length(json_to_text(arena, entry)) + 1;
    if (listing->entries->count < call_int(listing->call, "limit") &&
        listing->chars <= ENTRY_CHARS) {
        json_push(listing->entries, entry);
        listing->position = position;
        return true;
    }
    json_put_bool(arena, listing->result, "truncated", true);
    json_put_text(arena, listing->result, "cursor", listing_cursor(arena, listing->position));
    json_put_text(arena, listing->result, "message",
                  STR("There is more. Call again with the same arguments and this cursor."));
    return false;
}
