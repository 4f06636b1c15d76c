#include "oauth/user_code.h"

#include "base/crypto.h"

#include <ctype.h>

#define LETTERS 8

/* With no vowels, it spells no words (RFC 8628, 6.1). */
static const char alphabet[] = "BCDFGHJKLMNPQRSTVWXZ";

static struct str spell(struct arena *arena, const char *letters)
{
    return arena_printf(arena, "%.4s-%.4s", letters, letters + LETTERS / 2);
}

struct str user_code_make(struct arena *arena)
{
    char letters[LETTERS];
    uint64_t number = 0;
    crypto_random(&number, sizeof number);
    for (size_t i = 0; i < LETTERS; i++) {
        letters[i] = alphabet[number % strlen(alphabet)];
        number /= strlen(alphabet);
    }
    return spell(arena, letters);
}

struct str user_code_read(struct arena *arena, struct str typed)
{
    char letters[LETTERS];
    size_t count = 0;
    for (size_t i = 0; i < typed.len; i++) {
        unsigned char c = (unsigned char)typed.ptr[i];
        if (!isalnum(c)) {
            continue;
        }
        if (count == LETTERS) {
            return STR_NONE;
        }
        letters[count++] = (char)toupper(c);
    }
    return count == LETTERS ? spell(arena, letters) : STR_NONE;
}
