/* Reads a query: words, of which any may match, and quoted phrases, which must. */
#include "search/query.h"

#include "base/embed.h"
#include "db/table.h"

#define MAX_TERMS 64
#define IDEOGRAPH_WEIGHT 0.3F
#define PART_WEIGHT 0.5F

/* Documentation seldom asks questions, so "how" and "I" would count as rare and telling. */
EMBED(search_stop_words, "engine/search/stop_words.txt");

void query_add_term(struct query *query, int64_t term, struct query_term details)
{
    size_t known = term_set_count(&query->terms);
    size_t number = term_set_add(&query->terms, term);
    if (number == known) {
        BUF_PUSH(&query->details, ((struct query_term){.word = details.word}));
    }
    struct query_term *kept = query_term(query, number);
    kept->weight = details.weight > kept->weight ? details.weight : kept->weight;
    query->required += details.is_required && !kept->is_required;
    kept->is_required |= details.is_required;
}

static float weight_of(const struct token *token)
{
    return token->kind == TOKEN_IDEOGRAPH ? IDEOGRAPH_WEIGHT
           : token->kind == TOKEN_PART    ? PART_WEIGHT
                                          : 1;
}

static void read_part(struct query *query, struct str text, bool is_phrase, bool keeps_stop_words)
{
    struct arena *arena = query->db->arena;
    struct buf phrase = {.arena = arena};
    size_t count;
    const struct token *tokens = tokenize(query->weights.tokenizer, text, &count);
    for (const struct token *token = tokens; token < tokens + count; token++) {
        if (token_is_in_sequence(token)) {
            BUF_PUSH(&phrase, token->term);
        }
        bool is_stop_word = str_has_word(str_trim(EMBEDDED(search_stop_words)), token->word);
        if ((is_stop_word && !keeps_stop_words) || term_set_count(&query->terms) >= MAX_TERMS) {
            continue;
        }
        bool may_be_typo = !is_phrase && token->kind != TOKEN_IDEOGRAPH;
        query_add_term(
            query, token->term,
            (struct query_term){weight_of(token), is_phrase && token_is_in_sequence(token),
                                may_be_typo ? arena_copy(arena, token->word) : STR_NONE});
    }
    buf_add(&query->sequence, buf_str(&phrase));
    if (is_phrase && phrase.len) {
        BUF_PUSH(&query->phrases,
                 ((struct phrase){BUF_ITEMS(&phrase, int64_t), BUF_COUNT(&phrase, int64_t)}));
    }
}

/* Straight or curly. Returns the text before it, and leaves *rest absent if there is none. */
static struct str cut_at_quote(struct str *rest)
{
    struct str text = *rest;
    for (size_t at = 0; at < text.len; at++) {
        struct str here = str_skip(text, at);
        if (here.ptr[0] == '"' || str_starts(here, "“") || str_starts(here, "”")) {
            *rest = str_skip(here, here.ptr[0] == '"' ? 1 : strlen("“"));
            return str_head(text, at);
        }
    }
    *rest = STR_NONE;
    return text;
}

static void read_text(struct query *query, struct str text, bool keeps_stop_words)
{
    query->sequence.len = query->phrases.len = 0;
    for (bool is_quoted = false; text.ptr; is_quoted = !is_quoted) {
        struct str part = cut_at_quote(&text);
        read_part(query, part, is_quoted && text.ptr, keeps_stop_words);
    }
}

void query_parse(struct query *query, struct str text, struct str under)
{
    read_text(query, text, false);
    if (term_set_count(&query->terms) == 0 || (query->phrases.len && !query->required)) {
        read_text(query, text, true);
    }
    if (under.len && term_set_count(&query->terms)) {
        query_add_term(query, term_of_path(under), (struct query_term){.is_required = true});
    }
}

struct db_value query_terms_array(struct arena *arena, const struct term_set *terms)
{
    struct db_table table = {.cells.arena = arena};
    for (size_t number = 0; number < term_set_count(terms); number++) {
        db_table_add(&table, db_int(term_set_at(terms, number)));
    }
    return db_ints(&table, 0);
}
