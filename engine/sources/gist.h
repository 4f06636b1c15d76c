/* What a short text says of its own, so that a notice can be known though it varies by address. */
#pragma once

#include "base/arena.h"

struct gist {
    /* Hashes in hex, space-separated. Not of words with a digit, or of the address or old title. */
    struct str words;
    /* A digest of what the page would lose. Absent if that is little, or the new text is long. */
    struct str loss;
};

struct gist gist_of(struct arena *arena, struct str address, struct str old, struct str text);
