#include "search/weigh.h"

#include "search/format.h"
#include "search/markup.h"

#define SATURATION 1.2F  /* BM25's k1 */
#define LENGTH_BIAS 0.5F /* its b */
/* Chunks have a bounded size, so a constant serves, and no impact depends on other chunks. */
#define USUAL_WORDS 120.0F

#define MARKUP_WEIGHT 0.3F
#define PATH_WEIGHT 0.7F
#define TITLE_WEIGHT 1.5F
#define UPPER_HEADING_WEIGHT 0.7F
#define OWN_HEADING_WEIGHT 2.0F

struct weights weights_new(struct arena *arena)
{
    return (struct weights){.tokenizer = tokenizer_new(arena),
                            .terms.terms.arena = arena,
                            .counts.arena = arena,
                            .words.arena = arena};
}

static void count(struct weights *weights, int64_t term, float weight)
{
    size_t number = term_set_add(&weights->terms, term);
    if (number == BUF_COUNT(&weights->counts, float)) {
        BUF_PUSH(&weights->counts, 0.0F);
    }
    BUF_ITEMS(&weights->counts, float)[number] += weight;
}

/* Returns how many words it has. */
static size_t count_words(struct weights *weights, struct str text, float weight, bool is_markup)
{
    size_t total;
    size_t words = 0;
    const struct token *tokens = tokenize(weights->tokenizer, text, &total);
    for (size_t i = 0; i < total; i++) {
        count(weights, tokens[i].term, weight);
        if (token_is_in_sequence(&tokens[i])) {
            BUF_PUSH(&weights->words, ((struct word){tokens[i].term, is_markup}));
            words++;
        }
    }
    return words;
}

/* Returns how many words it has, markup included. */
static size_t count_field(struct weights *weights, struct str text, float weight)
{
    size_t length = 0;
    while (text.len) {
        struct markup_cut cut = markup_cut(&text);
        length += count_words(weights, cut.prose, weight, false);
        length += count_words(weights, cut.markup, weight * MARKUP_WEIGHT, true);
    }
    BUF_PUSH(&weights->words, ((struct word){FIELD_BREAK, false}));
    return length;
}

static size_t last_heading_start(struct str heading_path)
{
    size_t start = heading_path.len;
    while (start && !str_ends(str_head(heading_path, start), " > ")) {
        start--;
    }
    return start;
}

void weigh(struct weights *weights, const struct search_hit *chunk)
{
    term_set_clear(&weights->terms);
    weights->counts.len = weights->words.len = 0;

    float words = (float)count_field(weights, chunk->text, 1);
    float *counts = BUF_ITEMS(&weights->counts, float);
    for (size_t i = 0; i < term_set_count(&weights->terms); i++) {
        counts[i] /= 1 - LENGTH_BIAS + LENGTH_BIAS * words / USUAL_WORDS;
    }
    size_t own = last_heading_start(chunk->heading_path);
    /* Above the first heading, the title serves as one. */
    count_field(weights, chunk->title,
                TITLE_WEIGHT + (chunk->heading_path.len ? 0 : OWN_HEADING_WEIGHT));
    count_field(weights, str_head(chunk->heading_path, own), UPPER_HEADING_WEIGHT);
    count_field(weights, str_skip(chunk->heading_path, own), OWN_HEADING_WEIGHT);

    size_t words_len = weights->words.len;
    count_field(weights, chunk->path, PATH_WEIGHT);
    weights->words.len = words_len;
    for (size_t end = 1; end <= chunk->path.len; end++) {
        if (end == chunk->path.len || chunk->path.ptr[end] == '/') {
            count(weights, term_of_path(str_head(chunk->path, end)), 1);
        }
    }
}

/* A phrase may step over markup, so the prose on both sides of it makes a pair too. */
static void weigh_pairs(struct weights *weights)
{
    const struct word *words = BUF_ITEMS(&weights->words, struct word);
    int64_t last_prose = FIELD_BREAK;
    for (size_t i = 0; i < BUF_COUNT(&weights->words, struct word); i++) {
        if (i && words[i].term != FIELD_BREAK && words[i - 1].term != FIELD_BREAK) {
            count(weights, term_of_pair(words[i - 1].term, words[i].term), 1);
            if (words[i - 1].is_markup && !words[i].is_markup) {
                count(weights, term_of_pair(last_prose, words[i].term), 1);
            }
        }
        last_prose = words[i].is_markup ? last_prose : words[i].term;
    }
}

struct str weigh_packed(struct weights *weights, const struct search_hit *chunk)
{
    weigh(weights, chunk);
    weigh_pairs(weights);
    struct buf packed = {.arena = weights->counts.arena};
    buf_reserve(&packed, term_set_count(&weights->terms) * PENDING_TERM_BYTES);
    for (size_t i = 0; i < term_set_count(&weights->terms); i++) {
        pack_int64(&packed, term_set_at(&weights->terms, i));
        buf_putc(&packed, (char)weights_impact(weights, i));
    }
    return buf_str(&packed);
}

uint8_t weights_impact(const struct weights *weights, size_t number)
{
    float frequency = BUF_ITEMS(&weights->counts, float)[number];
    return (uint8_t)(1 + (FULL_IMPACT - 1) * frequency / (frequency + SATURATION));
}
