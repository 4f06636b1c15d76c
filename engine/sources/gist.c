#include "sources/gist.h"

#include "base/buf.h"
#include "base/text.h"
#include "pages/outline.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#define NOTICE_MAX_BYTES 8192

struct word {
    uint64_t hash;
    bool is_old;
    bool is_echo;
};

static bool is_ascii(char c)
{
    return (unsigned char)c < 0x80;
}

/* From text in lower case. Numbers, times and request ids are passed over. */
static bool next_word(struct str *rest, uint64_t *hash)
{
    while (rest->len) {
        const char *at = rest->ptr;
        size_t len = 0;
        bool has_digit = false;
        while (len < rest->len &&
               (is_ascii(*at) ? is_ascii(at[len]) && isalnum(at[len]) : !is_ascii(at[len]))) {
            has_digit |= is_ascii(*at) && isdigit(at[len]);
            len++;
        }
        *rest = str_skip(*rest, len ? len : 1);
        if (len && !has_digit) {
            *hash = XXH3_64bits(at, len);
            return true;
        }
    }
    return false;
}

static int compare(const void *left, const void *right)
{
    uint64_t a = ((const struct word *)left)->hash;
    uint64_t b = ((const struct word *)right)->hash;
    return (a > b) - (a < b);
}

/* Sorted, each once. */
static struct word *words_of(struct arena *arena, struct str text, size_t *count)
{
    struct word *words = arena_calloc(arena, text.len + 1, sizeof *words);
    size_t all = 0;
    for (text = text_lower_ascii(arena, text); next_word(&text, &words[all].hash);) {
        all++;
    }
    qsort(words, all, sizeof *words, compare);
    *count = 0;
    for (size_t i = 0; i < all; i++) {
        if (!*count || words[i].hash != words[*count - 1].hash) {
            words[(*count)++] = words[i];
        }
    }
    return words;
}

/* Marks the words that the text has too. Returns a digest of its others, or 0 if it has none. */
static uint64_t mark(struct word *words, size_t count, struct str text, bool is_echo)
{
    uint64_t others = 0;
    for (struct word wanted; next_word(&text, &wanted.hash);) {
        struct word *word = bsearch(&wanted, words, count, sizeof wanted, compare);
        if (word) {
            *(is_echo ? &word->is_echo : &word->is_old) = true;
        } else {
            others = XXH3_64bits_withSeed(&wanted.hash, sizeof wanted.hash, others);
        }
    }
    return others;
}

struct gist gist_of(struct arena *arena, struct str address, struct str old, struct str text)
{
    if (text.len > NOTICE_MAX_BYTES || (old.len && str_find(text, str_trim(old)))) {
        return (struct gist){0};
    }
    size_t count;
    struct word *words = words_of(arena, text, &count);
    struct str echo =
        arena_printf(arena, "%.*s %.*s", STR_FMT(address), STR_FMT(outline_read(arena, old).title));
    mark(words, count, text_lower_ascii(arena, echo), true);
    uint64_t loss = mark(words, count, text_lower_ascii(arena, old), false);
    struct buf own = {.arena = arena};
    size_t gained = 0;
    for (const struct word *word = words; word < words + count; word++) {
        if (!word->is_echo) {
            buf_printf(&own, "%s%" PRIx64, own.len ? " " : "", word->hash);
            gained += !word->is_old;
        }
    }
    /* A text that is mostly new loses the whole of the old one, even if it repeats its words. */
    loss = 2 * gained > count ? XXH3_64bits(old.ptr, old.len) : loss;
    return (struct gist){buf_str(&own), loss ? arena_printf(arena, "%" PRIx64, loss) : STR_NONE};
}
