/* Puts a file, named from the top of the tree, into the binary. A NUL follows its last byte. */
#pragma once

#include "base/str.h"

/* `name` must be unique in the program. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #name ", " #name "_end\n"                                                    \
            ".hidden " #name ", " #name "_end\n" #name ": .incbin \"" path "\"\n" #name            \
            "_end: .byte 0\n"                                                                      \
            ".popsection");                                                                        \
    extern const char name[], name##_end[] /* NOLINT(bugprone-macro-parentheses) */

#define EMBEDDED(name) ((struct str){name, (size_t)((uintptr_t)name##_end - (uintptr_t)(name))})
