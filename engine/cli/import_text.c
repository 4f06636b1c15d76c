#include "cli/import_text.h"

#include "base/buf.h"
#include "base/text.h"

#include <errno.h>
#include <iconv.h>

static const struct {
    struct str mark;
    const char *encoding;
} marks[] = {
    {{"\xEF\xBB\xBF", 3}, "UTF-8"},
    /* Before UTF-16LE, whose mark it begins with. */
    {{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
    {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
    {{"\xFF\xFE", 2}, "UTF-16LE"},
    {{"\xFE\xFF", 2}, "UTF-16BE"},
};

/* Absent if the encoding is unknown, or the bytes are not storable text in it. */
static struct str convert(struct arena *arena, struct str bytes, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1) {
        return STR_NONE;
    }
    struct buf out = {.arena = arena};
    char *in = (char *)bytes.ptr;
    bool ok;
    do {
        size_t room = 2 * bytes.len + 64;
        char *end = buf_reserve(&out, room);
        /* The second call writes a letter that was held back in case an accent followed. */
        ok = iconv(converter, &in, &bytes.len, &end, &room) != (size_t)-1 &&
             iconv(converter, NULL, NULL, &end, &room) != (size_t)-1;
        out.len = (size_t)(end - out.ptr);
    } while (!ok && errno == E2BIG);
    iconv_close(converter);
    return ok && text_is_storable(buf_str(&out)) ? buf_str(&out) : STR_NONE;
}

bool encoding_is_known(const char *encoding)
{
    iconv_t converter = *encoding ? iconv_open("UTF-8", encoding) : (iconv_t)-1;
    return converter != (iconv_t)-1 && iconv_close(converter) == 0;
}

static const char *diagnose(struct arena *arena, struct str bytes)
{
    const char *nul = memchr(bytes.ptr, '\0', bytes.len);
    if (nul) {
        return arena_printf(arena,
                            "it holds NUL bytes; if it is UTF-16 with no byte order mark, pass "
                            "--encoding UTF-16%s",
                            (nul - bytes.ptr) % 2 ? "LE" : "BE")
            .ptr;
    }
    size_t line = 1;
    while (bytes.len && text_is_utf8(str_cut(&bytes, '\n'))) {
        line++;
    }
    return arena_printf(arena,
                        "line %zu is not UTF-8; name the file's encoding, as in --encoding "
                        "windows-1252",
                        line)
        .ptr;
}

const char *file_text_decode(struct arena *arena, struct str bytes, const char *fallback,
                             struct file_text *text)
{
    *text = (struct file_text){.body = bytes};
    const char *encoding = fallback;
    for (size_t i = 0; i < COUNT_OF(marks) && !text->has_bom; i++) {
        if (str_eq(str_head(bytes, marks[i].mark.len), marks[i].mark)) {
            text->has_bom = true;
            encoding = marks[i].encoding;
            bytes = str_skip(bytes, marks[i].mark.len);
        }
    }
    if (!text->has_bom && text_is_storable(bytes)) {
        return NULL;
    }
    if (!encoding) {
        return diagnose(arena, bytes);
    }
    text->body = convert(arena, bytes, encoding);
    if (!text->body.ptr) {
        return arena_printf(arena, "it is not valid %s text, as %s says it is", encoding,
                            text->has_bom ? "its byte order mark" : "--encoding")
            .ptr;
    }
    return NULL;
}
