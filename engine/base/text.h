/* UTF-8 text. */
#pragma once

#include "base/arena.h"

/* Strict: no overlong forms, no surrogates, nothing above U+10FFFF. */
bool text_is_utf8(struct str s);
/* Valid UTF-8 with no NUL, which is what Postgres can keep as text. */
bool text_is_storable(struct str s);
/* Only ASCII from ! to ~, as a token in a header must be. */
bool text_is_visible_ascii(struct str s);

static inline struct str text_without_bom(struct str s)
{
    return str_starts(s, "\xef\xbb\xbf") ? str_skip(s, 3) : s;
}

/* Whether the byte is a later one of a character. */
static inline bool text_continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Changes only A to Z. Like arena_copy(), it ends in a NUL and keeps an absent string absent. */
struct str text_lower_ascii(struct arena *arena, struct str s);

/* The rest take valid UTF-8. A character is a code point. */
size_t text_length(struct str s);
struct str text_head_chars(struct str s, size_t chars);
/* At most this many bytes, ending on a character boundary. */
struct str text_head_bytes(struct str s, size_t bytes);
/* The same, followed by "[truncated]" when something was cut. */
struct str text_truncate(struct arena *arena, struct str s, size_t bytes);

/* Controls, line separators, and the format characters that reorder or hide text. */
bool text_is_active(int32_t character);
/* How many of the first bytes are ASCII that prints as it is. */
size_t text_plain_prefix(struct str s);
/* Takes any bytes. Escapes whatever a terminal or a log reader would act on. */
struct str text_printable(struct arena *arena, struct str s);
