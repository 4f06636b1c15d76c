#include "pages/file_text.h"

#include "base/encoding.h"
#include "base/text.h"

/* Absent if the encoding is unknown, or the bytes are not storable text in it. */
static struct str convert(struct arena *arena, struct str bytes, const char *encoding)
{
    struct str text = text_convert(arena, "UTF-8", encoding, bytes);
    return text_is_storable(text) ? text : STR_NONE;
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
    struct text_form form = {.encoding = fallback};
    text->has_bom = text_form_of_mark(bytes, &form);
    const char *encoding = form.encoding;
    bytes = str_skip(bytes, form.mark_bytes);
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
