/* Reading and building trees. */
#include "base/json.h"

#include <math.h>
#include <stdlib.h>

struct json *json_member(const struct json *object, struct str key)
{
    if (json_is(object, JSON_OBJECT)) {
        JSON_EACH (member, object) {
            if (str_eq(member->key, key)) {
                return member;
            }
        }
    }
    return NULL;
}

bool json_lists(const struct json *array, struct str text)
{
    JSON_EACH (item, array) {
        if (json_is(item, JSON_STRING) && str_eq(item->text, text)) {
            return json_is(array, JSON_ARRAY);
        }
    }
    return false;
}

bool json_to_int(const struct json *value, int64_t *number)
{
    if (!json_is(value, JSON_NUMBER)) {
        return false;
    }
    if (str_to_int(value->text, number)) {
        return true;
    }
    /* Up to 15 digits survive the trip through a double. */
    char text[17] = {0};
    if (value->text.len >= sizeof text) {
        return false;
    }
    double real = strtod(memcpy(text, value->text.ptr, value->text.len), NULL);
    if (fabs(real) > 1e15 || real != floor(real)) {
        return false;
    }
    *number = (int64_t)real;
    return true;
}

int64_t json_int_or(const struct json *value, int64_t fallback)
{
    int64_t number;
    return json_to_int(value, &number) ? number : fallback;
}

struct json *json_new(struct arena *arena, enum json_type type)
{
    struct json *value = arena_alloc(arena, sizeof *value);
    *value = (struct json){.type = type};
    return value;
}

struct json *json_string(struct arena *arena, struct str text)
{
    struct json *value = json_new(arena, text.ptr ? JSON_STRING : JSON_NULL);
    value->text = text;
    return value;
}

struct json *json_int(struct arena *arena, int64_t number)
{
    struct json *value = json_new(arena, JSON_NUMBER);
    value->text = arena_printf(arena, "%lld", (long long)number);
    return value;
}

struct json *json_bool(struct arena *arena, bool truth)
{
    return json_new(arena, truth ? JSON_TRUE : JSON_FALSE);
}

struct json *json_share(struct arena *arena, const struct json *value)
{
    return memcpy(arena_alloc(arena, sizeof *value), value, sizeof *value);
}

struct json *json_push(struct json *parent, struct json *value)
{
    value->next = NULL;
    *(parent->last ? &parent->last->next : &parent->first) = value;
    parent->last = value;
    parent->count++;
    return value;
}

struct json *json_put(struct json *object, const char *key, struct json *value)
{
    value->key = str_from(key);
    return json_push(object, value);
}
