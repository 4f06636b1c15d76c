/* A tool's result that is a list: it holds `limit` entries at most, and says how to get the rest.
 */
#pragma once

#include "gate/tool.h"

struct listing {
    struct call *call;
    struct json *result;
    struct json *entries;
    size_t chars;
    struct str position; /* of the last entry */
};

/* The position that the `cursor` argument holds: empty without one, absent after a refusal. */
struct str listing_position(struct call *call);
/* The cursor that goes on after a position. */
struct str listing_cursor(struct arena *arena, struct str position);
void listing_refuse_cursor(struct call *call);
/* How many rows to fetch: one more than fits shows that the list goes on. */
int64_t listing_rows_wanted(const struct call *call);

struct listing listing_start(struct call *call, const char *key);
/* False when the entry does not fit; the result then has its cursor and is complete. */
bool listing_add(struct listing *listing, struct json *entry, struct str position);
