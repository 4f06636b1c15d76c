/* Character references, such as &eacute; and &#233;. */
#pragma once

#include "base/buf.h"

#define ENTITY_MAX_BYTES 33

/* Start with {.arena = arena}. */
struct entities {
    struct arena *arena;
    size_t unknown; /* how many look-ups have failed */
    struct {
        struct str name;
        struct str text;
    } recent[256];
};

struct str entities_decode(struct entities *entities, struct str text);
/* Adds what one whole reference stands for in Markdown. False if it is not one. */
bool entity_decode(struct buf *out, struct str entity);
