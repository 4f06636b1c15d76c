/* Stored indexes depend on every rule here: a change needs a migration that indexes afresh. */
#include "search/tokens.h"

#include <libstemmer.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <utf8proc.h>
#include <xxhash.h>

#define LONGEST_STEMMED 40
#define LONGEST_COMPOUND 100
#define MOST_PARTS 8
#define STEM_SLOTS 131072
#define PATH_SEED 1
#define PAIR_TERMS 4096
#define NOWHERE SIZE_MAX

struct span {
    size_t start;
    size_t end;
};

/* All folded letters go to `letters` with nothing between them, so a compound is a span too. */
struct tokenizer {
    struct sb_stemmer *stemmer;
    struct buf letters;
    struct buf tokens;
    struct buf spans; /* of each token, as `letters` may move */

    size_t word_start;
    size_t part_starts[MOST_PARTS];
    size_t parts;
    size_t uppers;      /* the last run of capitals in the word */
    size_t lowers;      /* small letters since then */
    size_t group_start; /* words joined by _ or - */
    size_t group_words;
    size_t previous_group; /* joined to this one by . / or : */
    size_t previous_ideograph;
};

/*
 * Stemming costs ten times what hashing does, and words repeat. Threads share the slots with no
 * lock: a slot that was torn between two writers fails its check and counts as empty.
 */
static struct {
    _Atomic uint64_t check;
    _Atomic uint64_t term;
} stems[STEM_SLOTS];

static int64_t term_of_hashed(struct tokenizer *t, struct str word, uint64_t hash)
{
    size_t slot = hash % STEM_SLOTS;
    uint64_t term = atomic_load_explicit(&stems[slot].term, memory_order_relaxed);
    if ((atomic_load_explicit(&stems[slot].check, memory_order_relaxed) ^ term) == hash) {
        return (int64_t)term;
    }
    term = hash;
    if (word.len <= LONGEST_STEMMED) {
        const sb_symbol *stem =
            sb_stemmer_stem(t->stemmer, (const sb_symbol *)word.ptr, (int)word.len);
        term = XXH3_64bits(stem, (size_t)sb_stemmer_length(t->stemmer));
    }
    atomic_store_explicit(&stems[slot].term, term, memory_order_relaxed);
    atomic_store_explicit(&stems[slot].check, hash ^ term, memory_order_relaxed);
    return (int64_t)term;
}

int64_t term_of_word(struct tokenizer *t, struct str word)
{
    return term_of_hashed(t, word, XXH3_64bits(word.ptr, word.len));
}

int64_t term_of_pair(int64_t first, int64_t second)
{
    uint64_t shared = (((uint64_t)first >> 1) + (uint64_t)second) % PAIR_TERMS;
    /* Spread out like any hash, as a merge takes equal ranges for equal shares. */
    return (int64_t)(shared * (UINT64_MAX / PAIR_TERMS) + 1);
}

int64_t term_of_path(struct str path)
{
    return (int64_t)XXH3_64bits_withSeed(path.ptr, path.len, PATH_SEED);
}

static void emit(struct tokenizer *t, enum token_kind kind, size_t start, size_t end)
{
    if (kind != TOKEN_COMPOUND || end - start <= LONGEST_COMPOUND) {
        /* The token holds its word's hash until the end of the text, while the slot is fetched. */
        uint64_t hash = XXH3_64bits(t->letters.ptr + start, end - start);
        __builtin_prefetch(&stems[hash % STEM_SLOTS]);
        BUF_PUSH(&t->tokens, ((struct token){(int64_t)hash, kind, {0}}));
        BUF_PUSH(&t->spans, ((struct span){start, end}));
    }
}

static void end_word(struct tokenizer *t)
{
    size_t end = t->letters.len;
    if (t->word_start == end) {
        return;
    }
    emit(t, TOKEN_WORD, t->word_start, end);
    for (size_t i = 0; t->parts && i <= t->parts; i++) {
        emit(t, TOKEN_PART, i ? t->part_starts[i - 1] : t->word_start,
             i < t->parts ? t->part_starts[i] : end);
    }
    t->word_start = end;
    t->parts = 0;
    t->uppers = t->lowers = 0;
    t->group_words++;
}

static void end_group(struct tokenizer *t, bool joins_next)
{
    end_word(t);
    if (t->group_words > 1) {
        emit(t, TOKEN_COMPOUND, t->group_start, t->letters.len);
    }
    if (t->group_words && t->previous_group != NOWHERE) {
        emit(t, TOKEN_COMPOUND, t->previous_group, t->letters.len);
    }
    t->previous_group = joins_next && t->group_words ? t->group_start : NOWHERE;
    t->group_start = t->letters.len;
    t->group_words = 0;
}

static void add_code_point(struct tokenizer *t, int32_t c)
{
    t->letters.len += (size_t)utf8proc_encode_char(c, (uint8_t *)buf_reserve(&t->letters, 4));
}

/* Chinese, Japanese, Thai and Lao put no spaces between words, and Korean joins particles to them.
 */
static bool is_ideograph(int32_t c)
{
    return (c >= 0xe00 && c <= 0xeff) || (c >= 0x2e80 && utf8proc_charwidth(c) == 2);
}

static void add_ideograph(struct tokenizer *t, int32_t c)
{
    end_group(t, false);
    size_t start = t->letters.len;
    add_code_point(t, c);
    emit(t, TOKEN_IDEOGRAPH, start, t->letters.len);
    if (t->previous_ideograph != NOWHERE) {
        emit(t, TOKEN_COMPOUND, t->previous_ideograph, t->letters.len);
    }
    t->previous_ideograph = start;
    t->word_start = t->group_start = t->letters.len;
}

static void start_part(struct tokenizer *t, size_t start)
{
    if (t->parts < MOST_PARTS) {
        t->part_starts[t->parts++] = start;
    }
}

/* Parts start as in max|Count and HTTP|Server, but not within OAuth or URLs. */
static void follow_case(struct tokenizer *t, bool is_upper, bool is_lower)
{
    if (is_upper && t->lowers) {
        start_part(t, t->letters.len);
        t->uppers = 0;
    } else if (is_lower && t->lowers == 1 && t->uppers > 2) {
        start_part(t, t->letters.len - 2);
    }
    t->uppers = is_upper || is_lower ? t->uppers + is_upper : 0;
    t->lowers = is_lower ? t->lowers + 1 : 0;
}

static void add_ascii(struct tokenizer *t, char c)
{
    bool is_lower = c >= 'a' && c <= 'z';
    bool is_upper = c >= 'A' && c <= 'Z';
    t->previous_ideograph = NOWHERE;
    if (is_lower || is_upper || (c >= '0' && c <= '9')) {
        follow_case(t, is_upper, is_lower);
        buf_putc(&t->letters, (char)(is_upper ? c | 0x20 : c));
    } else if ((c == '+' || c == '#') && t->uppers + t->lowers == 1 &&
               t->letters.len - t->word_start == 1) {
        /* C++ and C# are not C. */
        buf_putc(&t->letters, c);
        end_word(t);
    } else if (c == '_' || c == '-') {
        end_word(t);
    } else {
        end_group(t, c == '.' || c == '/' || c == ':');
    }
}

/* Letters whose stroke or ligature Unicode does not decompose. */
static const char *plain_spelling(int32_t c)
{
    static const struct {
        int32_t letter;
        const char *spelling;
    } letters[] = {{0xe6, "ae"}, {0xf8, "o"},  {0x111, "d"},
                   {0x131, "i"}, {0x142, "l"}, {0x153, "oe"}};
    for (size_t i = 0; i < COUNT_OF(letters); i++) {
        if (letters[i].letter == c) {
            return letters[i].spelling;
        }
    }
    return NULL;
}

static void add_folded(struct tokenizer *t, int32_t c)
{
    utf8proc_category_t category = utf8proc_category(c);
    if (c < 0x80) {
        add_ascii(t, (char)c);
    } else if ((category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_LO) &&
               category != UTF8PROC_CATEGORY_ND && category != UTF8PROC_CATEGORY_NL) {
        add_ascii(t, ' ');
    } else if (is_ideograph(c)) {
        add_ideograph(t, c);
    } else if (plain_spelling(c)) {
        for (const char *letter = plain_spelling(c); *letter; letter++) {
            add_ascii(t, *letter);
        }
    } else {
        t->previous_ideograph = NOWHERE;
        t->uppers = 0;
        add_code_point(t, c);
    }
}

static void add_character(struct tokenizer *t, int32_t c)
{
    /* A Hangul syllable would decompose into letters. */
    if (c >= 0xac00 && c <= 0xd7a3) {
        add_ideograph(t, c);
        return;
    }
    int32_t folded[32]; /* the longest decomposition has 18 */
    ptrdiff_t count =
        utf8proc_decompose_char(c, folded, COUNT_OF(folded),
                                UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                                    UTF8PROC_STRIPMARK | UTF8PROC_IGNORE,
                                NULL);
    for (ptrdiff_t i = 0; i < count; i++) {
        add_folded(t, folded[i]);
    }
}

const struct token *tokenize(struct tokenizer *t, struct str text, size_t *count)
{
    t->letters.len = t->tokens.len = t->spans.len = t->word_start = t->group_start = 0;
    t->previous_group = t->previous_ideograph = NOWHERE;
    for (size_t at = 0; at < text.len;) {
        if (!(text.ptr[at] & 0x80)) {
            add_ascii(t, text.ptr[at++]);
            continue;
        }
        int32_t c;
        at += (size_t)utf8proc_iterate((const uint8_t *)text.ptr + at, (ptrdiff_t)(text.len - at),
                                       &c);
        add_character(t, c);
    }
    end_group(t, false);

    struct token *tokens = BUF_ITEMS(&t->tokens, struct token);
    const struct span *spans = BUF_ITEMS(&t->spans, struct span);
    *count = BUF_COUNT(&t->tokens, struct token);
    for (size_t i = 0; i < *count; i++) {
        tokens[i].word =
            (struct str){t->letters.ptr + spans[i].start, spans[i].end - spans[i].start};
        tokens[i].term = term_of_hashed(t, tokens[i].word, (uint64_t)tokens[i].term);
    }
    return tokens;
}

static void delete_stemmer(void *stemmer)
{
    sb_stemmer_delete(stemmer);
}

struct tokenizer *tokenizer_new(struct arena *arena)
{
    struct tokenizer *t = ARENA_NEW(arena, struct tokenizer);
    t->letters.arena = t->tokens.arena = t->spans.arena = arena;
    t->stemmer = sb_stemmer_new("english", "UTF_8");
    if (!t->stemmer) {
        abort();
    }
    arena_on_free(arena, delete_stemmer, t->stemmer);
    return t;
}
