#include "cli/import_translation.h"

#include "base/crypto.h"
#include "cli/translation_files.h"
#include "pages/path.h"
#include "pages/store.h"
#include "pages/translations.h"

#define SHA256_DIGITS 64

EMBED(import_find_translation_sql, "engine/cli/import_find_translation.sql");
EMBED(import_translation_sql, "engine/cli/import_translation.sql");

enum found_column {
    EXISTS,
    MATCHES_FILE,
    WAS_CHANGED_HERE,
    FILE_IS_AS_IMPORTED,
    HAS_ROOM,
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

/* A translation has no history, so one that was changed here is replaced only on demand. */
static struct import_verdict judge(const struct import_target *target, bool has_page,
                                   struct db_rows found)
{
    if (db_get_bool(found, 0, MATCHES_FILE)) {
        return (struct import_verdict){IMPORT_UNCHANGED, NULL};
    }
    bool is_held = !has_page || (db_get_bool(found, 0, WAS_CHANGED_HERE) && !target->overwrites);
    if (is_held && db_get_bool(found, 0, FILE_IS_AS_IMPORTED)) {
        return (struct import_verdict){IMPORT_KEPT, "it was changed, moved or deleted here"};
    }
    if (is_held) {
        return (struct import_verdict){
            IMPORT_FAILED,
            has_page ? "it was changed here and the file differs; --overwrite replaces it for good"
                     : "the workspace lacks its page"};
    }
    if (!db_get_bool(found, 0, HAS_ROOM)) {
        return (struct import_verdict){IMPORT_FAILED,
                                       "the workspace has as many languages as it may"};
    }
    return (struct import_verdict){db_get_bool(found, 0, EXISTS) ? IMPORT_UPDATED : IMPORT_CREATED,
                                   NULL};
}

struct import_verdict import_translation(const struct import_target *target,
                                         const struct listed_translation *listed, struct str body)
{
    struct db *db = target->db;
    struct page page = page_lock(db, target->workspace, listed->file.path);
    struct digest digest = crypto_sha256(body);
    struct db_value values[] = {db_uuid(target->workspace),     db_int(page.id),
                                db_text(listed->file.path),     db_text(listed->language),
                                db_text(listed->status),        db_bytes(digest_str(&digest)),
                                db_text(listed->source_sha256), db_int(TRANSLATION_MAX_LANGUAGES)};
    struct db_rows found = db_execute(db, import_find_translation_sql, values, COUNT_OF(values));
    struct import_verdict verdict = judge(target, page.id != 0, found);
    bool is_new = verdict.status < IMPORT_UNCHANGED;
    if (is_new ||
        (verdict.status == IMPORT_UNCHANGED && !db_get_bool(found, 0, FILE_IS_AS_IMPORTED))) {
        values[COUNT_OF(values) - 1] = db_bytes(body);
        db_execute(db, import_translation_sql, values, COUNT_OF(values));
    }
    if (is_new && str_is(listed->status, "approved")) {
        translations_index(db, target->workspace, page.id, listed->language);
    }
    return verdict;
}
