#include "accounts/workspace.h"
#include "base/embed.h"
#include "cli/commands.h"
#include "cli/translation_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
/* No page or media file has a name that begins with a dot. */
#define UNFINISHED_NAME ".ngx-mcp-export"

EMBED(export_sql, "engine/cli/export.sql");
EMBED(export_translations_sql, "engine/cli/export_translations.sql");

enum file_column {
    IS_MEDIA,
    PATH,
    NAME,
    HAS_BOM,
    SMALL_BODY,
};

struct exporter {
    struct cli *cli;
    struct workspace_name workspace;
    DIR *root;
    bool overwrites;
    int64_t pages;
    int64_t media;
    int64_t translations;
    int64_t failed;
    struct buf index; /* of the translations */
};

static void close_keeping_errno(int fd)
{
    int failure = errno;
    close(fd);
    errno = failure;
}

/* Makes and opens the folders of *name, which it leaves as the file's own. It follows no link. */
static int open_folder(struct arena *arena, int root, struct str *name)
{
    int folder = dup(root);
    while (folder >= 0 && str_find(*name, STR("/"))) {
        const char *segment = arena_copy(arena, str_cut(name, '/')).ptr;
        int inner = mkdirat(folder, segment, 0777) == 0 || errno == EEXIST
                        ? openat(folder, segment, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)
                        : -1;
        close_keeping_errno(folder);
        folder = inner;
    }
    return folder;
}

static bool write_new(int folder, const char *name, bool has_bom, struct str body)
{
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0666);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file) {
        return false;
    }
    bool is_written = (!has_bom || fputs(BYTE_ORDER_MARK, file) >= 0) &&
                      fwrite(body.ptr, 1, body.len, file) == body.len;
    return fclose(file) == 0 && is_written;
}

/* A file that is already there is replaced whole or not at all. */
static bool write_file(const struct exporter *exporter, struct str name, bool has_bom,
                       struct str body)
{
    struct arena *arena = exporter->cli->db->arena;
    int folder = open_folder(arena, dirfd(exporter->root), &name);
    if (folder < 0) {
        return false;
    }
    const char *own_name = arena_copy(arena, name).ptr;
    if (exporter->overwrites) {
        unlinkat(folder, UNFINISHED_NAME, 0);
    }
    bool is_done = exporter->overwrites
                       ? write_new(folder, UNFINISHED_NAME, has_bom, body) &&
                             renameat(folder, UNFINISHED_NAME, folder, own_name) == 0
                       : write_new(folder, own_name, has_bom, body);
    int failure = errno;
    if (!is_done && exporter->overwrites) {
        unlinkat(folder, UNFINISHED_NAME, 0);
    }
    close(folder);
    errno = failure;
    return is_done;
}

static bool export_file(struct exporter *exporter, struct str name, bool has_bom, struct str body)
{
    bool is_written = write_file(exporter, name, has_bom, body);
    if (!is_written) {
        command_note(exporter->cli, "failed %.*s: %s", STR_FMT(name), strerror(errno));
        exporter->failed++;
    }
    return is_written;
}

static void export_row(struct exporter *exporter, struct db_rows rows, int row)
{
    struct db *db = exporter->cli->db;
    bool is_media = db_get_bool(rows, row, IS_MEDIA);
    struct str name = db_get_text(rows, row, NAME);
    struct str body = db_get_text(rows, row, SMALL_BODY);
    if (!body.ptr) {
        const char *sql = is_media ? "SELECT body FROM media WHERE workspace_id = $1 AND path = $2"
                                   : "SELECT body FROM pages WHERE workspace_id = $1 AND path = $2";
        body = db_get_text(db_query(db, sql, db_uuid(exporter->workspace.id),
                                    db_text(db_get_text(rows, row, PATH))),
                           0, 0);
    }
    if (!db->failure && export_file(exporter, name, db_get_bool(rows, row, HAS_BOM), body)) {
        ++*(is_media ? &exporter->media : &exporter->pages);
    }
}

static void export_translation(struct exporter *exporter, struct db_rows rows, int row)
{
    struct arena *arena = exporter->cli->db->arena;
    struct str path = db_get_text(rows, row, 0);
    struct str language = db_get_text(rows, row, 1);
    struct str status = db_get_text(rows, row, 2);
    struct str body = db_get_text(rows, row, 4);
    /* An import takes one mark away. */
    if (!export_file(exporter, translation_file_name(arena, language, status, path),
                     str_starts(body, BYTE_ORDER_MARK), body)) {
        return;
    }
    struct json *entry = json_new(arena, JSON_OBJECT);
    json_put_text(arena, entry, "path", path);
    json_put_text(arena, entry, "language", language);
    json_put_text(arena, entry, "status", status);
    json_put_text(arena, entry, "source_sha256", db_get_text(rows, row, 3));
    json_write(&exporter->index, entry);
    buf_putc(&exporter->index, '\n');
    exporter->translations++;
}

static void export_rows(struct exporter *exporter, const char *fetch,
                        void (*export_one)(struct exporter *exporter, struct db_rows rows, int row))
{
    struct db *db = exporter->cli->db;
    for (int count = 1; count > 0;) {
        struct arena *batch = db->arena = arena_new();
        struct db_rows rows = db_select(db, fetch);
        count = rows.count;
        for (int row = 0; row < count; row++) {
            db->arena = arena_new();
            export_one(exporter, rows, row);
            arena_free(db->arena);
        }
        arena_free(batch);
    }
    db->arena = exporter->cli->arena;
}

static bool export_all(struct exporter *exporter)
{
    struct db *db = exporter->cli->db;
    db_script(db, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    db_query(db, export_sql, db_uuid(exporter->workspace.id));
    export_rows(exporter, "FETCH 200 FROM files", export_row);
    db_query(db, export_translations_sql, db_uuid(exporter->workspace.id));
    export_rows(exporter, "FETCH 8 FROM translated", export_translation);
    /* An earlier export's index would bring back what has been deleted since. */
    if (!db->failure && (exporter->translations ||
                         faccessat(dirfd(exporter->root), TRANSLATIONS_INDEX, F_OK, 0) == 0)) {
        export_file(exporter, STR(TRANSLATIONS_INDEX), false, buf_str(&exporter->index));
    }
    return command_commit(exporter->cli, NULL);
}

/* Others' hidden files do not count, so a new git repository is empty. */
static bool is_empty(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] != '.' || strcmp(entry->d_name, TRANSLATIONS_FOLDER) == 0) {
            return false;
        }
    }
    return true;
}

static int report(const struct exporter *exporter)
{
    struct arena *arena = exporter->cli->arena;
    struct json *record = json_new(arena, JSON_OBJECT);
    json_put_text(arena, record, "workspace", exporter->workspace.slug);
    json_put_int(arena, record, "pages", exporter->pages);
    json_put_int(arena, record, "media", exporter->media);
    json_put_int(arena, record, "translations", exporter->translations);
    json_put_int(arena, record, "failed", exporter->failed);
    command_report(exporter->cli, record,
                   "Exported %.*s: %ld pages, %ld media files, %ld translations, %ld failed.",
                   STR_FMT(exporter->workspace.slug), (long)exporter->pages, (long)exporter->media,
                   (long)exporter->translations, (long)exporter->failed);
    return exporter->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(struct cli *cli)
{
    struct exporter exporter = {
        .cli = cli, .overwrites = command_has(cli, "overwrite"), .index.arena = cli->arena};
    const char *folder = cli->operands[1].ptr;
    if (!command_check(cli, workspace_find(cli->db, cli->operands[0], &exporter.workspace))) {
        return EXIT_FAILURE;
    }
    if ((mkdir(folder, 0777) != 0 && errno != EEXIST) || !(exporter.root = opendir(folder))) {
        return command_fail(cli, "cannot use the folder %s: %s", folder, strerror(errno));
    }
    int status = EXIT_FAILURE;
    if (!exporter.overwrites && !is_empty(exporter.root)) {
        command_fail(cli, "%s is not empty; --overwrite replaces files of the same name", folder);
    } else if (export_all(&exporter)) {
        status = report(&exporter);
    }
    closedir(exporter.root);
    return status;
}

const struct command export_command = {
    .name = "export",
    .operands = {"SLUG", "DIR"},
    .summary = "Write a workspace's pages, media and translations to a folder",
    .details = "A UTF-8 file that was imported comes back byte for byte, under its own name.\n"
               "The folder must be new or empty. Nothing in it is ever deleted.\n",
    .options = {{.name = "overwrite",
                 .help = "write into a folder that has files, replacing them"}},
    .run = run,
};
