/* Scopes, as a set of bits, and roles. Postgres keeps both by name. */
#pragma once

#include "base/arena.h"

enum scope {
    SCOPE_USE = 1 << 0,
    SCOPE_READ = 1 << 1,
    SCOPE_WRITE = 1 << 2,
    SCOPE_ADMIN = 1 << 3,
    SCOPE_PROFILE = 1 << 4,
    SCOPE_OFFLINE_ACCESS = 1 << 5,
    SCOPE_FILES_WRITE = 1 << 6,
    SCOPE_FIELDS_WRITE = 1 << 7,
    SCOPE_SHARING = 1 << 8,
    SCOPE_FILES_DELETE = 1 << 9,
    SCOPE_FILES_OVERWRITE = 1 << 10,
    SCOPE_FILES_MOVE = 1 << 11,
};

#define SCOPES_ALL ((1U << 12) - 1)
/* What an app may be granted until an administrator agrees another policy. */
#define SCOPES_ANY_APP (SCOPE_USE | SCOPE_READ | SCOPE_WRITE | SCOPE_PROFILE | SCOPE_OFFLINE_ACCESS)
#define SCOPES_DESTRUCTIVE (SCOPE_FILES_DELETE | SCOPE_FILES_OVERWRITE | SCOPE_FILES_MOVE)

/* In the order of their bits. They are here because the module, too, reads names. */
static const char *const scope_names[] = {
    "mcp:use",     "mcp:read",     "mcp:write", "mcp:admin",    "profile",         "offline_access",
    "files.write", "fields.write", "sharing",   "files.delete", "files.overwrite", "files.move",
};
_Static_assert(SCOPES_ALL == (1U << COUNT_OF(scope_names)) - 1, "every scope has a name");

static inline uint32_t scope_named(struct str name)
{
    for (size_t bit = 0; bit < COUNT_OF(scope_names); bit++) {
        if (str_is(name, scope_names[bit])) {
            return 1U << bit;
        }
    }
    return 0;
}

/* Reads a space-separated list. An unknown name grants nothing; *unknown (may be NULL) gets it. */
uint32_t scopes_parse(struct str list, struct str *unknown);
/* For a list that a person typed: NULL, or a message if it names a scope outside `offered`. */
const char *scopes_choose(struct arena *arena, struct str list, uint32_t offered, uint32_t *scopes);
struct str scopes_text(struct arena *arena, uint32_t scopes);
/* Adds what the given scopes imply. */
uint32_t scopes_implied(uint32_t scopes);

enum role {
    ROLE_NONE,
    ROLE_VIEWER,
    ROLE_EDITOR,
    ROLE_OWNER,
};

enum role role_parse(struct str name);
const char *role_name(enum role role);
