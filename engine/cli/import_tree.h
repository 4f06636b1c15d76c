/* Finds the Markdown and media files below a folder. */
#pragma once

#include "base/arena.h"

struct tree_file {
    struct str name; /* below the folder, spelled as on disk; it ends in a NUL */
    struct str path; /* the page or media file that it would be */
    bool is_media;
    const char *skipped; /* why it is left out by design, or NULL */
    const char *problem; /* why it cannot be imported, or NULL */
};

struct tree {
    const char *root;
    struct tree_file *files; /* by path */
    size_t count;
    size_t other_files; /* neither Markdown nor media */
};

/* False, with errno set, if the folder cannot be read. Hidden files and folders are passed over. */
bool tree_scan(struct arena *arena, const char *folder, struct tree *tree);

/* Reads a whole file of at most `limit` bytes. Absent, with errno set, if it cannot. */
struct str tree_read(struct arena *arena, const struct tree *tree, const struct tree_file *file,
                     size_t limit);
