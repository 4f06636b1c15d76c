/* yajl finds the tokens. This builds the tree and refuses what yajl would let through. */
#include "base/json.h"
#include "base/text.h"

#include <stdlib.h>
#include <yajl/yajl_parse.h>

#define STRINGIFY(number) #number
#define NAMED(limit) STRINGIFY(limit)
#define FEW_KEYS 12

struct parser {
    struct arena *arena;
    struct str input;
    yajl_handle yajl;
    struct json *root;
    struct json *open[JSON_MAX_DEPTH];
    size_t depth;
    size_t values;
    struct str key;
    size_t last_string_end;
    size_t root_end; /* set when the root is complete */
    bool allows_duplicates;
    const char *error;
};

static int fail(struct parser *p, const char *error)
{
    p->error = error;
    return 0;
}

/* Stops yajl at the end of the root, as it would accept an unfinished string after it. */
static int continue_unless_complete(struct parser *p)
{
    if (p->depth == 0) {
        p->root_end = yajl_get_bytes_consumed(p->yajl);
    }
    return p->depth > 0;
}

static struct json *add(struct parser *p, enum json_type type)
{
    struct json *value = json_new(p->arena, type);
    p->values++;
    if (p->depth == 0) {
        return p->root = value;
    }
    value->key = p->key;
    p->key = STR_NONE;
    return json_push(p->open[p->depth - 1], value);
}

static int within_value_limit(struct parser *p)
{
    return p->values <= JSON_MAX_VALUES ||
           fail(p, "JSON has more than the limit of " NAMED(JSON_MAX_VALUES) " values");
}

static int after_scalar(struct parser *p)
{
    return within_value_limit(p) && continue_unless_complete(p);
}

/* yajl points into the input unless it had to undo escapes. */
static struct str keep(struct parser *p, const void *text, size_t len)
{
    struct str s = {text, len};
    return (uintptr_t)text - (uintptr_t)p->input.ptr < p->input.len ? s : arena_copy(p->arena, s);
}

static int on_null(void *p)
{
    add(p, JSON_NULL);
    return after_scalar(p);
}

static int on_boolean(void *p, int truth)
{
    add(p, truth ? JSON_TRUE : JSON_FALSE);
    return after_scalar(p);
}

static int on_number(void *p, const char *text, size_t len)
{
    add(p, JSON_NUMBER)->text = keep(p, text, len);
    return after_scalar(p);
}

static int on_string(void *context, const unsigned char *text, size_t len)
{
    struct parser *p = context;
    struct json *value = add(p, JSON_STRING);
    value->text = keep(p, text, len);
    value->source =
        memchr(p->input.ptr + p->last_string_end, '"', p->input.len - p->last_string_end);
    p->last_string_end = yajl_get_bytes_consumed(p->yajl);
    return after_scalar(p);
}

static int on_key(void *context, const unsigned char *text, size_t len)
{
    struct parser *p = context;
    p->key = keep(p, text, len);
    p->last_string_end = yajl_get_bytes_consumed(p->yajl);
    return 1;
}

static int open_container(struct parser *p, enum json_type type)
{
    if (p->depth == JSON_MAX_DEPTH) {
        return fail(p, "JSON is nested deeper than the limit of " NAMED(JSON_MAX_DEPTH) " levels");
    }
    struct json *container = add(p, type);
    p->open[p->depth++] = container;
    return within_value_limit(p);
}

static int on_object(void *p)
{
    return open_container(p, JSON_OBJECT);
}

static int on_array(void *p)
{
    return open_container(p, JSON_ARRAY);
}

static int compare_keys(const void *left, const void *right)
{
    const struct str *a = left;
    const struct str *b = right;
    return a->len != b->len ? (a->len > b->len) - (a->len < b->len)
                            : memcmp(a->ptr, b->ptr, a->len);
}

static bool has_duplicate_keys(struct arena *arena, const struct json *object)
{
    if (object->count <= FEW_KEYS) {
        JSON_EACH (member, object) {
            if (json_member(object, member->key) != member) {
                return true;
            }
        }
        return false;
    }
    struct str *keys = arena_calloc(arena, object->count, sizeof *keys);
    size_t count = 0;
    JSON_EACH (member, object) {
        keys[count++] = member->key;
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++) {
        if (str_eq(keys[i - 1], keys[i])) {
            return true;
        }
    }
    return false;
}

static int on_close(void *context)
{
    struct parser *p = context;
    const struct json *closed = p->open[--p->depth];
    if (closed->type == JSON_OBJECT && !p->allows_duplicates &&
        has_duplicate_keys(p->arena, closed)) {
        return fail(p, "a JSON object has the same key twice");
    }
    return continue_unless_complete(p);
}

/* 'h' for the escape of a high surrogate, 'l' for a low one, or 0. */
static int surrogate_escape(struct str s)
{
    if (s.len < 6 || s.ptr[0] != '\\' || s.ptr[1] != 'u' || (s.ptr[2] | 0x20) != 'd') {
        return 0;
    }
    int digit = s.ptr[3] | 0x20;
    return digit >= 'c' ? 'l' : digit >= '8' ? 'h' : 0;
}

static bool has_lone_surrogate(struct str s)
{
    const char *escape;
    while (s.len && (escape = memchr(s.ptr, '\\', s.len))) {
        s = str_skip(s, (size_t)(escape - s.ptr));
        int half = surrogate_escape(s);
        if (half == 'l' || (half == 'h' && surrogate_escape(str_skip(s, 6)) != 'l')) {
            return true;
        }
        s = str_skip(s, half ? 12 : 2);
    }
    return false;
}

static struct json *parse(struct arena *arena, struct str input, bool allows_duplicates,
                          const char **error)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    if (!text_is_utf8(input) || has_lone_surrogate(input)) {
        *error = "the text is not valid UTF-8, or escapes a lone surrogate";
        return NULL;
    }
    *error = "the text is not valid JSON";
    /* yajl takes these two for white space. */
    if (!input.len || memchr(input.ptr, '\f', input.len) || memchr(input.ptr, '\v', input.len)) {
        return NULL;
    }

    struct parser p = {.arena = arena, .input = input, .allows_duplicates = allows_duplicates};
    p.yajl = yajl_alloc(&callbacks, NULL, &p);
    yajl_config(p.yajl, yajl_dont_validate_strings, 1);
    if (yajl_parse(p.yajl, (const unsigned char *)input.ptr, input.len) == yajl_status_ok &&
        !p.root) {
        /* Only the end of the input ends a bare number. */
        p.root_end = yajl_complete_parse(p.yajl) == yajl_status_client_canceled ? input.len : 0;
    }
    yajl_free(p.yajl);

    *error = p.error ? p.error : *error;
    return !p.error && p.root_end && !str_trim(str_skip(input, p.root_end)).len ? p.root : NULL;
}

struct json *json_parse(struct arena *arena, struct str input, const char **error)
{
    return parse(arena, input, false, error);
}

struct json *json_parse_stored(struct arena *arena, struct str input)
{
    const char *error;
    return parse(arena, input, true, &error);
}

struct str json_spelling(const struct json *value)
{
    if (value->type != JSON_STRING) {
        return value->text;
    }
    size_t len = 1;
    while (value->source[len] != '"') {
        len += value->source[len] == '\\' ? 2 : 1;
    }
    return (struct str){value->source, len + 1};
}
