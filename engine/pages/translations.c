#include "pages/translations.h"

#include "base/crypto.h"
#include "pages/chunks.h"
#include "pages/path.h"

#include <ctype.h>

#define TAG_MAX_BYTES 35
#define SUBTAG_MAX_BYTES 8
#define VERSION_BYTES 12

EMBED(translations_language_sql, "engine/pages/translations_language.sql");
EMBED(translations_index_sql, "engine/pages/translations_index.sql");

/* A region is in capitals, and a script begins with one. */
static bool add_subtag(struct buf *tag, struct str subtag)
{
    bool is_first = tag->len == 0;
    if (subtag.len < 2 || subtag.len > (is_first ? 3 : SUBTAG_MAX_BYTES)) {
        return false;
    }
    buf_puts(tag, is_first ? "" : "-");
    for (size_t i = 0; i < subtag.len; i++) {
        unsigned char c = (unsigned char)subtag.ptr[i];
        if (is_first ? !isalpha(c) : !isalnum(c)) {
            return false;
        }
        bool is_capital = !is_first && (subtag.len == 2 || (subtag.len == 4 && i == 0));
        buf_putc(tag, (char)(is_capital ? toupper(c) : tolower(c)));
    }
    return true;
}

struct str language_tag(struct arena *arena, struct str given)
{
    given = str_trim(given);
    if (given.len > TAG_MAX_BYTES) {
        return STR_NONE;
    }
    struct buf tag = {.arena = arena};
    for (size_t start = 0, end = 0; end <= given.len; end++) {
        if (end == given.len || given.ptr[end] == '-' || given.ptr[end] == '_') {
            if (!add_subtag(&tag, str_skip(str_head(given, end), start))) {
                return STR_NONE;
            }
            start = end + 1;
        }
    }
    return buf_str(&tag);
}

bool argument_language(struct call *call, const char *name, struct str given, struct str *tag)
{
    *tag = given.len ? language_tag(call->arena, given) : STR_NONE;
    if (given.len && !tag->ptr) {
        call_refuse(call, "invalid_arguments",
                    "`%s` needs a language tag, such as de, pt-BR or zh-Hant.", name);
    }
    return !call->refusal;
}

struct language language_find(struct db *db, struct uuid workspace, struct str tag)
{
    struct db_rows found =
        db_query(db, translations_language_sql, db_uuid(workspace), db_text(tag));
    return (struct language){db_get_text(found, 0, 0), db_get_uuid(found, 0, 1)};
}

struct str translation_version(struct arena *arena, struct str digest)
{
    return hex_encode(arena, str_head(digest, VERSION_BYTES));
}

struct search_document translation_document(struct arena *arena, struct str path, struct str body)
{
    struct outline outline = outline_read(arena, body);
    return (struct search_document){.path = path,
                                    .title =
                                        outline.title.ptr ? outline.title : str_last_segment(path),
                                    .chunks = chunks_of(arena, &outline)};
}

static void index_one(struct db *db, struct uuid workspace, int64_t page_id, struct str language)
{
    struct db_rows row = db_query(db, translations_index_sql, db_uuid(workspace), db_int(page_id),
                                  db_text(language));
    struct str path = db_get_text(row, 0, 2);
    struct search_document document =
        path.ptr ? translation_document(db->arena, path, db_get_text(row, 0, 3))
                 : (struct search_document){0};
    document.id = db_get_int(row, 0, 1);
    search_index(db, db_get_uuid(row, 0, 0), &document, 1, false);
}

void translations_index(struct db *db, struct uuid workspace, int64_t page_id, struct str language)
{
    struct arena *outer = db->arena;
    struct db_rows languages =
        db_query(db,
                 "SELECT language FROM translations WHERE workspace_id = $1 AND page_id = $2"
                 " AND status = 'approved' AND ($3 IS NULL OR language = $3)",
                 db_uuid(workspace), db_int(page_id), db_text(language));
    for (int row = 0; row < languages.count; row++) {
        db->arena = arena_new();
        index_one(db, workspace, page_id, db_get_text(languages, row, 0));
        arena_free(db->arena);
        db->arena = outer;
    }
}

bool translations_forget(struct db *db, struct uuid workspace)
{
    struct db_rows collections = db_query(
        db, "SELECT id FROM translation_collections WHERE workspace_id = $1", db_uuid(workspace));
    for (int row = 0; row < collections.count; row++) {
        if (search_forget(db, db_get_uuid(collections, row, 0))) {
            return true;
        }
    }
    return false;
}
