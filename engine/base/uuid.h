/* The ids of people, workspaces, apps and grants. The nil UUID means "none". */
#pragma once

#include "base/str.h"

struct arena;

struct uuid {
    uint8_t bytes[16];
};

#define UUID_NIL ((struct uuid){{0}})

static inline bool uuid_eq(struct uuid a, struct uuid b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

static inline bool uuid_is_nil(struct uuid id)
{
    return uuid_eq(id, UUID_NIL);
}

/* Reads the hyphenated form, in either letter case. */
bool uuid_from_text(struct str text, struct uuid *id);
struct str uuid_to_text(struct arena *arena, struct uuid id);
