#include "accounts/name.h"

#include "accounts/unicode.h"
#include "base/text.h"

#define NAME_MAX_CHARS 100

const char *name_clean(struct arena *arena, struct str *name)
{
    *name = name->len ? unicode_normalise(arena, str_trim(*name), 0) : STR("");
    if (!name->ptr || text_length(*name) > NAME_MAX_CHARS ||
        !str_eq(text_printable(arena, *name), *name)) {
        return "a name is one line of UTF-8 text, of up to 100 characters";
    }
    return NULL;
}
