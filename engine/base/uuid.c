#include "base/uuid.h"

#include "base/crypto.h"

#include <sodium.h>

bool uuid_from_text(struct str text, struct uuid *id)
{
    size_t len;
    return text.len == 36 && text.ptr[8] == '-' && text.ptr[13] == '-' && text.ptr[18] == '-' &&
           text.ptr[23] == '-' &&
           sodium_hex2bin(id->bytes, sizeof id->bytes, text.ptr, text.len, "-", &len, NULL) == 0 &&
           len == sizeof id->bytes;
}

struct str uuid_to_text(struct arena *arena, struct uuid id)
{
    const char *hex = hex_encode(arena, (struct str){(char *)id.bytes, sizeof id.bytes}).ptr;
    struct str text = arena_copy(arena, STR("xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"));
    for (char *digit = (char *)text.ptr; *digit; digit++) {
        if (*digit == 'x') {
            *digit = *hex++;
        }
    }
    return text;
}
