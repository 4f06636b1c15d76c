/* JSON as a tree in an arena: a strict parser, accessors, builders and a writer. */
#pragma once

#include "base/buf.h"

#define JSON_MAX_DEPTH 64
#define JSON_MAX_VALUES 500000

enum json_type {
    JSON_NULL,
    JSON_FALSE,
    JSON_TRUE,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

struct json {
    enum json_type type;
    uint32_t count;    /* of children */
    struct str key;    /* in an object */
    struct json *next; /* sibling */
    union {
        struct {
            struct str text;    /* a string's value, which may hold NULs; a number as written */
            const char *source; /* a parsed string's opening quote in the input */
        };
        struct {
            struct json *first;
            struct json *last;
        };
    };
};

/*
 * Refuses duplicate keys, invalid UTF-8, lone surrogates and input past the limits above: it then
 * returns NULL and says why in *error, without quoting the input. The tree borrows from the input.
 */
struct json *json_parse(struct arena *arena, struct str input, const char **error);
/* The same, but a key may come twice: in the ledger, redaction and the cut can make two alike. */
struct json *json_parse_stored(struct arena *arena, struct str input);
/* A parsed string or number exactly as it was spelled. */
struct str json_spelling(const struct json *value);

/* Accessors take NULL and values of any type, so they chain. */
static inline bool json_is(const struct json *value, enum json_type type)
{
    return value && value->type == type;
}

static inline struct json *json_first(const struct json *value)
{
    return json_is(value, JSON_ARRAY) || json_is(value, JSON_OBJECT) ? value->first : NULL;
}

/* Absent unless the value is a string. */
static inline struct str json_text(const struct json *value)
{
    return json_is(value, JSON_STRING) ? value->text : STR_NONE;
}

#define JSON_EACH(child, parent)                                                                   \
    for (struct json *child = json_first(parent); child;                                           \
         child = child->next) /* NOLINT(*-parentheses) */

struct json *json_member(const struct json *object, struct str key);
#define json_get(object, key) json_member(object, str_from(key))
/* Whether the value is an array that holds this string. */
bool json_lists(const struct json *array, struct str text);
/* Whether the value is a whole number that fits; 8.0 is one. */
bool json_to_int(const struct json *value, int64_t *number);
int64_t json_int_or(const struct json *value, int64_t fallback);

/* Builders borrow their strings, which must be valid UTF-8. An absent string becomes null. */
struct json *json_new(struct arena *arena, enum json_type type);
struct json *json_string(struct arena *arena, struct str text);
struct json *json_int(struct arena *arena, int64_t number);
struct json *json_bool(struct arena *arena, bool truth);
/* A second node for the same value, with the same key and children, to give another parent. */
struct json *json_share(struct arena *arena, const struct json *value);
/* A value has one parent. Both return the value; json_put() does not look for the key first. */
struct json *json_push(struct json *parent, struct json *value);
struct json *json_put(struct json *object, const char *key, struct json *value);
#define json_put_text(arena, object, key, text) json_put(object, key, json_string(arena, text))
#define json_put_int(arena, object, key, number) json_put(object, key, json_int(arena, number))
#define json_put_bool(arena, object, key, truth) json_put(object, key, json_bool(arena, truth))

void json_write(struct buf *out, const struct json *value);
void json_write_string(struct buf *out, struct str text);
/* The same without the quotes. */
void json_write_escaped(struct buf *out, struct str text);
/* How many characters one byte of a string adds to that. */
size_t json_escaped_width(unsigned char byte);
struct str json_to_text(struct arena *arena, const struct json *value);
