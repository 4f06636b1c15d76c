#include "ledger/cut.h"

#include "base/text.h"

/* Room for any one marker, with its quotes and comma. */
#define MARKER_CHARS 44
/* The least that is worth keeping of a value that has to be cut. */
#define LEAST_SCALAR 128
#define LEAST_CONTAINER 256

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool is_container(const struct json *value)
{
    return value->type == JSON_ARRAY || value->type == JSON_OBJECT;
}

/* The longest head of the text that takes at most `limit` characters once escaped. */
static struct str escaped_head(struct str text, size_t limit, size_t *chars)
{
    *chars = 0;
    for (size_t i = 0; i < text.len; i++) {
        size_t width = json_escaped_width((unsigned char)text.ptr[i]);
        if (*chars + width > limit) {
            return str_head(text, i);
        }
        *chars += width;
    }
    return text;
}

/* These stop counting once they are past the limit. */
static size_t measure_string(struct str text, size_t limit)
{
    size_t chars;
    return escaped_head(text, limit, &chars).len < text.len ? limit + 1 : chars + 2;
}

static size_t measure(const struct json *value, size_t limit);

/* With its key and the comma or bracket after it. */
static size_t measure_child(const struct json *parent, const struct json *child, size_t limit)
{
    size_t key = parent->type == JSON_OBJECT ? measure_string(child->key, limit) + 1 : 0;
    return key + measure(child, limit) + 1;
}

static size_t measure(const struct json *value, size_t limit)
{
    if (!is_container(value)) {
        return value->type == JSON_STRING   ? measure_string(value->text, limit)
               : value->type == JSON_NUMBER ? value->text.len
                                            : 4 + (value->type == JSON_FALSE);
    }
    size_t chars = value->count ? 1 : 2;
    for (const struct json *child = value->first; child && chars <= limit; child = child->next) {
        chars += measure_child(value, child, limit - chars);
    }
    return chars;
}

/* Returns how many characters it may have taken. */
static size_t write_string(struct buf *out, struct str text, size_t budget)
{
    size_t chars = measure_string(text, budget);
    if (chars <= budget) {
        json_write_string(out, text);
        return chars;
    }
    struct str head = escaped_head(text, budget - MARKER_CHARS, &chars);
    buf_putc(out, '"');
    json_write_escaped(out, head);
    buf_printf(out, "[truncated: %zu characters dropped]\"", text_length(str_skip(text, head.len)));
    return budget;
}

struct kept {
    const struct json *value;
    size_t chars;
    size_t least;
};

/* Takes children in order for as long as each can have its least. */
static size_t choose(const struct json *parent, size_t room, struct kept *kept)
{
    size_t count = 0;
    size_t left = room;
    JSON_EACH (child, parent) {
        size_t chars = measure_child(parent, child, room);
        size_t least = smaller(chars, is_container(child) ? LEAST_CONTAINER : LEAST_SCALAR);
        if (least > left) {
            break;
        }
        left -= least;
        kept[count++] = (struct kept){child, chars, least};
    }
    return count;
}

static size_t share_of(const struct kept *kept, size_t cap)
{
    return cap > kept->least ? smaller(kept->chars, cap) : kept->least;
}

/* The highest cap on a child under which all of them fit. */
static size_t find_cap(const struct kept *kept, size_t count, size_t room)
{
    size_t low = 0;
    size_t high = room;
    while (low < high) {
        size_t cap = (low + high + 1) / 2;
        size_t total = 0;
        for (size_t i = 0; i < count; i++) {
            total += share_of(&kept[i], cap);
        }
        if (total <= room) {
            low = cap;
        } else {
            high = cap - 1;
        }
    }
    return low;
}

static void write_value(struct buf *out, const struct json *value, size_t budget);

static void write_child(struct buf *out, const struct json *parent, const struct kept *kept,
                        size_t share)
{
    size_t budget = share - 1;
    if (parent->type == JSON_OBJECT) {
        budget -=
            write_string(out, kept->value->key, share < kept->chars ? budget / 2 : budget) + 1;
        buf_putc(out, ':');
    }
    write_value(out, kept->value, budget);
    buf_putc(out, ',');
}

static void write_container(struct buf *out, const struct json *value, size_t budget)
{
    bool is_object = value->type == JSON_OBJECT;
    size_t room = budget - 1 - MARKER_CHARS;
    struct kept *kept = arena_alloc(out->arena, smaller(value->count, room) * sizeof *kept);
    size_t count = choose(value, room, kept);
    size_t cap = find_cap(kept, count, room);
    buf_putc(out, is_object ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        write_child(out, value, &kept[i], share_of(&kept[i], cap));
    }
    if (count < value->count) {
        buf_printf(out,
                   is_object ? "\"[truncated]\":\"%zu members dropped\","
                             : "\"[truncated: %zu items dropped]\",",
                   value->count - count);
    }
    out->ptr[out->len - 1] = is_object ? '}' : ']';
}

static void write_value(struct buf *out, const struct json *value, size_t budget)
{
    if (measure(value, budget) <= budget) {
        json_write(out, value);
    } else if (is_container(value)) {
        write_container(out, value, budget);
    } else {
        write_string(out, value->text, budget);
    }
}

/* A lower bound on its length in bytes, which costs no pass over the strings. */
static size_t weigh(const struct json *value, size_t limit)
{
    size_t bytes = 1 + (is_container(value) ? 0 : value->text.len);
    for (const struct json *child = json_first(value); child && bytes <= limit;
         child = child->next) {
        bytes += child->key.len + weigh(child, limit - bytes);
    }
    return bytes;
}

void cut_json(struct buf *out, const struct json *value, size_t chars)
{
    /* Most values fit, and writing one is quicker than measuring it. */
    size_t start = out->len;
    if (weigh(value, chars) <= chars) {
        json_write(out, value);
        if (out->len - start <= chars) {
            return;
        }
        out->len = start;
    }
    write_value(out, value, chars);
}
