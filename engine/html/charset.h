#pragma once

#include "base/arena.h"

/*
 * A page as UTF-8 with no NUL. Its encoding is the first of: a byte order mark's, the declared one,
 * that of its own head, UTF-8 if most of it is, Windows-1252. What does not decode becomes U+FFFD.
 */
struct str charset_decode_page(struct arena *arena, struct str bytes, struct str declared);
/* The same for bytes in an encoding that iconv knows. Absent if it does not. */
struct str charset_decode(struct arena *arena, struct str bytes, const char *name);
