#include "tools/pages/index.h"

#include "base/embed.h"
#include "tools/pages/chunks.h"

#include <utf8proc.h>

#define WORD_MAX_BYTES 100
#define FIRST_CJK 0x2e80

EMBED(index_page_sql, "engine/tools/pages/index_page.sql");
EMBED(index_search_sql, "engine/tools/pages/index_search.sql");

struct words {
    struct buf text;
    struct buf identifier; /* the letters so far of code_verifier, without what joins them */
    size_t word_len;
    size_t parts;
};

static void end_word(struct words *words)
{
    if (words->word_len) {
        buf_putc(&words->text, ' ');
        words->word_len = 0;
        words->parts++;
    }
}

/* An identifier counts as each of its parts and, far more telling, as one word. */
static void end_identifier(struct words *words)
{
    end_word(words);
    if (words->parts > 1 && words->identifier.len <= WORD_MAX_BYTES) {
        buf_add(&words->text, buf_str(&words->identifier));
        buf_putc(&words->text, ' ');
    }
    words->identifier.len = 0;
    words->parts = 0;
}

static bool is_letter_or_digit(int32_t c)
{
    utf8proc_category_t category = utf8proc_category(c);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
           category == UTF8PROC_CATEGORY_ND;
}

static void add_letter(struct words *words, int32_t c)
{
    uint8_t bytes[4];
    struct str letter = {(const char *)bytes, (size_t)utf8proc_encode_char(c, bytes)};
    if (words->word_len < WORD_MAX_BYTES) {
        buf_add(&words->text, letter);
        buf_add(&words->identifier, letter);
        words->word_len += letter.len;
    }
}

static void add_character(struct words *words, int32_t c)
{
    if (c == '_' || c == '-' || c == '/' || c == '.') {
        end_word(words);
    } else if (!is_letter_or_digit(c)) {
        end_identifier(words);
    } else if (c >= FIRST_CJK && utf8proc_charwidth(c) == 2) {
        /* Chinese and Japanese put no spaces between words, so each character stands alone. */
        end_identifier(words);
        add_letter(words, c);
        end_identifier(words);
    } else {
        add_letter(words, c);
    }
}

/*
 * Bare words, without case or accents. Postgres's own parser would drop what looks like a tag and
 * keep tools/list only whole, and what it makes of other scripts depends on the locale.
 */
static struct db_value words_of(struct arena *arena, struct str text)
{
    struct words words = {.text = {.arena = arena}, .identifier = {.arena = arena}};
    while (text.len) {
        int32_t c;
        int32_t folded[32]; /* the longest decomposition has 18 */
        ssize_t len = utf8proc_iterate((const uint8_t *)text.ptr, (ssize_t)text.len, &c);
        ssize_t count = utf8proc_decompose_char(
            c, folded, COUNT_OF(folded),
            UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_STRIPMARK, NULL);
        for (ssize_t i = 0; i < count; i++) {
            add_character(&words, folded[i]);
        }
        text = str_skip(text, (size_t)len);
    }
    end_identifier(&words);
    return db_text(buf_str(&words.text));
}

void index_page(struct db *db, struct uuid workspace, int64_t page, struct str title,
                const struct outline *outline)
{
    enum {
        COLUMNS = 4
    };
    struct arena *arena = db->arena;
    const struct chunk *chunks = chunks_of(arena, outline);
    size_t count = 0;
    for (const struct chunk *chunk = chunks; chunk; chunk = chunk->next) {
        count++;
    }
    struct db_value *table = arena_calloc(arena, count * COLUMNS, sizeof *table);
    struct db_value *cell = table;
    for (const struct chunk *chunk = chunks; chunk; chunk = chunk->next) {
        *cell++ = db_text(chunk->heading_path);
        *cell++ = db_text(chunk->text);
        *cell++ = words_of(arena, chunk->heading_path);
        *cell++ = words_of(arena, chunk->text);
    }
    struct db_value columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++) {
        columns[i] = db_array(arena, table[i], table + i, count, COLUMNS);
    }
    db_query(db, "DELETE FROM page_chunks WHERE workspace_id = $1 AND page_id = $2",
             db_uuid(workspace), db_int(page));
    db_query(db, index_page_sql, db_uuid(workspace), db_int(page), words_of(arena, title),
             columns[0], columns[1], columns[2], columns[3]);
}

struct db_rows index_search(struct db *db, const struct index_query *query)
{
    return db_query(db, index_search_sql, db_uuid(query->workspace),
                    words_of(db->arena, query->text), db_text(query->under.page),
                    db_text(query->under.from), db_text(query->under.to), db_int(query->skip),
                    db_int(query->limit));
}
