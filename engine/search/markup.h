/* Tells prose from what a reader would not see: link targets, tags with attributes, closing tags.
 */
#pragma once

#include "base/str.h"

struct markup_cut {
    struct str prose;
    struct str markup; /* follows the prose; empty at the end of the text */
};

/* Takes both from the front of *rest. A guess is enough, since markup only weighs less. */
struct markup_cut markup_cut(struct str *rest);
