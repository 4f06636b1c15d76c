#include "accounts/workspace.h"
#include "base/encoding.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/import_translation.h"
#include "cli/translation_files.h"
#include "pages/media.h"
#include "pages/store.h"
#include "search/search.h"
#include "webhooks/outbox.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* UTF-32 takes four bytes for each of ASCII's, and four for its mark. */
#define FILE_MAX_BYTES (4 * PAGE_MAX_BYTES + 4)
#define INDEX_MAX_BYTES ((size_t)1 << 30)
#define ERASE_LINE "\r\033[K"

static const char *const status_names[IMPORT_STATUSES] = {"created", "updated", "unchanged",
                                                          "kept",    "skipped", "failed"};

/* These are left out of the counts of pages. */
struct side_counts {
    size_t stored;
    size_t unchanged;
};

struct import {
    struct cli *cli;
    struct workspace_name workspace;
    struct import_target target;
    struct tree tree;
    size_t done;
    size_t batch_bytes;
    size_t counts[IMPORT_STATUSES];
    struct side_counts media;
    struct side_counts translations;
    struct json *notes;
    bool shows_progress;
};

static const char page_too_large[] = "it is larger than a page may be (4 MiB); split it";
static const char media_too_large[] = "it is larger than a media file may be (16 MiB)";

/* Settles any file but a readable page, whose verdict it leaves with no reason. */
static struct import_verdict read_file(struct import *import, const struct tree_file *file,
                                       struct file_text *text)
{
    if (file->skipped) {
        return (struct import_verdict){IMPORT_SKIPPED, file->skipped};
    }
    if (file->problem) {
        return (struct import_verdict){IMPORT_FAILED, file->problem};
    }
    struct arena *arena = import->cli->db->arena;
    const char *too_large = file->is_media ? media_too_large : page_too_large;
    struct str bytes =
        tree_read(arena, &import->tree, file, file->is_media ? MEDIA_MAX_BYTES : FILE_MAX_BYTES);
    if (!bytes.ptr) {
        return (struct import_verdict){IMPORT_FAILED, errno == EFBIG ? too_large : strerror(errno)};
    }
    import->batch_bytes += bytes.len;
    if (file->is_media) {
        return import_media(&import->target, file, bytes);
    }
    const char *problem =
        file_text_decode(arena, bytes, command_option(import->cli, "encoding").ptr, text);
    if (problem || text->body.len > PAGE_MAX_BYTES) {
        return (struct import_verdict){IMPORT_FAILED, problem ? problem : too_large};
    }
    return (struct import_verdict){IMPORT_CREATED, NULL};
}

static void erase_progress(const struct import *import)
{
    if (import->shows_progress) {
        fputs(ERASE_LINE, stderr);
    }
}

static void tally(struct import *import, const struct tree_file *file,
                  struct import_verdict verdict)
{
    struct arena *arena = import->cli->arena;
    struct side_counts *side = file->is_media                                ? &import->media
                               : str_starts(file->name, TRANSLATIONS_FOLDER) ? &import->translations
                                                                             : NULL;
    if (!side || verdict.status > IMPORT_UNCHANGED) {
        import->counts[verdict.status]++;
    } else {
        ++*(verdict.status == IMPORT_UNCHANGED ? &side->unchanged : &side->stored);
    }
    if (!verdict.reason) {
        return;
    }
    const char *status = status_names[verdict.status];
    erase_progress(import);
    command_note(import->cli, "%s %s: %s", status, file->name.ptr, verdict.reason);
    struct json *note = json_push(import->notes, json_new(arena, JSON_OBJECT));
    json_put_text(arena, note, "file",
                  text_is_utf8(file->name) ? file->name : text_printable(arena, file->name));
    json_put_text(arena, note, "status", str_from(status));
    json_put_text(arena, note, "reason", text_printable(arena, str_from(verdict.reason)));
}

/* A transaction holds its pages' locks, so it is kept short. */
static void begin_batch(struct import *import)
{
    struct db *db = import->cli->db;
    db->arena = arena_new();
    import->batch_bytes = 0;
    db_begin(db);
    pages_lock_several(db, import->workspace.id);
    /* A scan or an index that suited an empty table would make the import quadratic. */
    db_script(db, "DISCARD PLANS; SET LOCAL enable_seqscan = off");
}

static bool commit_batch(struct import *import)
{
    arena_free(import->cli->db->arena);
    import->cli->db->arena = import->cli->arena;
    erase_progress(import);
    return command_commit(import->cli, NULL);
}

static bool import_batch(struct import *import)
{
    struct db *db = import->cli->db;
    begin_batch(import);
    struct import_page *pages = arena_calloc(db->arena, PAGE_BATCH_COUNT, sizeof *pages);
    size_t count = 0;
    size_t end = import->done + PAGE_BATCH_COUNT;
    while (!db->failure && import->done < import->tree.count && import->done < end &&
           import->batch_bytes < PAGE_BATCH_BYTES) {
        const struct tree_file *file = pages[count].file = &import->tree.files[import->done++];
        struct import_verdict verdict = read_file(import, file, &pages[count].text);
        if (!file->is_media && !verdict.reason) {
            count++;
        } else if (!db->failure) {
            tally(import, file, verdict);
        }
    }
    import_pages(&import->target, pages, count);
    for (size_t i = 0; i < count && !db->failure; i++) {
        tally(import, pages[i].file, pages[i].verdict);
    }
    return commit_batch(import);
}

/* Takes the next lines of the index. */
static bool import_listed(struct import *import, struct str *lines, size_t *number,
                          struct json *languages)
{
    struct db *db = import->cli->db;
    begin_batch(import);
    struct listed_translation *listed = arena_calloc(db->arena, PAGE_BATCH_COUNT, sizeof *listed);
    size_t count = 0;
    while (lines->len && count < PAGE_BATCH_COUNT && import->batch_bytes < PAGE_BATCH_BYTES) {
        struct str line = str_trim(str_cut(lines, '\n'));
        ++*number;
        if (line.len) {
            struct listed_translation *one = &listed[count++];
            struct file_text text = {0};
            *one = translation_listed(db->arena, line, *number);
            one->verdict = read_file(import, &one->file, &text);
            one->body = text.body;
        }
    }
    import_translations(&import->target, listed, count, languages, import->cli->arena);
    for (struct listed_translation *one = listed; one < listed + count && !db->failure; one++) {
        one->file.name =
            arena_copy(one->verdict.reason ? import->cli->arena : db->arena, one->file.name);
        tally(import, &one->file, one->verdict);
    }
    return commit_batch(import);
}

static bool import_index(struct import *import)
{
    const struct tree_file index = {.name = STR(TRANSLATIONS_INDEX)};
    struct str lines = tree_read(import->cli->arena, &import->tree, &index, INDEX_MAX_BYTES);
    if (!lines.ptr && errno != ENOENT) {
        tally(import, &index, (struct import_verdict){IMPORT_FAILED, strerror(errno)});
    }
    lines = lines.ptr ? text_without_bom(lines) : STR("");
    struct json *languages = lines.len ? translated_languages(&import->target) : NULL;
    bool ok = true;
    for (size_t number = 0; ok && lines.len;) {
        ok = import_listed(import, &lines, &number, languages);
    }
    return ok;
}

static bool import_batches(struct import *import)
{
    struct search_load *load =
        search_load_begin(import->cli->config.database_url, import->workspace.id);
    bool ok = true;
    while (ok && import->done < import->tree.count) {
        if (import->shows_progress) {
            fprintf(stderr, "Importing: %zu of %zu files", import->done, import->tree.count);
        }
        ok = import_batch(import);
    }
    search_load_flush(load);
    if (import->counts[IMPORT_CREATED] >= PAGE_BATCH_COUNT) {
        /* A running engine would keep its plans for the smaller tables until autovacuum came. */
        db_script(import->cli->db,
                  "ANALYZE (SKIP_LOCKED) pages, page_revisions, page_links, search_chunks");
    }
    search_load_end(load);
    return ok;
}

static void report_side(struct json *record, struct buf *counts, const char *name,
                        struct side_counts side)
{
    struct arena *arena = counts->arena;
    json_put_int(arena, record, arena_printf(arena, "%s_stored", name).ptr, (int64_t)side.stored);
    json_put_int(arena, record, arena_printf(arena, "%s_unchanged", name).ptr,
                 (int64_t)side.unchanged);
    if (side.stored || side.unchanged) {
        buf_printf(counts, "; %s: %zu stored, %zu unchanged", name, side.stored, side.unchanged);
    }
}

static int report(struct import *import)
{
    struct arena *arena = import->cli->arena;
    struct json *record = json_new(arena, JSON_OBJECT);
    struct buf counts = {.arena = arena};
    json_put_text(arena, record, "workspace", import->workspace.slug);
    for (size_t i = 0; i < IMPORT_STATUSES; i++) {
        json_put_int(arena, record, status_names[i], (int64_t)import->counts[i]);
        if (i <= IMPORT_UNCHANGED || import->counts[i]) {
            buf_printf(&counts, "%s%zu %s", i ? ", " : "", import->counts[i], status_names[i]);
        }
    }
    report_side(record, &counts, "media", import->media);
    report_side(record, &counts, "translations", import->translations);
    json_put_int(arena, record, "other_files", (int64_t)import->tree.other_files);
    if (import->tree.other_files) {
        buf_printf(&counts, "; %zu left out as neither Markdown nor media",
                   import->tree.other_files);
    }
    json_put(record, "notes", import->notes);
    command_report(import->cli, record, "Imported into %.*s: %.*s.",
                   STR_FMT(import->workspace.slug), STR_FMT(counts));
    return import->counts[IMPORT_FAILED] ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void announce(const struct import *import)
{
    struct arena *arena = import->cli->arena;
    struct json *data = json_new(arena, JSON_OBJECT);
    json_put_text(arena, data, "cause", STR("import"));
    for (size_t i = 0; i < IMPORT_STATUSES; i++) {
        json_put_int(arena, data, status_names[i], (int64_t)import->counts[i]);
    }
    outbox_emit(import->cli->db, import->workspace.id, "workspace.indexed", data);
}

static int run(struct cli *cli)
{
    struct import import = {
        .cli = cli,
        .notes = json_new(cli->arena, JSON_ARRAY),
        .shows_progress = isatty(STDERR_FILENO),
    };
    const char *encoding = command_option(cli, "encoding").ptr;
    if (encoding && !text_form_named(encoding, &(struct text_form){0})) {
        return command_misuse(cli, "%s is not an encoding; `iconv --list` names them", encoding);
    }
    if (!command_check(cli, workspace_find(cli->db, cli->operands[0], &import.workspace))) {
        return EXIT_FAILURE;
    }
    if (!tree_scan(cli->arena, cli->operands[1].ptr, &import.tree)) {
        return command_fail(cli, "cannot read the folder %s: %s", cli->operands[1].ptr,
                            strerror(errno));
    }
    import.target =
        (struct import_target){cli->db, import.workspace.id, command_has(cli, "overwrite")};
    if (!import_batches(&import) || !import_index(&import)) {
        return command_fail(cli, "the import stopped part of the way; run it again to finish");
    }
    announce(&import);
    return command_check(cli, NULL) ? report(&import) : EXIT_FAILURE;
}

const struct command import_command = {
    .name = "import",
    .operands = {"SLUG", "DIR"},
    .summary = "Import a folder of Markdown files and media into a workspace",
    .details = "It reads .md, .markdown and .mdx files, and media such as images, at any depth.\n"
               "It also takes the translations that an export wrote.\n"
               "A later run changes only what has changed, deletes nothing, and keeps pages\n"
               "that were edited, moved or deleted here.\n"
               "If a file fails, the others are still imported and the exit status is 1.\n",
    .options =
        {
            {.name = "encoding",
             .value = "NAME",
             .help = "of the files that are not UTF-8, such as windows-1252"},
            {.name = "overwrite", .help = "also replace what was edited, moved or deleted here"},
        },
    .run = run,
};
