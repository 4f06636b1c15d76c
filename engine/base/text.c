#include "base/text.h"

#include "base/buf.h"

#include <ctype.h>
#include <utf8proc.h>

/* The length of the first character, or a negative number if it is not valid. */
static ptrdiff_t decode(struct str s, int32_t *character)
{
    return utf8proc_iterate((const uint8_t *)s.ptr, (ptrdiff_t)s.len, character);
}

static bool starts_with_8_ascii(struct str s)
{
    uint64_t word;
    return s.len >= sizeof word &&
           !(*(uint64_t *)memcpy(&word, s.ptr, sizeof word) & UINT64_C(0x8080808080808080));
}

bool text_is_utf8(struct str s)
{
    while (s.len) {
        int32_t character;
        ptrdiff_t step = starts_with_8_ascii(s) ? 8 : decode(s, &character);
        if (step < 0) {
            return false;
        }
        s = str_skip(s, (size_t)step);
    }
    return true;
}

bool text_is_storable(struct str s)
{
    return s.len == 0 || (!memchr(s.ptr, '\0', s.len) && text_is_utf8(s));
}

bool text_is_visible_ascii(struct str s)
{
    while (s.len && isgraph((unsigned char)s.ptr[0])) {
        s = str_skip(s, 1);
    }
    return !s.len;
}

struct str text_lower_ascii(struct arena *arena, struct str s)
{
    struct str copy = arena_copy(arena, s);
    char *lower = (char *)copy.ptr;
    for (size_t i = 0; i < copy.len; i++) {
        lower[i] = (char)tolower((unsigned char)lower[i]);
    }
    return copy;
}

size_t text_length(struct str s)
{
    size_t chars = 0;
    for (size_t i = 0; i < s.len; i++) {
        chars += !text_continues(s.ptr[i]);
    }
    return chars;
}

struct str text_head_chars(struct str s, size_t chars)
{
    if (s.len <= chars) {
        return s;
    }
    for (size_t i = 0; i < s.len; i++) {
        if (!text_continues(s.ptr[i]) && chars-- == 0) {
            return str_head(s, i);
        }
    }
    return s;
}

struct str text_head_bytes(struct str s, size_t bytes)
{
    while (bytes > 0 && bytes < s.len && text_continues(s.ptr[bytes])) {
        bytes--;
    }
    return str_head(s, bytes);
}

struct str text_truncate(struct arena *arena, struct str s, size_t bytes)
{
    if (s.len <= bytes) {
        return s;
    }
    struct buf out = {.arena = arena};
    buf_add(&out, text_head_bytes(s, bytes));
    buf_puts(&out, "[truncated]");
    return buf_str(&out);
}

bool text_is_active(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

size_t text_plain_prefix(struct str s)
{
    size_t len = 0;
    while (len < s.len && s.ptr[len] >= ' ' && s.ptr[len] <= '~') {
        len++;
    }
    return len;
}

struct str text_printable(struct arena *arena, struct str s)
{
    struct buf out = {.arena = arena};
    buf_add(&out, str_head(s, text_plain_prefix(s)));
    s = str_skip(s, out.len);
    while (s.len) {
        int32_t character;
        ptrdiff_t step = decode(s, &character);
        if (step < 0) {
            step = 1;
            buf_printf(&out, "\\x%02x", (unsigned char)s.ptr[0]);
        } else if (text_is_active(character)) {
            buf_printf(&out, "\\u%04x", (unsigned)character);
        } else {
            buf_add(&out, str_head(s, (size_t)step));
        }
        s = str_skip(s, (size_t)step);
    }
    return arena_copy(arena, buf_str(&out));
}
