#include "cli/import_translation.h"

#include "base/crypto.h"
#include "cli/translation_files.h"
#include "db/table.h"
#include "pages/path.h"
#include "pages/store.h"
#include "pages/translations.h"

#define SHA256_DIGITS 64

EMBED(import_find_translation_sql, "engine/cli/import_find_translation.sql");
EMBED(import_translation_sql, "engine/cli/import_translation.sql");
EMBED(import_translation_ids_sql, "engine/cli/import_translation_ids.sql");

enum found_column {
    PAGE_ID,
    EXISTS,
    MATCHES_FILE,
    WAS_CHANGED_HERE,
    FILE_IS_AS_IMPORTED,
};

struct listed_translation translation_listed(struct arena *arena, struct str line, size_t number)
{
    const char *error;
    const struct json *entry = json_parse(arena, line, &error);
    struct str path = json_text(json_get(entry, "path"));
    struct str language = json_text(json_get(entry, "language"));
    struct listed_translation listed = {
        .language = language_tag(arena, language),
        .status = json_text(json_get(entry, "status")),
        .source_sha256 = arena_copy(arena, json_text(json_get(entry, "source_sha256")))};
    if (!path.len || path_of_page(arena, path, &listed.file.path) || !listed.language.ptr ||
        !(str_is(listed.status, "approved") || str_is(listed.status, "draft")) ||
        listed.source_sha256.len != SHA256_DIGITS ||
        strspn(listed.source_sha256.ptr, "0123456789abcdef") != SHA256_DIGITS) {
        listed.file.name = STR(TRANSLATIONS_INDEX);
        listed.file.problem =
            arena_printf(
                arena, "line %zu is not JSON with a valid path, language, status and source_sha256",
                number)
                .ptr;
    } else {
        listed.file.name = translation_file_name(arena, language, listed.status, listed.file.path);
    }
    return listed;
}

struct json *translated_languages(const struct import_target *target)
{
    struct db_rows all = db_query(
        target->db,
        "SELECT to_json(ARRAY(SELECT DISTINCT language FROM translations WHERE workspace_id = $1))",
        db_uuid(target->workspace));
    return all.count ? json_parse_stored(target->db->arena, db_get_text(all, 0, 0))
                     : json_new(target->db->arena, JSON_ARRAY);
}

/* A translation has no history, so one that was changed here is replaced only on demand. */
static struct import_verdict judge(const struct import_target *target, struct db_rows found,
                                   int row)
{
    if (db_get_bool(found, row, MATCHES_FILE)) {
        return (struct import_verdict){IMPORT_UNCHANGED, NULL};
    }
    bool has_page = db_get_int(found, row, PAGE_ID) != 0;
    bool is_held = !has_page || (db_get_bool(found, row, WAS_CHANGED_HERE) && !target->overwrites);
    if (is_held && db_get_bool(found, row, FILE_IS_AS_IMPORTED)) {
        return (struct import_verdict){IMPORT_KEPT, "it was changed, moved or deleted here"};
    }
    if (is_held) {
        return (struct import_verdict){
            IMPORT_FAILED,
            has_page ? "it was changed here and the file differs; --overwrite replaces it for good"
                     : "the workspace lacks its page"};
    }
    return (struct import_verdict){
        db_get_bool(found, row, EXISTS) ? IMPORT_UPDATED : IMPORT_CREATED, NULL};
}

static bool is_repeated(const struct listed_translation *first,
                        const struct listed_translation *one)
{
    for (; first < one; first++) {
        if (!first->verdict.reason && str_eq(first->file.path, one->file.path) &&
            str_eq(first->language, one->language) && str_eq(first->status, one->status)) {
            return true;
        }
    }
    return false;
}

static bool find_room(struct json *languages, struct arena *lasting, struct str language)
{
    if (json_lists(languages, language)) {
        return true;
    }
    return languages->count < TRANSLATION_MAX_LANGUAGES &&
           json_push(languages, json_string(lasting, arena_copy(lasting, language)));
}

static void add_file(struct db_table *files, const struct listed_translation *one,
                     const struct digest *digest)
{
    db_table_add(files, db_text(one->file.path), db_text(one->language), db_text(one->status),
                 db_bytes(digest_str(digest)), db_text(one->source_sha256), db_int(one->page_id),
                 db_bytes(one->body));
}

#define FILE_VALUES(target, files)                                                                 \
    db_uuid((target)->workspace), db_texts(files, 0), db_texts(files, 1), db_texts(files, 2),      \
        db_blobs(files, 3), db_texts(files, 4)

static void index_language(const struct import_target *target,
                           const struct listed_translation *listed, size_t count,
                           struct str language)
{
    struct db *db = target->db;
    struct db_table pages = {.cells.arena = db->arena};
    struct buf documents = {.arena = db->arena};
    for (const struct listed_translation *one = listed; one < listed + count; one++) {
        if (one->verdict.status < IMPORT_UNCHANGED && str_eq(one->language, language) &&
            str_is(one->status, "approved")) {
            struct search_document document =
                translation_document(db->arena, one->file.path, one->body);
            document.is_new = one->verdict.status == IMPORT_CREATED;
            BUF_PUSH(&documents, document);
            db_table_add(&pages, db_int(one->page_id));
        }
    }
    if (!documents.len) {
        return;
    }
    struct db_rows ids = db_query(db, import_translation_ids_sql, db_uuid(target->workspace),
                                  db_text(language), db_ints(&pages, 0));
    for (int row = 0; row < ids.count; row++) {
        BUF_ITEMS(&documents, struct search_document)[row].id = db_get_int(ids, row, 1);
    }
    search_index(db, db_get_uuid(ids, 0, 0), BUF_ITEMS(&documents, struct search_document),
                 (size_t)ids.count, false);
}

void import_translations(const struct import_target *target, struct listed_translation *listed,
                         size_t count, struct json *languages, struct arena *lasting)
{
    struct db *db = target->db;
    struct digest *digests = arena_calloc(db->arena, count, sizeof *digests);
    struct db_table files = {.cells.arena = db->arena};
    for (size_t i = 0; i < count; i++) {
        if (!listed[i].verdict.reason && is_repeated(listed, &listed[i])) {
            listed[i].verdict = (struct import_verdict){IMPORT_SKIPPED, "the index lists it twice"};
        } else if (!listed[i].verdict.reason) {
            digests[i] = crypto_sha256(listed[i].body);
            add_file(&files, &listed[i], &digests[i]);
        }
    }
    pages_lock_each(db, target->workspace, &files);
    struct db_rows found = db_query(db, import_find_translation_sql, FILE_VALUES(target, &files));

    files = (struct db_table){.cells.arena = db->arena};
    int row = 0;
    for (struct listed_translation *one = listed; row < found.count; one++) {
        if (one->verdict.reason) {
            continue;
        }
        one->page_id = db_get_int(found, row, PAGE_ID);
        one->verdict = judge(target, found, row);
        if (one->verdict.status < IMPORT_UNCHANGED &&
            !find_room(languages, lasting, one->language)) {
            one->verdict = (struct import_verdict){IMPORT_FAILED,
                                                   "the workspace has as many languages as it may"};
        }
        if (one->verdict.status < IMPORT_UNCHANGED ||
            (one->verdict.status == IMPORT_UNCHANGED &&
             !db_get_bool(found, row, FILE_IS_AS_IMPORTED))) {
            add_file(&files, one, &digests[one - listed]);
        }
        row++;
    }
    db_query(db, import_translation_sql, FILE_VALUES(target, &files), db_ints(&files, 5),
             db_blobs(&files, 6));
    JSON_EACH (language, languages) {
        index_language(target, listed, count, json_text(language));
    }
}
