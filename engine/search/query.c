/* Reads a query: words, of which any may match, and quoted phrases, which must. */
#include "search/query.h"

#include "base/embed.h"
#include "db/table.h"

#define MAX_TERMS 64
/* A longer text keeps its room for the words themselves. */
#define MOST_JOINED 24
#define MOST_PAIRS 8
#define WEAK_WEIGHT 0.4F
#define JOINED_WEIGHT 0.9F
#define SYNONYM_WEIGHT 0.6F
#define IDEOGRAPH_WEIGHT 0.3F
#define PART_WEIGHT 0.5F

/* Documentation seldom asks questions, so "how" and "I" would count as rare and telling. */
EMBED(search_stop_words, "engine/search/stop_words.txt");
/* These too come with the asking, but now and then they are its subject. */
EMBED(search_weak_words, "engine/search/weak_words.txt");
/* Each line has words of one meaning. */
EMBED(search_synonyms, "engine/search/synonyms.txt");

void query_add_term(struct query *query, int64_t term, struct query_term details)
{
    size_t known = term_set_count(&query->terms);
    size_t number = term_set_add(&query->terms, term);
    if (number == known) {
        BUF_PUSH(&query->details,
                 ((struct query_term){.word = details.word, .stands_for = details.stands_for}));
    }
    struct query_term *kept = query_term(query, number);
    kept->weight = details.weight > kept->weight ? details.weight : kept->weight;
    query->required += details.is_required && !kept->is_required;
    kept->is_required |= details.is_required;
}

static bool is_listed(struct str lines, struct str word)
{
    while (lines.len) {
        if (str_has_word(str_cut(&lines, '\n'), word)) {
            return true;
        }
    }
    return false;
}

static bool has_room(const struct query *query)
{
    return term_set_count(&query->terms) < MAX_TERMS;
}

/* Japanese writes its grammar in hiragana, U+3040 to U+309F. */
static bool is_hiragana(struct str word)
{
    while (word.len >= 3 && memcmp(word.ptr, "\u3040", 3) >= 0 &&
           memcmp(word.ptr, "\u309F", 3) <= 0) {
        word = str_skip(word, 3);
    }
    return word.len == 0;
}

static void add_token(struct query *query, const struct token *token, bool is_phrase)
{
    bool is_weak = is_hiragana(token->word) || is_listed(EMBEDDED(search_weak_words), token->word);
    float weight = token->kind == TOKEN_IDEOGRAPH ? IDEOGRAPH_WEIGHT
                   : token->kind == TOKEN_PART    ? PART_WEIGHT
                                                  : 1;
    bool may_be_typo = !is_phrase && !is_weak && token->kind != TOKEN_IDEOGRAPH;
    query_add_term(query, token->term,
                   (struct query_term){
                       .weight = is_weak ? weight * WEAK_WEIGHT : weight,
                       .is_required = is_phrase && token_is_in_sequence(token),
                       .word = may_be_typo ? arena_copy(query->db->arena, token->word) : STR_NONE});
}

/* "lock file" also finds lockfile, lock_file and lockFile. */
static void add_joined(struct query *query, struct str first, struct str second)
{
    struct buf joined = {.arena = query->db->arena};
    buf_add(&joined, first);
    buf_add(&joined, second);
    int64_t term = term_of_word(query->weights.tokenizer, buf_str(&joined));
    query_add_term(query, term, (struct query_term){.weight = JOINED_WEIGHT});
}

static void read_part(struct query *query, struct str text, bool is_phrase, bool keeps_stop_words)
{
    struct buf phrase = {.arena = query->db->arena};
    size_t count;
    const struct token *tokens = tokenize(query->weights.tokenizer, text, &count);
    for (const struct token *token = tokens; token < tokens + count; token++) {
        if (token_is_in_sequence(token)) {
            BUF_PUSH(&phrase, token->term);
        }
        if (!keeps_stop_words && is_listed(EMBEDDED(search_stop_words), token->word)) {
            continue;
        }
        if (has_room(query) || term_set_find(&query->terms, token->term) != TERM_ABSENT) {
            add_token(query, token, is_phrase);
        } else {
            query->is_cut = true;
        }
    }
    bool is_short = !is_phrase && count <= MOST_JOINED;
    for (size_t i = 1; is_short && i < count && has_room(query); i++) {
        if (tokens[i - 1].kind == TOKEN_WORD && tokens[i].kind == TOKEN_WORD &&
            !is_listed(EMBEDDED(search_stop_words), tokens[i - 1].word)) {
            add_joined(query, tokens[i - 1].word, tokens[i].word);
        }
    }
    buf_add(&query->sequence, buf_str(&phrase));
    if (is_phrase && phrase.len) {
        BUF_PUSH(&query->phrases,
                 ((struct phrase){BUF_ITEMS(&phrase, int64_t), BUF_COUNT(&phrase, int64_t)}));
    }
}

static int64_t next_term(struct query *query, struct str *words)
{
    return term_of_word(query->weights.tokenizer, str_cut(words, ' '));
}

static void add_line_of_synonyms(struct query *query, struct str line, size_t number)
{
    /* A listed word is no typo, even if no page has it. */
    query_term(query, number)->word = STR_NONE;
    struct query_term synonym = {.weight = query_term(query, number)->weight * SYNONYM_WEIGHT,
                                 .stands_for = term_set_at(&query->terms, number)};
    while (line.len && has_room(query)) {
        query_add_term(query, next_term(query, &line), synonym);
    }
}

static void add_synonyms(struct query *query)
{
    size_t typed = term_set_count(&query->terms);
    for (struct str lines = EMBEDDED(search_synonyms); lines.len;) {
        struct str line = str_cut(&lines, '\n');
        for (struct str words = line; words.len;) {
            size_t number = term_set_find(&query->terms, next_term(query, &words));
            if (number < typed && !query_term(query, number)->is_required) {
                add_line_of_synonyms(query, line, number);
            }
        }
    }
}

static void add_pairs(struct query *query)
{
    const struct phrase *phrases = BUF_ITEMS(&query->phrases, struct phrase);
    for (size_t i = 0; i < BUF_COUNT(&query->phrases, struct phrase); i++) {
        const int64_t *terms = phrases[i].terms;
        for (size_t at = 1; at < phrases[i].count && query->pairs < MOST_PAIRS; at++) {
            query_add_term(query, term_of_pair(terms[at - 1], terms[at]),
                           (struct query_term){.is_required = true});
            query->pairs++;
        }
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

bool search_has_phrase(struct str text)
{
    cut_at_quote(&text);
    if (text.ptr) {
        cut_at_quote(&text);
    }
    return text.ptr != NULL;
}

void query_parse(struct query *query, struct str text, struct str under)
{
    read_text(query, text, false);
    if (term_set_count(&query->terms) == 0 || (query->phrases.len && !query->required)) {
        read_text(query, text, true);
    }
    add_synonyms(query);
    add_pairs(query);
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
