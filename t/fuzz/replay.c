/* Stands in for libFuzzer: gives the target each file that is named. */
#include "base/file.h"
#include "fuzz.h"

#include <stdio.h>

#define INPUT_MAX_BYTES ((size_t)64 << 10)

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        struct arena *arena = arena_new();
        struct str input;
        fprintf(stderr, "REPLAY %s\n", arguments[i]);
        int error = file_read_small(arena, arguments[i], INPUT_MAX_BYTES, &input);
        assert(!error && input.len <= INPUT_MAX_BYTES);
        LLVMFuzzerTestOneInput((const uint8_t *)input.ptr, input.len);
        arena_free(arena);
    }
    return 0;
}
