#include "accounts/scope.h"

#include "base/buf.h"

static const char *const role_names[] = {
    [ROLE_NONE] = "none",
    [ROLE_VIEWER] = "viewer",
    [ROLE_EDITOR] = "editor",
    [ROLE_OWNER] = "owner",
};

uint32_t scopes_parse(struct str list, struct str *unknown)
{
    uint32_t scopes = 0;
    struct str first_unknown = STR_NONE;
    while (list.len) {
        struct str name = str_cut(&list, ' ');
        uint32_t scope = scope_named(name);
        if (!scope && name.len && !first_unknown.ptr) {
            first_unknown = name;
        }
        scopes |= scope;
    }
    if (unknown) {
        *unknown = first_unknown;
    }
    return scopes;
}

struct str scopes_text(struct arena *arena, uint32_t scopes)
{
    struct buf text = {.arena = arena};
    for (size_t bit = 0; bit < COUNT_OF(scope_names); bit++) {
        if (scopes & (1U << bit)) {
            buf_puts(&text, text.len ? " " : "");
            buf_puts(&text, scope_names[bit]);
        }
    }
    return buf_str(&text);
}

const char *scopes_choose(struct arena *arena, struct str list, uint32_t offered, uint32_t *scopes)
{
    struct str unknown;
    *scopes = scopes_parse(list, &unknown);
    if (!unknown.ptr && !(*scopes & ~offered)) {
        return NULL;
    }
    struct str wrong = unknown.ptr ? unknown : scopes_text(arena, *scopes & ~offered);
    return arena_printf(arena, "%s scope \"%.*s\"; choose from these, with spaces between: %.*s",
                        unknown.ptr ? "unknown" : "unavailable", STR_FMT(wrong),
                        STR_FMT(scopes_text(arena, offered)))
        .ptr;
}

uint32_t scopes_implied(uint32_t scopes)
{
    scopes |= scopes & SCOPE_ADMIN ? SCOPE_WRITE : 0;
    scopes |= scopes & SCOPE_WRITE ? SCOPE_READ : 0;
    scopes |= scopes & SCOPE_READ ? SCOPE_USE : 0;
    return scopes;
}

enum role role_parse(struct str name)
{
    for (enum role role = ROLE_VIEWER; role <= ROLE_OWNER; role++) {
        if (str_is(name, role_names[role])) {
            return role;
        }
    }
    return ROLE_NONE;
}

const char *role_name(enum role role)
{
    return role_names[role];
}
