#include "accounts/workspace.h"
#include "base/crypto.h"
#include "base/embed.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/import_text.h"
#include "cli/import_tree.h"
#include "search/search.h"
#include "tools/pages/store.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A transaction holds its pages' locks, so it is kept short. */
#define BATCH_FILES 200
#define BATCH_BYTES ((size_t)2 << 20)
/* UTF-32 takes four bytes for each of ASCII's, and four for its mark. */
#define FILE_MAX_BYTES (4 * PAGE_MAX_BYTES + 4)
#define ERASE_LINE "\r\033[K"

EMBED(import_find_sql, "engine/cli/import_find.sql");
EMBED(import_record_sql, "engine/cli/import_record.sql");

enum found_column {
    FOUND_ID,
    FOUND_REVISION,
    PAGE_MATCHES_FILE,
    PAGE_IS_AS_IMPORTED,
    FILE_IS_AS_IMPORTED,
    FILE_IS_RECORDED,
};

enum status {
    CREATED,
    UPDATED,
    UNCHANGED,
    KEPT,
    SKIPPED,
    FAILED,
    STATUSES,
};

static const char *const status_names[STATUSES] = {"created", "updated", "unchanged",
                                                   "kept",    "skipped", "failed"};

struct verdict {
    enum status status;
    const char *reason; /* if the person should hear of it */
};

struct import {
    struct cli *cli;
    struct workspace_name workspace;
    struct tree tree;
    size_t done;
    size_t batch_bytes;
    size_t counts[STATUSES];
    struct json *notes;
    bool shows_progress;
};

static const char too_large[] = "it is larger than a page may be (4 MiB); split it";

static struct verdict save(struct import *import, const struct tree_file *file,
                           struct file_text text)
{
    struct db *db = import->cli->db;
    struct digest digest = crypto_sha256(text.body);
    struct db_value values[] = {db_uuid(import->workspace.id), db_text(file->path),
                                db_bytes(digest_str(&digest)), db_text(file->name),
                                db_bool(text.has_bom)};
    struct db_rows found = db_execute(db, import_find_sql, values, COUNT_OF(values));
    struct page_result page = {PAGE_UNCHANGED, db_get_int(found, 0, FOUND_ID),
                               db_get_int(found, 0, FOUND_REVISION)};
    if (!db_get_bool(found, 0, PAGE_MATCHES_FILE)) {
        if (found.count && !db_get_bool(found, 0, PAGE_IS_AS_IMPORTED) &&
            !command_has(import->cli, "overwrite")) {
            return db_get_bool(found, 0, FILE_IS_AS_IMPORTED)
                       ? (struct verdict){KEPT, "the page was edited here and the file was not"}
                       : (struct verdict){FAILED, "the page was edited here and the file differs; "
                                                  "--overwrite replaces the page"};
        }
        page = page_save(db, &(struct page_author){import->workspace.id, .action = "import"},
                         (struct page_change){
                             .path = file->path,
                             .body = text.body,
                             .base_revision = page.revision,
                             .summary = arena_printf(db->arena, "Import %s", file->name.ptr),
                         });
    }
    if (page.outcome == PAGE_CONFLICT) {
        return (struct verdict){FAILED, "the page changed during the import; run it again"};
    }
    if (!db_get_bool(found, 0, FILE_IS_RECORDED)) {
        db_execute(db, import_record_sql, values, COUNT_OF(values));
    }
    if (page.outcome == PAGE_UNCHANGED) {
        return (struct verdict){UNCHANGED, NULL};
    }
    if (found.count && !db_get_bool(found, 0, PAGE_IS_AS_IMPORTED)) {
        return (struct verdict){UPDATED, "it replaced edits made here, which stay in the history"};
    }
    return (struct verdict){found.count ? UPDATED : CREATED, NULL};
}

static struct verdict import_file(struct import *import, const struct tree_file *file)
{
    if (file->skipped) {
        return (struct verdict){SKIPPED, file->skipped};
    }
    if (file->problem) {
        return (struct verdict){FAILED, file->problem};
    }
    struct arena *arena = import->cli->db->arena;
    struct str bytes = tree_read(arena, &import->tree, file, FILE_MAX_BYTES);
    if (!bytes.ptr) {
        return (struct verdict){FAILED, errno == EFBIG ? too_large : strerror(errno)};
    }
    import->batch_bytes += bytes.len;
    struct file_text text;
    const char *problem =
        file_text_decode(arena, bytes, command_option(import->cli, "encoding").ptr, &text);
    if (problem || text.body.len > PAGE_MAX_BYTES) {
        return (struct verdict){FAILED, problem ? problem : too_large};
    }
    return save(import, file, text);
}

static void erase_progress(const struct import *import)
{
    if (import->shows_progress) {
        fputs(ERASE_LINE, stderr);
    }
}

static void tally(struct import *import, const struct tree_file *file, struct verdict verdict)
{
    struct arena *arena = import->cli->arena;
    import->counts[verdict.status]++;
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

static bool import_batch(struct import *import)
{
    struct db *db = import->cli->db;
    size_t end = import->done + BATCH_FILES;
    import->batch_bytes = 0;
    db_begin(db);
    /* Plans are kept, and a scan that suited an empty table would make the import quadratic. */
    db_script(db, "SET LOCAL enable_seqscan = off");
    while (!db->failure && import->done < import->tree.count && import->done < end &&
           import->batch_bytes < BATCH_BYTES) {
        const struct tree_file *file = &import->tree.files[import->done++];
        db->arena = arena_new();
        struct verdict verdict = import_file(import, file);
        if (!db->failure) {
            tally(import, file, verdict);
        }
        arena_free(db->arena);
        db->arena = import->cli->arena;
    }
    erase_progress(import);
    return command_commit(import->cli, NULL);
}

static int report(struct import *import)
{
    struct arena *arena = import->cli->arena;
    struct json *record = json_new(arena, JSON_OBJECT);
    struct buf counts = {.arena = arena};
    json_put_text(arena, record, "workspace", import->workspace.slug);
    for (size_t i = 0; i < STATUSES; i++) {
        json_put_int(arena, record, status_names[i], (int64_t)import->counts[i]);
        if (i <= UNCHANGED || import->counts[i]) {
            buf_printf(&counts, "%s%zu %s", i ? ", " : "", import->counts[i], status_names[i]);
        }
    }
    json_put_int(arena, record, "not_markdown", (int64_t)import->tree.other_files);
    if (import->tree.other_files) {
        buf_printf(&counts, ", %zu left out as not Markdown", import->tree.other_files);
    }
    json_put(record, "notes", import->notes);
    command_report(import->cli, record, "Imported into %.*s: %.*s.",
                   STR_FMT(import->workspace.slug), STR_FMT(counts));
    return import->counts[FAILED] ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(struct cli *cli)
{
    struct import import = {
        .cli = cli,
        .notes = json_new(cli->arena, JSON_ARRAY),
        .shows_progress = isatty(STDERR_FILENO),
    };
    const char *encoding = command_option(cli, "encoding").ptr;
    if (encoding && !encoding_is_known(encoding)) {
        return command_misuse(cli, "%s is not an encoding; `iconv --list` names them", encoding);
    }
    if (!command_check(cli, workspace_find(cli->db, cli->operands[0], &import.workspace))) {
        return EXIT_FAILURE;
    }
    if (!tree_scan(cli->arena, cli->operands[1].ptr, &import.tree)) {
        return command_fail(cli, "cannot read the folder %s: %s", cli->operands[1].ptr,
                            strerror(errno));
    }
    while (import.done < import.tree.count) {
        if (import.shows_progress) {
            fprintf(stderr, "Importing: %zu of %zu files", import.done, import.tree.count);
        }
        if (!import_batch(&import)) {
            return command_fail(cli, "the import stopped part of the way; run it again to finish");
        }
        search_maintain(cli->db, import.workspace.id,
                        import.done < import.tree.count ? SEARCH_BULK : SEARCH_BULK_END);
    }
    if (import.counts[CREATED] >= BATCH_FILES) {
        /* A running engine would keep its plans for the smaller tables until autovacuum came. */
        db_script(cli->db, "ANALYZE (SKIP_LOCKED) pages, page_revisions, search_chunks");
    }
    return command_check(cli, NULL) ? report(&import) : EXIT_FAILURE;
}

const struct command import_command = {
    .name = "import",
    .operands = {"SLUG", "DIR"},
    .summary = "Import a folder of Markdown files as a workspace's pages",
    .details = "It reads .md, .markdown and .mdx files at any depth. A later run changes only\n"
               "what has changed, deletes nothing, and keeps pages that were edited here.\n"
               "If a file fails, the others are still imported and the exit status is 1.\n",
    .options =
        {
            {.name = "encoding",
             .value = "NAME",
             .help = "of the files that are not UTF-8, such as windows-1252"},
            {.name = "overwrite", .help = "also replace pages that were edited here"},
        },
    .run = run,
};
