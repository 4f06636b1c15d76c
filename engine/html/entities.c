#include "html/entities.h"

#include "html/charset.h"

#include <ctype.h>
#include <md4c-html.h>
#include <utf8proc.h>
#include <xxhash.h>

#define LONGEST_NAME (ENTITY_MAX_BYTES - 1)
/* A name stands for one character or two. */
#define MOST_BYTES 8
/* A look-up is slow, so a page of made-up names gets only so many. */
#define MAX_UNKNOWN 10000

/* These are often written without their semicolon. */
static const char *const plain[][2] = {
    {"&amp", "&"}, {"&lt", "<"}, {"&gt", ">"}, {"&quot", "\""}, {"&nbsp", "\xc2\xa0"},
};

static void collect(const MD_CHAR *text, MD_SIZE len, void *out)
{
    buf_add(out, (struct str){text, len});
}

static struct str plain_text_of(struct str name)
{
    name.len -= str_ends(name, ";");
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        if (str_is(name, plain[i][0])) {
            return str_from(plain[i][1]);
        }
    }
    return STR_NONE;
}

/* md4c has the standard's table, and gives it out only by rendering. */
static bool look_up(struct buf *out, struct str name)
{
    struct buf html = {0};
    md_html(name.ptr, (MD_SIZE)name.len, collect, &html, 0, 0);
    struct str text = str_skip(str_head(buf_str(&html), html.len - strlen("</p>\n")), 3);
    struct str unescaped = plain_text_of(text);
    bool is_known = !str_starts(text, "&") || unescaped.ptr;
    if (is_known) {
        buf_add(out, unescaped.ptr ? unescaped : text);
    }
    buf_free(&html);
    return is_known;
}

static size_t name_length(struct str rest)
{
    size_t len = 1;
    while (len < rest.len && len < LONGEST_NAME && isalnum((unsigned char)rest.ptr[len])) {
        len++;
    }
    return len;
}

static size_t add_named(struct entities *entities, struct buf *out, struct str rest)
{
    size_t len = name_length(rest);
    struct str after = str_skip(rest, len);
    struct str name = str_head(rest, len + str_starts(after, ";"));
    struct str text = str_starts(after, "=") ? STR_NONE : plain_text_of(name);
    if (!text.ptr && len > 2 && name.len > len) {
        __auto_type slot =
            &entities->recent[XXH3_64bits(name.ptr, len) % COUNT_OF(entities->recent)];
        if (!str_eq(slot->name, name) && entities->unknown < MAX_UNKNOWN) {
            struct buf found = {entities->arena, arena_alloc(entities->arena, MOST_BYTES), 0,
                                MOST_BYTES};
            slot->name = name;
            slot->text = look_up(&found, name) ? buf_str(&found) : name;
            entities->unknown += !found.len;
        }
        text = str_eq(slot->name, name) ? slot->text : name;
    }
    buf_add(out, text.ptr ? text : name);
    return name.len;
}

/* Returns the length up to the last digit, or 0 if there is none. */
static size_t read_number(struct str rest, int32_t *character)
{
    bool is_hex = rest.len > 2 && tolower((unsigned char)rest.ptr[2]) == 'x';
    size_t start = 2 + is_hex;
    size_t len = start;
    int32_t number = 0;
    for (; len < rest.len; len++) {
        int c = tolower((unsigned char)rest.ptr[len]);
        if (!(is_hex ? isxdigit(c) : isdigit(c))) {
            break;
        }
        if (number <= 0x10ffff) {
            number = number * (is_hex ? 16 : 10) + (isdigit(c) ? c - '0' : c - 'a' + 10);
        }
    }
    *character = number && utf8proc_codepoint_valid(number) ? number : 0xfffd;
    return len == start ? 0 : len;
}

static void add_character(struct buf *out, int32_t character)
{
    uint8_t *room = (uint8_t *)buf_reserve(out, 4);
    out->len += (size_t)utf8proc_encode_char(character, room);
}

static size_t add_numbered(struct entities *entities, struct buf *out, struct str rest)
{
    int32_t number;
    size_t len = read_number(rest, &number);
    if (!len) {
        buf_putc(out, '&');
        return 1;
    }
    if (number >= 0x80 && number < 0xa0) {
        __auto_type slot = &entities->recent[number];
        if (!str_is(slot->name, "#")) {
            slot->name = STR("#");
            slot->text =
                charset_decode(entities->arena, (struct str){&(char){(char)number}, 1}, "CP1252");
        }
        buf_add(out, slot->text);
    } else {
        add_character(out, number);
    }
    return len + str_starts(str_skip(rest, len), ";");
}

struct str entities_decode(struct entities *entities, struct str text)
{
    if (!str_find(text, STR("&"))) {
        return text;
    }
    struct buf out = {entities->arena, arena_alloc(entities->arena, text.len), 0, text.len};
    for (const char *next; (next = str_find(text, STR("&")));) {
        buf_add(&out, str_head(text, (size_t)(next - text.ptr)));
        text = str_skip(text, (size_t)(next - text.ptr));
        text = str_skip(text, str_starts(text, "&#") ? add_numbered(entities, &out, text)
                                                     : add_named(entities, &out, text));
    }
    buf_add(&out, text);
    return buf_str(&out);
}

bool entity_decode(struct buf *out, struct str entity)
{
    int32_t number = 0;
    size_t len = str_starts(entity, "&#") ? read_number(entity, &number) : name_length(entity);
    if (len < 3 || !str_is(str_skip(entity, len), ";")) {
        return false;
    }
    struct str text = plain_text_of(entity);
    if (number) {
        add_character(out, number);
    } else if (text.ptr) {
        buf_add(out, text);
    }
    return number || text.ptr || look_up(out, entity);
}
