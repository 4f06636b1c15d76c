#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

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

int file_read_at(struct arena *arena, int fd, int64_t offset, size_t len, struct str *bytes)
{
    char *room = arena_alloc(arena, len);
    *bytes = (struct str){room, 0};
    while (bytes->len < len) {
        ssize_t count = pread(fd, room + bytes->len, len - bytes->len, offset + (off_t)bytes->len);
        if (count <= 0) {
            return count < 0 ? errno : 0;
        }
        bytes->len += (size_t)count;
    }
    return 0;
}
