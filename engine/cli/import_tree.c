#include "cli/import_tree.h"

#include "base/buf.h"
#include "cli/translation_files.h"
#include "pages/media.h"
#include "pages/path.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct scan {
    struct arena *arena;
    struct tree *tree;
    FTS *walk;
    struct buf files;
};

static struct str name_below(const struct tree *tree, const char *file)
{
    struct str name = str_skip(str_from(file), strlen(tree->root));
    return str_skip(name, str_starts(name, "/"));
}

/* Whether a path with no links in it is one that the walk itself could reach. */
static bool is_inside(const struct tree *tree, const char *real)
{
    if (!str_starts(str_from(real), tree->root)) {
        return false;
    }
    const char *below = real + strlen(tree->root) - str_ends(str_from(tree->root), "/");
    return (*below == '/' || *below == '\0') && !strstr(below, "/.");
}

static void add(struct scan *scan, const FTSENT *entry, const char *skipped, const char *problem)
{
    struct tree_file file = {
        .name = arena_copy(scan->arena, name_below(scan->tree, entry->fts_path)),
        .is_media = media_type(str_from(entry->fts_name)) != NULL,
        .skipped = skipped,
        .problem = problem,
    };
    if (!skipped && !problem &&
        (problem =
             (file.is_media ? path_of_media : path_of_page)(scan->arena, file.name, &file.path))) {
        file.problem = arena_printf(scan->arena, "its path %s; rename it", problem).ptr;
    }
    if (skipped || problem) {
        file.path = file.name;
    }
    BUF_PUSH(&scan->files, file);
}

/* fts_number marks what was reached through a link. Links to folders end there, so none loops. */
static void visit_link(struct scan *scan, FTSENT *entry)
{
    char real[PATH_MAX];
    struct stat target;
    if (!realpath(entry->fts_path, real) || stat(real, &target) != 0) {
        add(scan, entry, "the link leads nowhere", NULL);
    } else if (!is_inside(scan->tree, real)) {
        add(scan, entry, "the link leads out of the folder, or to something hidden", NULL);
    } else if (S_ISDIR(target.st_mode) && entry->fts_parent->fts_number) {
        add(scan, entry, "it links to a folder from inside a linked folder", NULL);
    } else {
        entry->fts_number = 1;
        fts_set(scan->walk, entry, FTS_FOLLOW);
    }
}

static void visit(struct scan *scan, FTSENT *entry)
{
    if (entry->fts_name[0] == '.') {
        fts_set(scan->walk, entry, FTS_SKIP);
        return;
    }
    switch (entry->fts_info) {
    case FTS_D:
        entry->fts_number |= entry->fts_parent->fts_number;
        break;
    case FTS_DP:
        break;
    case FTS_DC:
        add(scan, entry, "it links to a folder that holds it", NULL);
        break;
    case FTS_SL:
        visit_link(scan, entry);
        break;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        add(scan, entry, NULL, arena_printf(scan->arena, "%s", strerror(entry->fts_errno)).ptr);
        break;
    default:
        if (entry->fts_info == FTS_F && (path_extension_length(str_from(entry->fts_name)) ||
                                         media_type(str_from(entry->fts_name)))) {
            add(scan, entry, NULL, NULL);
        } else {
            scan->tree->other_files++;
        }
    }
}

static int compare_files(const void *left, const void *right)
{
    const struct tree_file *a = left;
    const struct tree_file *b = right;
    int order =
        a->is_media != b->is_media ? a->is_media - b->is_media : str_compare(a->path, b->path);
    return order ? order : str_compare(a->name, b->name);
}

static void mark_rival(struct arena *arena, struct tree_file *file, const struct tree_file *rival)
{
    file->problem = arena_printf(arena, "it and %s would be the same %s; rename one of them",
                                 rival->name.ptr, file->is_media ? "file" : "page")
                        .ptr;
}

static void mark_rivals(struct arena *arena, struct tree *tree)
{
    struct tree_file *previous = NULL;
    for (size_t i = 0; i < tree->count; i++) {
        struct tree_file *file = &tree->files[i];
        if (file->skipped || file->problem) {
            continue;
        }
        if (previous && previous->is_media == file->is_media &&
            str_eq(previous->path, file->path)) {
            mark_rival(arena, previous, file);
            mark_rival(arena, file, previous);
        }
        previous = file;
    }
}

bool tree_scan(struct arena *arena, const char *folder, struct tree *tree)
{
    char *root = arena_alloc(arena, PATH_MAX);
    int readable = realpath(folder, root) ? open(root, O_RDONLY | O_DIRECTORY) : -1;
    if (readable < 0) {
        return false;
    }
    close(readable);
    *tree = (struct tree){.root = root};
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk) {
        return false;
    }
    struct scan scan = {.arena = arena, .tree = tree, .walk = walk};
    for (FTSENT *entry; (errno = 0, entry = fts_read(walk));) {
        if (entry->fts_level > FTS_ROOTLEVEL) {
            visit(&scan, entry);
        }
    }
    int failure = errno;
    fts_close(walk);
    arena_on_free(arena, free, scan.files.ptr);
    tree->files = (struct tree_file *)scan.files.ptr;
    tree->count = scan.files.len / sizeof *tree->files;
    if (tree->count) {
        qsort(tree->files, tree->count, sizeof *tree->files, compare_files);
    }
    mark_rivals(arena, tree);
    errno = failure;
    return failure == 0;
}

/* The tree may have changed since the scan, so this asks the kernel what was really opened. */
static bool check_opened(struct arena *arena, const struct tree *tree, const struct tree_file *file,
                         int fd, struct stat *status)
{
    struct tree home = *tree;
    if (str_starts(file->name, TRANSLATIONS_FOLDER "/")) {
        home.root = arena_printf(arena, "%.*s/" TRANSLATIONS_FOLDER,
                                 STR_FMT(str_without_slash(str_from(tree->root))))
                        .ptr;
    }
    char real[PATH_MAX];
    if (!realpath(arena_printf(arena, "/proc/self/fd/%d", fd).ptr, real) || fstat(fd, status)) {
        return false;
    }
    errno = EPERM;
    return S_ISREG(status->st_mode) && is_inside(&home, real);
}

static struct str read_all(struct arena *arena, int fd, size_t expected, size_t limit)
{
    struct buf bytes = {.arena = arena};
    while (expected <= limit && bytes.len <= limit) {
        size_t room = bytes.len <= expected ? expected + 1 - bytes.len : bytes.len;
        ssize_t got = read(fd, buf_reserve(&bytes, room), room);
        if (got <= 0) {
            return got == 0 ? buf_str(&bytes) : STR_NONE;
        }
        bytes.len += (size_t)got;
    }
    errno = EFBIG;
    return STR_NONE;
}

struct str tree_read(struct arena *arena, const struct tree *tree, const struct tree_file *file,
                     size_t limit)
{
    int fd = open(arena_printf(arena, "%s/%s", tree->root, file->name.ptr).ptr,
                  O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        return STR_NONE;
    }
    struct stat status;
    struct str bytes = check_opened(arena, tree, file, fd, &status)
                           ? read_all(arena, fd, (size_t)status.st_size, limit)
                           : STR_NONE;
    int failure = errno;
    close(fd);
    errno = failure;
    return bytes;
}
