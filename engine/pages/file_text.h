/* Turns a file's bytes into UTF-8. */
#pragma once

#include "base/arena.h"

struct file_text {
    struct str body; /* storable, and without its byte order mark */
    bool has_bom;
};

/*
 * A byte order mark decides; then UTF-8 is tried, and then `fallback`, which may be NULL. Returns
 * NULL, or what is wrong and how to mend it.
 */
const char *file_text_decode(struct arena *arena, struct str bytes, const char *fallback,
                             struct file_text *text);
