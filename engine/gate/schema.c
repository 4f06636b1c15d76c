#include "gate/schema.h"

#include "base/text.h"

#define SHOWN_NAME_BYTES 64

/* The way from the arguments to a value, for messages. */
struct place {
    const struct place *parent;
    struct str key;
    uint32_t index;
};

struct check {
    struct arena *arena;
    struct buf problem;
};

struct str schema_unknown_keyword(const struct json *schema)
{
    const struct str known = STR("type description properties required items enum default minimum "
                                 "maximum minLength maxLength minItems maxItems writeOnly");
    JSON_EACH (keyword, schema) {
        if (!str_has_word(known, keyword->key)) {
            return keyword->key;
        }
    }
    JSON_EACH (property, json_get(schema, "properties")) {
        struct str unknown = schema_unknown_keyword(property);
        if (unknown.ptr) {
            return unknown;
        }
    }
    const struct json *items = json_get(schema, "items");
    return items ? schema_unknown_keyword(items) : STR_NONE;
}

static void write_place(struct buf *out, const struct place *place)
{
    if (place->parent) {
        write_place(out, place->parent);
    }
    if (place->key.ptr) {
        buf_printf(out, "%s%.*s", place->parent ? "." : "", STR_FMT(place->key));
    } else {
        buf_printf(out, "[%u]", place->index);
    }
}

__attribute__((format(printf, 3, 4))) static struct json *
reject(struct check *check, const struct place *place, const char *format, ...)
{
    if (place) {
        write_place(&check->problem, place);
    } else {
        buf_puts(&check->problem, "arguments");
    }
    buf_putc(&check->problem, ' ');
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&check->problem, format, arguments);
    va_end(arguments);
    return NULL;
}

static bool has_type(const struct json *value, struct str type)
{
    int64_t whole;
    switch (value->type) {
    case JSON_STRING:
        return str_is(type, "string");
    case JSON_NUMBER:
        return str_is(type, "number") || (str_is(type, "integer") && json_to_int(value, &whole));
    case JSON_FALSE:
    case JSON_TRUE:
        return str_is(type, "boolean");
    case JSON_ARRAY:
        return str_is(type, "array");
    case JSON_OBJECT:
        return str_is(type, "object");
    default:
        return str_is(type, "null");
    }
}

/* Clients send "8" for 8 and JSON text for an array; models send 404 for the page "404". */
static const struct json *convert(struct arena *arena, const struct json *value, struct str type)
{
    if (!type.ptr || has_type(value, type)) {
        return value;
    }
    const char *error;
    value = value->type == JSON_NUMBER   ? json_string(arena, value->text)
            : value->type == JSON_STRING ? json_parse(arena, value->text, &error)
                                         : NULL;
    return value && has_type(value, type) ? value : NULL;
}

static bool within(struct check *check, const struct place *place, int64_t amount,
                   const struct json *least, const struct json *most, const char *unit)
{
    if (amount < json_int_or(least, INT64_MIN)) {
        return reject(check, place, "must be at least %.*s%s.", STR_FMT(least->text), unit);
    }
    if (amount > json_int_or(most, INT64_MAX)) {
        return reject(check, place, "must be at most %.*s%s.", STR_FMT(most->text), unit);
    }
    return true;
}

static bool is_listed(struct arena *arena, const struct json *choices, const struct json *value)
{
    struct str spelled = json_to_text(arena, value);
    JSON_EACH (choice, choices) {
        if (str_eq(json_to_text(arena, choice), spelled)) {
            return true;
        }
    }
    return false;
}

static struct json *apply(struct check *check, const struct place *place, const struct json *schema,
                          const struct json *value);

static struct json *apply_string(struct check *check, const struct place *place,
                                 const struct json *schema, const struct json *value)
{
    if (memchr(value->text.ptr, '\0', value->text.len)) {
        return reject(check, place, "must not contain the character U+0000.");
    }
    const struct json *least = json_get(schema, "minLength");
    const struct json *most = json_get(schema, "maxLength");
    if ((least || most) &&
        !within(check, place, (int64_t)text_length(value->text), least, most, " characters long")) {
        return NULL;
    }
    return json_share(check->arena, value);
}

static struct json *apply_array(struct check *check, const struct place *place,
                                const struct json *schema, const struct json *value)
{
    if (!within(check, place, value->count, json_get(schema, "minItems"),
                json_get(schema, "maxItems"), " items long")) {
        return NULL;
    }
    struct json *copy = json_new(check->arena, JSON_ARRAY);
    JSON_EACH (item, value) {
        struct place here = {.parent = place, .index = copy->count};
        struct json *checked = apply(check, &here, json_get(schema, "items"), item);
        if (!checked) {
            return NULL;
        }
        json_push(copy, checked);
    }
    return copy;
}

static bool is_required(const struct json *schema, struct str key)
{
    JSON_EACH (name, json_get(schema, "required")) {
        if (str_eq(name->text, key)) {
            return true;
        }
    }
    return false;
}

static struct json *reject_unknown(struct check *check, const struct place *place,
                                   const struct json *properties, struct str key)
{
    struct place here = {.parent = place, .key = text_head_bytes(key, SHOWN_NAME_BYTES)};
    reject(check, &here, "is not known here. Use %s", properties->count ? "only" : "none");
    JSON_EACH (property, properties) {
        buf_printf(&check->problem, " %.*s%s", STR_FMT(property->key), property->next ? "," : "");
    }
    buf_putc(&check->problem, '.');
    return NULL;
}

static struct json *apply_object(struct check *check, const struct place *place,
                                 const struct json *schema, const struct json *value)
{
    const struct json *properties = json_get(schema, "properties");
    if (!properties) {
        return json_share(check->arena, value);
    }
    JSON_EACH (member, value) {
        if (!json_member(properties, member->key)) {
            return reject_unknown(check, place, properties, member->key);
        }
    }
    struct json *copy = json_new(check->arena, JSON_OBJECT);
    JSON_EACH (property, properties) {
        struct place here = {.parent = place, .key = property->key};
        const struct json *member = json_member(value, property->key);
        if (!member || member->type == JSON_NULL) {
            member = json_get(property, "default");
        }
        if (!member && is_required(schema, property->key)) {
            return reject(check, &here, "is required.");
        }
        if (member) {
            struct json *checked = apply(check, &here, property, member);
            if (!checked) {
                return NULL;
            }
            json_push(copy, checked)->key = property->key;
        }
    }
    return copy;
}

static struct json *apply(struct check *check, const struct place *place, const struct json *schema,
                          const struct json *value)
{
    struct str type = json_text(json_get(schema, "type"));
    value = convert(check->arena, value, type);
    if (!value) {
        return reject(check, place, "must be of type %.*s.", STR_FMT(type));
    }
    const struct json *choices = json_get(schema, "enum");
    if (choices && !is_listed(check->arena, choices, value)) {
        struct str list = json_to_text(check->arena, choices);
        return reject(check, place, "must be one of %.*s.", STR_FMT(list));
    }
    int64_t number;
    if (json_to_int(value, &number) && !within(check, place, number, json_get(schema, "minimum"),
                                               json_get(schema, "maximum"), "")) {
        return NULL;
    }
    switch (value->type) {
    case JSON_STRING:
        return apply_string(check, place, schema, value);
    case JSON_ARRAY:
        return apply_array(check, place, schema, value);
    case JSON_OBJECT:
        return apply_object(check, place, schema, value);
    default:
        return json_share(check->arena, value);
    }
}

struct json *schema_apply(struct arena *arena, const struct json *schema, const struct json *value,
                          const char **problem)
{
    struct check check = {.arena = arena, .problem.arena = arena};
    struct json *checked = apply(&check, NULL, schema, value);
    *problem = checked ? NULL : arena_copy(arena, buf_str(&check.problem)).ptr;
    return checked;
}
