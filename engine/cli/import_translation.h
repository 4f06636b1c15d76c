/* Brings back the translations that an export wrote. */
#pragma once

#include "cli/import_save.h"

struct listed_translation {
    struct tree_file file; /* its path is the page's */
    struct str language;
    struct str status;
    struct str source_sha256;
};

/* Reads a line of the index. One that is not valid gives the index as the file, with a problem. */
struct listed_translation translation_listed(struct arena *arena, struct str line, size_t number);
/* Call it in a transaction, once the pages are imported. */
struct import_verdict import_translation(const struct import_target *target,
                                         const struct listed_translation *listed, struct str body);
