/* One spelling for text that keyboards and systems encode in several ways. */
#pragma once

#include "base/arena.h"

#include <utf8proc.h>

/* Composed, after any further utf8proc options. Absent unless the text is UTF-8 with no NUL. */
struct str unicode_normalise(struct arena *arena, struct str text, utf8proc_option_t options);
