#include "html/charset.h"

#include "base/buf.h"
#include "base/encoding.h"

#include <ctype.h>

#define HEAD_BYTES 4096

/* Browsers read these labels as a superset, and pages rely on it. */
static const struct {
    const char *labels;
    const char *name;
} supersets[] = {
    {"utf-8 utf8", "UTF-8"},
    {"iso-8859-1 iso8859-1 latin1 us-ascii ascii", "WINDOWS-1252"},
    {"gb2312 gbk x-gbk", "GB18030"},
    {"shift_jis shift-jis sjis x-sjis", "CP932"},
    {"euc-kr ks_c_5601-1987", "CP949"},
    {"iso-8859-8-i", "ISO-8859-8"},
};

static struct str decode(struct arena *arena, struct text_form form, struct str bytes)
{
    form.drops_nuls = true;
    return text_decode(arena, &form, str_skip(bytes, form.mark_bytes), true).text;
}

struct str charset_decode(struct arena *arena, struct str bytes, const char *name)
{
    struct text_form form;
    return text_form_named(name, &form) ? decode(arena, form, bytes) : STR_NONE;
}

/* The label that the text starts with, after any quote. */
static const char *name_of(struct arena *arena, struct str text)
{
    struct buf label = {.arena = arena};
    text = str_trim(text);
    text = str_head(str_skip(text, str_starts(text, "\"") || str_starts(text, "'")), 40);
    for (size_t i = 0; i < text.len; i++) {
        int c = (unsigned char)text.ptr[i];
        if (!isalnum(c) && c != '-' && c != '_') {
            break;
        }
        buf_putc(&label, (char)tolower(c));
    }
    for (size_t i = 0; i < COUNT_OF(supersets) && label.len; i++) {
        if (str_has_word(str_from(supersets[i].labels), buf_str(&label))) {
            return supersets[i].name;
        }
    }
    return label.len ? arena_copy(arena, buf_str(&label)).ptr : NULL;
}

static const char *name_in_head(struct arena *arena, struct str bytes)
{
    const char *head = arena_copy(arena, str_head(bytes, HEAD_BYTES)).ptr;
    for (const char *tag = head; (tag = strchr(tag, '<')); tag++) {
        const char *key = strncasecmp(tag, "<meta", 5) == 0 ? "charset="
                          : strncmp(tag, "<?xml", 5) == 0   ? "encoding="
                                                            : NULL;
        const char *found = key ? strcasestr(tag, key) : NULL;
        if (found && found < tag + strcspn(tag, ">")) {
            const char *name = name_of(arena, str_from(found + strlen(key)));
            /* It could not have been read, had it been true. */
            return name && strncmp(name, "utf-16", 6) == 0 ? "UTF-8" : name;
        }
    }
    return NULL;
}

struct str charset_decode_page(struct arena *arena, struct str bytes, struct str declared)
{
    struct text_form form = {.unit = 1};
    if (!bytes.len || text_form_of_mark(bytes, &form)) {
        return decode(arena, form, bytes);
    }
    const char *names[] = {name_of(arena, declared), name_in_head(arena, bytes)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct str text = names[i] ? charset_decode(arena, bytes, names[i]) : STR_NONE;
        if (text.ptr) {
            return text;
        }
    }
    return decode(arena, form, bytes);
}
