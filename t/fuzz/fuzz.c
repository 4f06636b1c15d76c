#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
    struct arena *arena = arena_new();
    fuzz(arena, exact_copy(arena, (struct str){(const char *)bytes, len}));
    arena_free(arena);
    return 0;
}

struct str exact_copy(struct arena *arena, struct str s)
{
    char *room = arena_alloc(arena, s.len);
    return str_place(&room, s);
}

struct link_request *request_from(struct arena *arena, struct str input)
{
    struct link_request *request = ARENA_NEW(arena, struct link_request);
    struct wire_headers *headers = &request->http.headers;
    request->arena = arena;
    for (struct str line;
         headers->count < WIRE_MAX_HEADERS && (line = str_cut(&input, '\n')).len;) {
        struct str name = str_cut(&line, ':');
        headers->items[headers->count++] =
            (struct wire_header){name, exact_copy(arena, str_trim(line))};
    }
    request->http.body = input;
    return request;
}

bool same_json(const struct json *a, const struct json *b)
{
    if (!a || !b || a->type != b->type || a->count != b->count) {
        return false;
    }
    if (a->type == JSON_STRING || a->type == JSON_NUMBER) {
        return str_eq(a->text, b->text);
    }
    const struct json *other = json_first(b);
    JSON_EACH (child, a) {
        if (!same_json(child, other) || !str_eq(child->key, other->key)) {
            return false;
        }
        other = other->next;
    }
    return true;
}
