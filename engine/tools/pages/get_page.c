#include "base/crypto.h"
#include "base/text.h"
#include "gate/listing.h"
#include "pages/arguments.h"
#include "pages/store.h"
#include "pages/translations.h"
#include "tools/pages/missing.h"
#include "tools/pages/preface.h"

/* The rest of a result is for the preface, the notice and the markers. */
#define PIECE_CHARS (TOOL_RESULT_CHARS - 600)
/* Enough for a piece of the widest characters, and to see where the next one begins. */
#define SLICE_BYTES (4 * PIECE_CHARS + 1)
#define FINGERPRINT_BYTES ((size_t)8)

EMBED(get_page_lookup_sql, "engine/tools/pages/get_page_lookup.sql");
EMBED(get_page_slice_sql, "engine/tools/pages/get_page_slice.sql");
EMBED(get_page_translation_sql, "engine/tools/pages/get_page_translation.sql");

enum slice_column {
    LATEST_REVISION,
    IS_OUTDATED = LATEST_REVISION, /* of a translation */
    REVISION,
    DIGEST,
    SIZE,
    BYTES,
};

/* FINGERPRINT-OFFSET. The fingerprint is of the text being read, so a change shows. */
struct cursor {
    struct str fingerprint;
    int64_t offset;
};

/* The page or section being read. */
struct source {
    struct str digest;
    size_t size;
    struct str from_cursor; /* at least a piece of it, which may end inside a character */
};

static size_t bind(struct call *call, struct db_value values[TOOL_LOOKUP_VALUES])
{
    struct str path;
    if (!argument_path(call, &path)) {
        return 0;
    }
    bool is_plain = !call_text(call, "cursor").len && !call_text(call, "section").len &&
                    !call_int(call, "revision") && !call_text(call, "language").len &&
                    !call_bool(call, "draft");
    values[0] = db_uuid(call->workspace.id);
    /* NULL finds nothing, which leaves the call to run(). */
    values[1] = db_text(is_plain ? path : STR_NONE);
    return 2;
}

static void render(struct call *call, struct db_rows rows)
{
    struct str body = db_get_text(rows, 0, 2);
    if (!body.ptr || (body.len > PIECE_CHARS && text_length(body) > PIECE_CHARS)) {
        return;
    }
    struct piece whole = {.revision = db_get_int(rows, 0, 1), .end = body.len, .total = body.len};
    call_return_revision(call, preface_write(call->arena, &whole), body, db_get_int(rows, 0, 0),
                         whole.revision);
}

static bool read_cursor(struct call *call, struct cursor *cursor)
{
    struct str text = call_text(call, "cursor");
    *cursor = (struct cursor){0};
    if (text.len == 0) {
        return true;
    }
    cursor->fingerprint = str_cut(&text, '-');
    if (cursor->fingerprint.len == 2 * FINGERPRINT_BYTES && str_to_int(text, &cursor->offset) &&
        cursor->offset > 0 && cursor->offset < (int64_t)PAGE_MAX_BYTES) {
        return true;
    }
    listing_refuse_cursor(call);
    return false;
}

/* Absent after a refusal. */
static struct str find_section(struct call *call, struct str body)
{
    struct outline outline = outline_read(call->arena, body);
    size_t index;
    return argument_heading(call, "section", &outline, &index) ? outline_section(&outline, index)
                                                               : STR_NONE;
}

static void return_piece(struct call *call, struct piece piece, struct source source,
                         struct cursor cursor)
{
    struct str fingerprint = hex_encode(call->arena, str_head(source.digest, FINGERPRINT_BYTES));
    struct str text = source.from_cursor;
    if (cursor.offset && !str_eq(cursor.fingerprint, fingerprint)) {
        call_refuse(
            call, "conflict",
            "The page has changed since this cursor was given, or the cursor is for another. "
            "Read it again without the cursor, or add the `revision` that you began with.");
        return;
    }
    if (cursor.offset && (text.len == 0 || text_continues(text.ptr[0]))) {
        listing_refuse_cursor(call);
        return;
    }
    if (!call->wants_whole) {
        text = text_head_chars(text_head_bytes(text, SLICE_BYTES - 1), PIECE_CHARS);
    }
    piece.start = (size_t)cursor.offset;
    piece.end = piece.start + text.len;
    piece.total = source.size;
    if (piece.end < piece.total) {
        piece.cursor = arena_printf(call->arena, "%.*s-%zu", STR_FMT(fingerprint), piece.end);
    }
    call_return_untrusted_text(call, preface_write(call->arena, &piece), text);
}

static bool was_found(struct call *call, struct db *db, struct str path, struct db_rows page)
{
    if (page.count == 0) {
        refuse_missing(call, db, path, false);
    } else if (db_get_int(page, 0, REVISION) == 0) {
        struct json *refusal = call_refuse(
            call, "not_found", "The page has no such revision. Leave it out to read the latest.");
        json_put_int(call->arena, refusal, "current_revision",
                     db_get_int(page, 0, LATEST_REVISION));
    }
    return !call->refusal;
}

static bool read_language(struct call *call, struct str *tag)
{
    if (!argument_language(call, "language", call_text(call, "language"), tag)) {
        return false;
    }
    if (tag->ptr && call_int(call, "revision")) {
        call_refuse(
            call, "invalid_arguments",
            "A translation has no earlier revisions. Give `language` or `revision`, not both.");
    } else if (!tag->ptr && call_bool(call, "draft")) {
        call_refuse(call, "invalid_arguments",
                    "Only a translation has a draft: give its `language`.");
    }
    return !call->refusal;
}

/* `values` are those that found the page. No rows means that the original is to be read. */
static struct db_rows find_translation(struct call *call, struct db *db,
                                       const struct db_value *values, struct str tag,
                                       struct piece *piece)
{
    bool is_draft = call_bool(call, "draft");
    struct language language = {.tag = tag};
    if (!is_draft) {
        language = language_find(db, call->workspace.id, tag);
        if (language.tag.ptr && uuid_is_nil(language.collection)) {
            return (struct db_rows){0};
        }
    }
    struct db_rows found = db_query(db, get_page_translation_sql, values[0], values[1],
                                    db_text(language.tag), values[3], values[4], db_bool(is_draft));
    piece->language = found.count ? language.tag : tag;
    if (found.count) {
        piece->is_translation = true;
        piece->is_outdated = db_get_bool(found, 0, IS_OUTDATED);
        piece->revision = db_get_int(found, 0, REVISION);
        piece->draft_version =
            is_draft ? translation_version(call->arena, db_get_text(found, 0, DIGEST)) : STR_NONE;
    } else if (is_draft) {
        call_refuse(
            call, "not_found",
            "The page has no draft in this language. list_translations shows what there is.");
    }
    return found;
}

static void run(struct call *call, struct db *db)
{
    struct str path;
    struct cursor cursor;
    struct str tag;
    if (!argument_path(call, &path) || !read_cursor(call, &cursor) || !read_language(call, &tag)) {
        return;
    }
    /* Finding a section takes the whole page; otherwise Postgres sends only the piece. */
    struct str heading = call_text(call, "section");
    struct db_value values[] = {
        db_uuid(call->workspace.id), db_text(path), db_int(call_int(call, "revision")),
        db_int(heading.len ? 0 : cursor.offset),
        db_int(heading.len || call->wants_whole ? (int64_t)PAGE_MAX_BYTES : SLICE_BYTES)};
    struct db_rows page = db_execute(db, get_page_slice_sql, values, COUNT_OF(values));
    struct str new_path = page.count ? STR_NONE : moved_to(db, call->workspace.id, path, false);
    if (new_path.ptr) {
        values[1] = db_text(new_path);
        page = db_execute(db, get_page_slice_sql, values, COUNT_OF(values));
    }
    if (!was_found(call, db, path, page)) {
        return;
    }
    struct piece piece = {.revision = db_get_int(page, 0, REVISION),
                          .is_section = heading.len > 0,
                          .was_moved = new_path.ptr != NULL};
    struct db_rows translation =
        tag.ptr ? find_translation(call, db, values, tag, &piece) : (struct db_rows){0};
    if (call->refusal) {
        return;
    }
    page = translation.count ? translation : page;
    struct source source = {db_get_text(page, 0, DIGEST), (size_t)db_get_int(page, 0, SIZE),
                            db_get_text(page, 0, BYTES)};
    struct digest digest;
    if (heading.len) {
        struct str section = find_section(call, source.from_cursor);
        if (!section.ptr) {
            return;
        }
        digest = crypto_sha256(section);
        source = (struct source){digest_str(&digest), section.len,
                                 str_skip(section, (size_t)cursor.offset)};
    }
    return_piece(call, piece, source, cursor);
}

TOOL(pages, get_page, .run = run, .lookup = get_page_lookup_sql, .bind = bind, .render = render);
