#include "accounts/unicode.h"

#include "base/text.h"

#include <stdlib.h>

struct str unicode_normalise(struct arena *arena, struct str text, utf8proc_option_t options)
{
    if (!text.ptr || !text_is_storable(text)) {
        return STR_NONE;
    }
    uint8_t *normal = NULL;
    utf8proc_ssize_t len = utf8proc_map((const uint8_t *)text.ptr, (utf8proc_ssize_t)text.len,
                                        &normal, options | UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    if (len < 0) {
        return STR_NONE;
    }
    arena_on_free(arena, free, normal);
    return (struct str){(const char *)normal, (size_t)len};
}
