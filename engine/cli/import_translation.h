/* Brings back the translations that an export wrote. */
#pragma once

#include "cli/import_save.h"

struct listed_translation {
    struct tree_file file; /* its path is the page's */
    struct str language;
    struct str status;
    struct str source_sha256;
    struct str body;
    struct import_verdict verdict; /* one that has a reason is settled */
    int64_t page_id;
};

/* Reads a line of the index. One that is not valid gives the index as the file, with a problem. */
struct listed_translation translation_listed(struct arena *arena, struct str line, size_t number);
/* Those of the workspace's translations, as an array. */
struct json *translated_languages(const struct import_target *target);
/*
 * Gives each its verdict. Call it in a transaction, once the pages are imported. New languages are
 * added to `languages`, in the arena `lasting`.
 */
void import_translations(const struct import_target *target, struct listed_translation *listed,
                         size_t count, struct json *languages, struct arena *lasting);
