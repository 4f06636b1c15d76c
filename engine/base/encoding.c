#include "base/encoding.h"

#include "base/buf.h"
#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <utf8proc.h>

#define REPLACEMENT "\xEF\xBF\xBD"

static const struct {
    const char *mark;
    struct text_form form;
} marks[] = {
    {"\xEF\xBB\xBF", {"UTF-8", 3, 1, false}},
    /* Before UTF-16LE, whose mark it begins with. */
    {"\xFF\xFE\0\0", {"UTF-32LE", 4, 4, false}},
    {"\0\0\xFE\xFF", {"UTF-32BE", 4, 4, false}},
    {"\xFF\xFE", {"UTF-16LE", 2, 2, false}},
    {"\xFE\xFF", {"UTF-16BE", 2, 2, false}},
};

bool text_form_of_mark(struct str head, struct text_form *form)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t len = marks[i].form.mark_bytes;
        if (str_eq(str_head(head, len), (struct str){marks[i].mark, len})) {
            *form = marks[i].form;
            return true;
        }
    }
    return false;
}

/* Logs have escapes and backspaces, and old files end in Ctrl-Z. */
static bool is_odd_control(unsigned char byte)
{
    return byte < ' ' && !(byte >= '\a' && byte <= '\r') && byte < 0x1a;
}

/* With no mark, it shows only where most characters are Latin. */
static bool is_utf16(struct str head, size_t high)
{
    size_t latin = 0;
    for (size_t i = 0; i + 1 < head.len; i += 2) {
        if (head.ptr[i + high] == 0 && is_odd_control((unsigned char)head.ptr[i + !high])) {
            return false;
        }
        latin += head.ptr[i + high] == 0;
    }
    return latin > head.len / 4;
}

bool text_sniff(struct str head, struct text_form *form)
{
    head = str_head(head, SNIFF_BYTES);
    *form = (struct text_form){.unit = 1};
    if (head.len == 0 || text_form_of_mark(head, form)) {
        return true;
    }
    size_t nuls = 0;
    size_t odd = 0;
    bool has_nul = memchr(head.ptr, '\0', head.len) != NULL;
    if (has_nul && (is_utf16(head, 1) || is_utf16(head, 0))) {
        *form = (struct text_form){is_utf16(head, 1) ? "UTF-16LE" : "UTF-16BE", 0, 2, false};
        return true;
    }
    struct str sample = has_nul ? head : str_head(head, 512);
    for (size_t i = 0; i < sample.len; i++) {
        nuls += sample.ptr[i] == 0;
        odd += is_odd_control((unsigned char)sample.ptr[i]);
    }
    /* A stray NUL, as a faulty export leaves, does not make text binary. */
    bool is_stray = odd == nuls && nuls <= 4 && nuls * 16 <= head.len;
    bool is_clean = !has_nul && odd < 8;
    return !str_starts(head, "%PDF-") &&
           (is_clean ||
            ((!has_nul || is_stray) && text_is_utf8(text_head_bytes(sample, sample.len - 1))));
}

bool text_form_named(const char *encoding, struct text_form *form)
{
    struct arena *arena = arena_new();
    bool is_plain = *encoding && !strchr(encoding, '/');
    size_t one = is_plain ? text_encode(arena, encoding, STR("a")).len : 0;
    size_t two = one ? text_encode(arena, encoding, STR("aa")).len : 0;
    arena_free(arena);
    *form = (struct text_form){.encoding = encoding, .unit = two - one};
    return two > one;
}

/* Stops at the first bytes that do not convert, and returns the errno, or else 0. */
static int convert(iconv_t converter, struct str *bytes, struct buf *out)
{
    int error;
    do {
        size_t room = 2 * bytes->len + 64;
        char *end = buf_reserve(out, room);
        error = iconv(converter, (char **)&bytes->ptr, &bytes->len, &end, &room) == (size_t)-1
                    ? errno
                    : 0;
        /* This writes a letter that was held back in case an accent followed. */
        if (!error && iconv(converter, NULL, NULL, &end, &room) == (size_t)-1) {
            error = errno;
        }
        out->len = (size_t)(end - out->ptr);
    } while (error == E2BIG);
    return error;
}

struct str text_convert(struct arena *arena, const char *to, const char *from, struct str text)
{
    iconv_t converter = iconv_open(to, from);
    if (converter == (iconv_t)-1) {
        return STR_NONE;
    }
    struct buf out = {.arena = arena};
    int error = convert(converter, &text, &out);
    iconv_close(converter);
    return error ? STR_NONE : buf_str(&out);
}

/* iconv lets through a NUL, and code points that UTF-8 has not. */
static void make_storable(struct arena *arena, const struct text_form *form,
                          struct decoded *decoded)
{
    if (text_is_storable(decoded->text)) {
        return;
    }
    struct buf out = {.arena = arena};
    for (struct str rest = decoded->text; rest.len;) {
        int32_t character;
        ptrdiff_t step =
            utf8proc_iterate((const uint8_t *)rest.ptr, (ptrdiff_t)rest.len, &character);
        if (character || !form->drops_nuls) {
            buf_add(&out, character > 0 ? str_head(rest, (size_t)step) : STR(REPLACEMENT));
        }
        rest = str_skip(rest, step > 0 ? (size_t)step : 1);
    }
    decoded->text = buf_str(&out);
    decoded->has_replacements = true;
}

static struct decoded decode_as(struct arena *arena, const struct text_form *form, struct str bytes,
                                bool are_last)
{
    const char *encoding = form->encoding ? form->encoding : LEGACY_ENCODING;
    struct decoded decoded = {.encoding = encoding};
    struct buf out = {.arena = arena};
    struct str rest = bytes;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1) {
        decoded.text = bytes;
        decoded.used = bytes.len;
    } else {
        int error;
        while ((error = convert(converter, &rest, &out)) && (error != EINVAL || are_last)) {
            buf_puts(&out, REPLACEMENT);
            rest = str_skip(rest, form->unit);
            decoded.has_replacements = true;
        }
        iconv_close(converter);
        decoded.text = buf_str(&out);
        decoded.used = bytes.len - rest.len;
    }
    make_storable(arena, form, &decoded);
    return decoded;
}

static struct str without_cut_character(struct str bytes)
{
    struct str before = text_head_bytes(bytes, bytes.len ? bytes.len - 1 : 0);
    struct str last = str_skip(bytes, before.len);
    return last.len < 4 && !text_is_utf8(last) ? before : bytes;
}

/* Legacy text hardly ever makes a sound sequence, so these outnumber its faults only in UTF-8. */
static bool is_mostly_utf8(struct str bytes)
{
    int64_t balance = 0;
    while (bytes.len) {
        int32_t character;
        ptrdiff_t step =
            utf8proc_iterate((const uint8_t *)bytes.ptr, (ptrdiff_t)bytes.len, &character);
        balance += (step > 1) - (step < 0);
        bytes = str_skip(bytes, step > 0 ? (size_t)step : 1);
    }
    return balance >= 0;
}

struct decoded text_decode(struct arena *arena, const struct text_form *form, struct str bytes,
                           bool are_last)
{
    if (form->encoding && strcasecmp(form->encoding, "UTF-8") != 0) {
        return decode_as(arena, form, bytes, are_last);
    }
    struct str whole = are_last ? bytes : without_cut_character(bytes);
    struct decoded decoded = {whole, whole.len, "UTF-8", false};
    make_storable(arena, form, &decoded);
    if (decoded.has_replacements && !form->encoding && !is_mostly_utf8(whole)) {
        return decode_as(arena, form, bytes, are_last);
    }
    return decoded;
}
