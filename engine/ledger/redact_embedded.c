/*
 * JSON inside a string may be cut short, invalid, or set in prose, so it is scanned, not parsed.
 * Prose has stray quotes, so whatever lies between two neighbouring quotes may be a key or a
 * string.
 */
#include "ledger/redactor.h"

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

/* Text that is escaped more times over than this is hidden whole. */
#define MAX_NESTING 8

struct scan {
    struct redactor *redactor;
    struct str text;
    int nesting;
    struct buf out;
    size_t copied; /* how much of the text `out` stands for */
};

static struct str scan_text(struct redactor *redactor, struct str text, int nesting);

/* The next quote that is not escaped, or the end. */
static size_t next_quote(struct str text, size_t from)
{
    const char *quote;
    while (from < text.len && (quote = memchr(text.ptr + from, '"', text.len - from))) {
        size_t at = (size_t)(quote - text.ptr);
        size_t backslashes = 0;
        while (at - backslashes > from && text.ptr[at - backslashes - 1] == '\\') {
            backslashes++;
        }
        if (backslashes % 2 == 0) {
            return at;
        }
        from = at + 1;
    }
    return text.len;
}

static size_t skip_space(struct str text, size_t at)
{
    while (at < text.len && isspace((unsigned char)text.ptr[at])) {
        at++;
    }
    return at;
}

/* Where the value that starts here ends. One that is never closed runs to the end. */
static size_t value_end(struct str text, size_t at)
{
    int depth = 0;
    for (; at < text.len; at++) {
        char c = text.ptr[at];
        if (depth == 0 && (c == ',' || c == '}' || c == ']' || c == '\n' || c == '\r')) {
            return at;
        }
        depth += (c == '{' || c == '[') - (c == '}' || c == ']');
        at = c == '"' ? next_quote(text, at + 1) : at;
        if (depth == 0 && at < text.len && (c == '"' || c == '}' || c == ']')) {
            return at + 1;
        }
    }
    return text.len;
}

/* Reads one escape, and returns its length, or 0 if it is none that we need to undo. */
static size_t read_escape(struct str s, int32_t *character)
{
    static const char letters[] = "\"\\/nrt";
    const char *letter = s.len >= 2 && s.ptr[1] ? strchr(letters, s.ptr[1]) : NULL;
    if (letter) {
        *character = (uint8_t) "\"\\/\n\r\t"[letter - letters];
        return 2;
    }
    char digits[5] = {0};
    if (s.len < 6 || s.ptr[1] != 'u' ||
        strspn(memcpy(digits, s.ptr + 2, 4), "0123456789abcdefABCDEF") != 4) {
        return 0;
    }
    *character = (int32_t)strtol(digits, NULL, 16);
    return utf8proc_codepoint_valid(*character) ? 6 : 0;
}

static struct str unescape(struct arena *arena, struct str s)
{
    if (!memchr(s.ptr, '\\', s.len)) {
        return s;
    }
    uint8_t *out = arena_alloc(arena, s.len);
    size_t len = 0;
    while (s.len) {
        int32_t character;
        size_t escape = s.ptr[0] == '\\' ? read_escape(s, &character) : 0;
        if (escape) {
            len += (size_t)utf8proc_encode_char(character, out + len);
        } else {
            out[len++] = (uint8_t)s.ptr[0];
        }
        s = str_skip(s, escape ? escape : 1);
    }
    return (struct str){(const char *)out, len};
}

static struct str slice(struct str text, size_t start, size_t end)
{
    return (struct str){text.ptr + start, end - start};
}

/* Copies the text up to `start` and drops it up to `end`; the caller writes what replaces it. */
static void drop(struct scan *scan, size_t start, size_t end)
{
    buf_add(&scan->out, slice(scan->text, scan->copied, start));
    scan->copied = end;
}

static void collect(struct redactor *redactor, struct str value)
{
    const char *error;
    struct arena *scratch = arena_new();
    const struct json *parsed = json_parse(scratch, value, &error);
    if (parsed) {
        redactor_collect(redactor, parsed);
    } else {
        redactor_collect_text(redactor, str_skip(value, str_starts(value, "\"")));
    }
    arena_free(scratch);
}

/* Returns where the scan goes on, or 0 if no secret's value follows this quote. */
static size_t hide_value(struct scan *scan, struct str key, size_t quote)
{
    size_t colon = skip_space(scan->text, quote + 1);
    if (colon >= scan->text.len || scan->text.ptr[colon] != ':' ||
        !redactor_is_secret_key(scan->redactor, key)) {
        return 0;
    }
    size_t start = skip_space(scan->text, colon + 1);
    size_t end = value_end(scan->text, start);
    if (scan->redactor->collects) {
        collect(scan->redactor, slice(scan->text, start, end));
    }
    drop(scan, start, end);
    buf_puts(&scan->out, "\"" REDACTED "\"");
    return end;
}

static void hide_within(struct scan *scan, struct str inner, size_t start, size_t end)
{
    struct str hidden = scan->nesting < MAX_NESTING
                            ? scan_text(scan->redactor, inner, scan->nesting + 1)
                            : STR(REDACTED);
    if (hidden.ptr != inner.ptr) {
        drop(scan, start, end);
        json_write_escaped(&scan->out, hidden);
    }
}

static struct str scan_text(struct redactor *redactor, struct str text, int nesting)
{
    struct scan scan = {redactor, text, nesting, .out.arena = redactor->arena};
    for (size_t start = 0; start < text.len;) {
        size_t quote = next_quote(text, start);
        struct str between = unescape(redactor->arena, slice(text, start, quote));
        if (between.len < quote - start) {
            hide_within(&scan, between, start, quote);
        }
        size_t after_value = start > 0 ? hide_value(&scan, between, quote) : 0;
        start = after_value ? after_value : quote + 1;
    }
    if (!scan.out.ptr) {
        return text;
    }
    drop(&scan, text.len, text.len);
    return buf_str(&scan.out);
}

struct str redact_embedded(struct redactor *redactor, struct str text)
{
    return scan_text(redactor, text, 0);
}
