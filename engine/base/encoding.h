/* Text in the encodings that people save. */
#pragma once

#include "base/arena.h"

/* How much of a file's beginning says what it is. */
#define SNIFF_BYTES 4096
/* What text that is not Unicode is taken to be. */
#define LEGACY_ENCODING "windows-1252"

struct text_form {
    const char *encoding; /* NULL if only the bytes can tell: UTF-8, or else LEGACY_ENCODING */
    size_t mark_bytes;    /* of its byte order mark */
    size_t unit;          /* 1, 2 or 4 bytes */
    bool drops_nuls;      /* as a browser does; otherwise each becomes U+FFFD */
};

struct decoded {
    struct str text; /* storable; it may borrow from the bytes */
    size_t used;     /* of the bytes */
    const char *encoding;
    bool has_replacements; /* U+FFFD stands for bytes that are no text in that encoding */
};

/* False if there is no byte order mark. */
bool text_form_of_mark(struct str head, struct text_form *form);
/* False if the encoding is unknown. */
bool text_form_named(const char *encoding, struct text_form *form);
/* False if a file that begins so is not text. */
bool text_sniff(struct str head, struct text_form *form);
/* The bytes come after the mark. Unless they are the last, a cut character is left unused. */
struct decoded text_decode(struct arena *arena, const struct text_form *form, struct str bytes,
                           bool are_last);
/* Absent if an encoding is unknown, or the text does not fit either. */
struct str text_convert(struct arena *arena, const char *to, const char *from, struct str text);
#define text_encode(arena, encoding, text) text_convert(arena, encoding, "UTF-8", text)
