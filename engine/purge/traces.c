#include "purge/traces.h"

#include "base/crypto.h"
#include "pages/path.h"

#include <ctype.h>
#include <stdlib.h>

/* A word is telltale from the first length if it has a digit, and from the second in any case. */
#define SHORTEST_WITH_DIGIT 8
#define SHORTEST_WITHOUT 20
#define SHORTEST_NAMED 4
#define LONGEST_NAMED 128
#define MAX_NESTING 3

static uint64_t hash_of(struct str text, bool is_path)
{
    struct digest digest = crypto_sha256(text);
    uint64_t hash;
    memcpy(&hash, digest.bytes + (is_path ? sizeof hash : 0), sizeof hash);
    return hash;
}

static int compare(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(uint64_t));
}

static bool has(const struct traces *traces, uint64_t hash)
{
    size_t count = traces->hashes.len / sizeof hash;
    return count && bsearch(&hash, traces->hashes.ptr, count, sizeof hash, compare);
}

static void add(struct traces *traces, uint64_t hash)
{
    BUF_PUSH(&traces->hashes, hash);
}

void traces_sort(struct traces *traces)
{
    size_t count = BUF_COUNT(&traces->hashes, uint64_t);
    if (count == 0) {
        return;
    }
    uint64_t *hashes = (uint64_t *)traces->hashes.ptr;
    qsort(hashes, count, sizeof *hashes, compare);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (hashes[i] != hashes[kept - 1]) {
            hashes[kept++] = hashes[i];
        }
    }
    traces->hashes.len = kept * sizeof *hashes;
}

/* Escapes are skipped in plain text too, so that a word is the same inside JSON as outside. */
static struct str skip_to_word(struct str text)
{
    while (text.len && !isalnum((unsigned char)*text.ptr)) {
        bool is_escape = *text.ptr == '\\';
        text = str_skip(text, 1);
        if (is_escape && !str_starts(text, "\\")) {
            text = str_skip(text, str_starts(text, "u00") ? strlen("u0000") : 1);
        }
    }
    return text;
}

/* Absent when there are no more. */
static struct str take_word(struct str *rest)
{
    while ((*rest = skip_to_word(*rest)).len) {
        struct str word = {rest->ptr, 0};
        bool has_digit = false;
        bool has_letter = false;
        for (size_t i = 0; i < rest->len; i++) {
            unsigned char c = (unsigned char)rest->ptr[i];
            if (!isalnum(c) && c != '-' && c != '_') {
                break;
            }
            has_digit |= isdigit(c) != 0;
            has_letter |= isalpha(c) != 0;
            word.len = isalnum(c) ? i + 1 : word.len;
        }
        *rest = str_skip(*rest, word.len);
        if (has_letter && word.len >= (has_digit ? SHORTEST_WITH_DIGIT : SHORTEST_WITHOUT)) {
            return word;
        }
    }
    return STR_NONE;
}

void traces_add_path(struct traces *traces, struct str path)
{
    add(traces, hash_of(path, true));
}

void traces_add_words(struct traces *traces, struct str text, const struct traces *spared)
{
    for (struct str word; (word = take_word(&text)).ptr;) {
        uint64_t hash = hash_of(word, false);
        if (!has(spared, hash)) {
            add(traces, hash);
        }
    }
}

static bool is_letter(char c)
{
    return isalnum((unsigned char)c) || (unsigned char)c >= 0x80;
}

static uint64_t hash_of_named(struct str word)
{
    char lower[LONGEST_NAMED];
    for (size_t i = 0; i < word.len; i++) {
        lower[i] = (char)tolower((unsigned char)word.ptr[i]);
    }
    return ~hash_of((struct str){lower, word.len}, false);
}

/* A named word's length is kept among the hashes, which are never that small. */
static bool add_named(struct traces *traces, struct str word)
{
    bool fits = word.len >= SHORTEST_NAMED && word.len <= LONGEST_NAMED;
    if (fits) {
        add(traces, word.len);
        add(traces, hash_of_named(word));
    }
    return fits;
}

/* JSON escapes the others. */
static bool is_password_character(char c)
{
    return (unsigned char)c > ' ' && c != '"' && c != '\\';
}

/* The next run of such characters, from its first letter to its last. */
static struct str take_run(struct str *rest, bool (*belongs)(char c))
{
    while (rest->len && !is_letter(*rest->ptr)) {
        *rest = str_skip(*rest, 1);
    }
    struct str run = str_head(*rest, 0);
    for (size_t i = 0; i < rest->len && belongs(rest->ptr[i]); i++) {
        run.len = is_letter(rest->ptr[i]) ? i + 1 : run.len;
    }
    *rest = str_skip(*rest, run.len);
    return run;
}

/* Asterisks in place of a run such as 1,2,3 could break JSON. */
static bool may_be_outside_string(struct str run)
{
    for (size_t i = 0; i < run.len; i++) {
        if (!strchr("0123456789+-.,:[]{}truefalsn", tolower((unsigned char)run.ptr[i]))) {
            return false;
        }
    }
    return true;
}

bool traces_add_named(struct traces *traces, struct str words)
{
    bool has_any = false;
    for (struct str rest = words; rest.len;) {
        has_any |= add_named(traces, take_run(&rest, is_letter));
    }
    for (struct str rest = words; rest.len;) {
        struct str run = take_run(&rest, is_password_character);
        has_any |= !may_be_outside_string(run) && add_named(traces, run);
    }
    return has_any;
}

/* Some scripts have no spaces, so any character outside ASCII may begin or end a word. */
static bool is_boundary(struct str text, size_t at)
{
    if (at == 0 || at == text.len) {
        return true;
    }
    unsigned char before = (unsigned char)text.ptr[at - 1];
    unsigned char here = (unsigned char)text.ptr[at];
    return (here & 0xC0) != 0x80 && !(isalnum(before) && isalnum(here));
}

static void mask_word(struct arena *arena, struct str text, struct str word, struct str *masked)
{
    size_t digits = 0;
    while (digits < word.len && strchr("0123456789", word.ptr[digits])) {
        digits++;
    }
    *masked = masked->ptr ? *masked : arena_copy(arena, text);
    memset((char *)masked->ptr + (word.ptr - text.ptr), digits == word.len ? '9' : '*', word.len);
}

static void mask_named(struct arena *arena, const struct traces *traces, struct str text,
                       size_t len, struct str *masked)
{
    size_t after_escape = 0;
    for (size_t at = 0; at + len <= text.len; at++) {
        struct str word = {text.ptr + at, len};
        if (text.ptr[at] == '\\') {
            struct str rest = str_skip(text, at + 1);
            at += str_starts(rest, "u00") ? strlen("u0000") : !str_starts(rest, "\\");
            after_escape = at + 1;
        } else if (is_letter(*word.ptr) && (at == after_escape || is_boundary(text, at)) &&
                   is_boundary(text, at + len) && has(traces, hash_of_named(word)) &&
                   !str_has_word(STR("true false null"), word)) {
            mask_word(arena, text, word, masked);
        }
    }
}

struct str traces_mask(struct arena *arena, const struct traces *traces, struct str text)
{
    struct str masked = STR_NONE;
    for (struct str word, rest = text; (word = take_word(&rest)).ptr;) {
        if (has(traces, hash_of(word, false))) {
            mask_word(arena, text, word, &masked);
        }
    }
    for (size_t len = SHORTEST_NAMED; len <= LONGEST_NAMED; len++) {
        if (has(traces, len)) {
            mask_named(arena, traces, text, len, &masked);
        }
    }
    return masked;
}

static bool names_page(struct arena *arena, const struct traces *traces, const struct json *value,
                       int nesting)
{
    struct str text = str_trim(json_text(value));
    struct str path;
    if (text.len && (str_is(value->key, "path") || str_is(value->key, "to"))) {
        return !path_of_page(arena, value->text, &path) && has(traces, hash_of(path, true));
    }
    if (nesting < MAX_NESTING && (str_starts(text, "{") || str_starts(text, "["))) {
        return names_page(arena, traces, json_parse_stored(arena, text), nesting + 1);
    }
    JSON_EACH (child, value) {
        if (names_page(arena, traces, child, nesting)) {
            return true;
        }
    }
    return false;
}

bool traces_name_page(struct arena *arena, const struct traces *traces, struct str json)
{
    return names_page(arena, traces, json_string(arena, json), 0);
}
