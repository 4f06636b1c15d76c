#pragma once

#include "base/arena.h"

/* Returns 0 or an errno. It reads one byte more than the limit, so the caller can tell and refuse.
 */
int file_read_small(struct arena *arena, const char *path, size_t limit, struct str *bytes);
/* Up to `len` bytes from an offset. Returns 0 or an errno. */
int file_read_at(struct arena *arena, int fd, int64_t offset, size_t len, struct str *bytes);
