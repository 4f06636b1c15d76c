#include "base/file.h"

#include <errno.h>
#include <stdio.h>

int file_read_small(struct arena *arena, const char *path, size_t limit, struct str *bytes)
{
    char *room = arena_alloc(arena, limit + 1);
    FILE *file = fopen(path, "re");
    *bytes = (struct str){room, file ? fread(room, 1, limit + 1, file) : 0};
    int error = !file || ferror(file) ? errno : 0;
    if (file) {
        fclose(file);
    }
    return error;
}
