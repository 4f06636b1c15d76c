#include "accounts/records.h"
#include "db/planned.h"
#include "gate/listing.h"
#include "gate/role.h"
#include "pages/arguments.h"
#include "pages/translations.h"
#include "tools/pages/missing.h"
#include "tools/pages/writing.h"

EMBED(translation_terms_sql, "engine/tools/site/translation_terms.sql");
EMBED(upload_translation_sql, "engine/tools/site/upload_translation.sql");
EMBED(approve_translation_sql, "engine/tools/site/approve_translation.sql");
EMBED(list_translations_sql, "engine/tools/site/list_translations.sql");

enum terms_column {
    IS_DEFAULT,
    IS_LISTED,
    APPROVER_ROLE,
    HAS_ROOM,
};

enum list_column {
    PATH,
    LANGUAGE,
    STATUS,
    DIGEST = 8,
};

/* A locked page, and one of its languages. */
struct target {
    struct str path;
    struct str language;
    struct page page;
    struct db_rows terms;
};

/* What a listing's entry and a writer's result have in common. */
static void describe(struct arena *arena, struct json *object, struct db_rows rows, int row)
{
    static const struct field fields[] = {
        {"path", FIELD_TEXT},     {"language", FIELD_TEXT},   {"status", FIELD_TEXT},
        {"outdated", FIELD_BOOL}, {"served", FIELD_BOOL},     {"source_revision", FIELD_INT},
        {"bytes", FIELD_INT},     {"updated_at", FIELD_TIME}, {0},
    };
    struct db_rows one = {.result = rows.result, .first_row = row, .count = 1};
    JSON_EACH (member, json_first(records_from(arena, one, fields))) {
        json_push(object, json_share(arena, member));
    }
    json_put_text(arena, object, "version",
                  translation_version(arena, db_get_text(rows, row, DIGEST)));
}

static struct db_rows find(struct call *call, struct db *db, struct subtree under,
                           struct str language, struct str status, struct str after, int64_t limit)
{
    struct str after_status = str_cut(&after, ':');
    struct str after_language = str_cut(&after, ':');
    return db_query_planned(db, list_translations_sql, db_uuid(call->workspace.id),
                            db_text(under.page), db_text(under.from), db_text(under.to),
                            db_text(language), db_text(status), db_text(after),
                            db_text(after_language), db_text(after_status), db_int(limit));
}

static void list(struct call *call, struct db *db)
{
    struct str after = listing_position(call);
    struct str given = call_text(call, "path");
    struct str language;
    struct subtree under;
    if (!after.ptr ||
        !argument_language(call, "language", call_text(call, "language"), &language)) {
        return;
    }
    const char *problem = path_of_subtree(call->arena, given, &under);
    if (problem) {
        call_refuse(call, "invalid_arguments", "`path` %s.", problem);
        return;
    }
    struct db_rows rows = find(call, db, under, language, call_text(call, "status"), after,
                               listing_rows_wanted(call));
    struct listing listing = listing_start(call, "translations");
    for (int row = 0; row < rows.count; row++) {
        struct json *entry = json_new(call->arena, JSON_OBJECT);
        describe(call->arena, entry, rows, row);
        struct str position = arena_printf(
            call->arena, "%.*s:%.*s:%.*s", STR_FMT(db_get_text(rows, row, STATUS)),
            STR_FMT(db_get_text(rows, row, LANGUAGE)), STR_FMT(db_get_text(rows, row, PATH)));
        if (!listing_add(&listing, entry, position)) {
            break;
        }
    }
}

static void return_translation(struct call *call, struct db *db, const struct target *target,
                               struct str status)
{
    struct subtree page;
    path_of_subtree(call->arena, target->path, &page);
    describe(call->arena, call_return_json(call),
             find(call, db, page, target->language, status, STR(""), 1), 0);
}

static bool lock_target(struct call *call, struct db *db, struct target *target)
{
    struct str given = call_text(call, "language");
    if (!argument_path(call, &target->path) ||
        !argument_language(call, "language", given.len ? given : STR(" "), &target->language)) {
        return false;
    }
    target->page = page_lock(db, call->workspace.id, target->path);
    if (!target->page.id) {
        refuse_missing(call, db, target->path, false);
        return false;
    }
    target->terms = db_query(db, translation_terms_sql, db_uuid(call->workspace.id),
                             db_text(target->language), db_int(TRANSLATION_MAX_LANGUAGES));
    return true;
}

static bool accept_language(struct call *call, const struct target *target)
{
    if (db_get_bool(target->terms, 0, IS_DEFAULT)) {
        call_refuse(
            call, "invalid_arguments",
            "The pages are written in this language. Change the page itself, with put_page.");
    } else if (!db_get_bool(target->terms, 0, IS_LISTED)) {
        call_refuse(call, "invalid_arguments",
                    "This language is not among the workspace's `languages`. get_settings lists "
                    "them, and an owner can add it with update_settings.");
    } else if (!db_get_bool(target->terms, 0, HAS_ROOM)) {
        call_refuse(call, "invalid_arguments",
                    "A workspace has translations in %d languages at most.",
                    TRANSLATION_MAX_LANGUAGES);
    }
    return !call->refusal;
}

static bool may_publish(struct call *call, const struct target *target)
{
    if (call->workspace.role < role_parse(db_get_text(target->terms, 0, APPROVER_ROLE))) {
        call_refuse(call, "forbidden",
                    "In this workspace only an owner approves a translation, or deletes an "
                    "approved one. Tell the user.");
    }
    return !call->refusal;
}

static void upload(struct call *call, struct db *db)
{
    struct target target;
    struct str body = call_text(call, "body");
    if (!accept_text(call, "body", body) || !lock_target(call, db, &target) ||
        !accept_language(call, &target)) {
        return;
    }
    int64_t revision = call_int(call, "revision");
    if (db_query(db, upload_translation_sql, db_uuid(call->workspace.id), db_int(target.page.id),
                 db_text(target.language), db_int(revision ? revision : target.page.revision),
                 db_bytes(body))
            .count) {
        return_translation(call, db, &target, STR("draft"));
    } else {
        struct json *refusal = call_refuse(
            call, "not_found", "The page has no such revision. Give the one that get_page showed.");
        json_put_int(call->arena, refusal, "current_revision", target.page.revision);
    }
}

static void approve(struct call *call, struct db *db)
{
    struct target target;
    if (!lock_target(call, db, &target) || !may_publish(call, &target) ||
        !accept_language(call, &target)) {
        return;
    }
    struct db_rows approved = db_query(db, approve_translation_sql, db_uuid(call->workspace.id),
                                       db_int(target.page.id), db_text(target.language));
    struct str reviewed = call_text(call, "version");
    if (!approved.count) {
        call_refuse(call, "not_found",
                    "The page has no draft in this language. Make one with upload_translation.");
    } else if (reviewed.len &&
               !str_eq(reviewed, translation_version(call->arena, db_get_text(approved, 0, 0)))) {
        call_refuse(call, "conflict",
                    "The draft is not at that version, so nothing was approved. Read it again with "
                    "get_page's `language` and `draft`.");
    } else {
        translations_index(db, call->workspace.id, target.page.id, target.language);
        return_translation(call, db, &target, STR("approved"));
    }
}

static void delete_one(struct call *call, struct db *db)
{
    struct target target;
    if (!lock_target(call, db, &target)) {
        return;
    }
    struct db_rows gone = db_query(
        db,
        "DELETE FROM translations WHERE workspace_id = $1 AND page_id = $2 AND language = $3"
        " AND ($4 IS NULL OR status = $4) RETURNING status",
        db_uuid(call->workspace.id), db_int(target.page.id), db_text(target.language),
        db_text(call_text(call, "status")));
    struct json *deleted = json_new(call->arena, JSON_ARRAY);
    for (int row = 0; row < gone.count; row++) {
        json_push(deleted, json_string(call->arena, db_get_text(gone, row, 0)));
    }
    if (!gone.count) {
        call_refuse(call, "not_found",
                    "There is no such translation. list_translations shows what there is.");
    } else if (!json_lists(deleted, STR("approved")) || may_publish(call, &target)) {
        struct json *result = call_return_json(call);
        json_put_text(call->arena, result, "path", target.path);
        json_put_text(call->arena, result, "language", target.language);
        json_put(result, "deleted", deleted);
    }
}

TOOL(site, list_translations, .run = list);
TOOL(site, upload_translation, .run = upload);
TOOL(site, approve_translation, .run = approve);
TOOL(site, delete_translation, .run = delete_one);
