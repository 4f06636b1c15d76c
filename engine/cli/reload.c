#include "cli/reload.h"

#include "added/added.h"
#include "base/config.h"
#include "base/log.h"
#include "cli/role_sources.h"
#include "cli/sections.h"
#include "gate/approvals.h"
#include "gate/meter.h"
#include "issuers/verify.h"
#include "semantic/meaning.h"
#include "skills/remote.h"

/* The parts that must act on a new file. The others read config_now() as they go. */
static void (*const listeners[])(const struct config *config) = {
    added_reload, verify_reload, remote_reload, meaning_reload, role_sources_tell, NULL,
};

/* Calls and jobs that are under way may still read an earlier file, so each one is kept. */
static struct arena *kept;

static bool needs_restart(const struct config *a, const struct config *b)
{
    return strcmp(a->database_url, b->database_url) != 0 || strcmp(a->socket, b->socket) != 0 ||
           !str_eq(str_from(a->socket_group), str_from(b->socket_group)) ||
           strcmp(a->key_file, b->key_file) != 0 || a->workers != b->workers ||
           a->processes != b->processes;
}

void reload(void)
{
    struct arena *arena = arena_new();
    struct config *config = ARENA_NEW(arena, struct config);
    const char *problem = sections_load(arena, config_now()->path, config);
    if (!problem && needs_restart(config_now(), config)) {
        problem = "a change under [database] or [engine] needs a restart";
    }
    struct str unknown = problem ? STR_NONE : approvals_unknown_name(config);
    unknown = problem || unknown.len ? unknown : meter_unknown_name(config);
    if (unknown.len && !added_are_new(config_now(), config)) {
        problem = arena_printf(arena, "it names \"%.*s\", which is no tool", STR_FMT(unknown)).ptr;
    }
    problem = problem ? problem : role_sources_check(arena, config);
    if (problem) {
        log_error("not reloaded, so the old settings stay: %s", problem);
        arena_free(arena);
        return;
    }
    kept = kept ? kept : arena_new();
    arena_adopt(kept, arena);
    config_publish(config);
    for (size_t i = 0; listeners[i]; i++) {
        listeners[i](config);
    }
    log_info("reloaded %s", config->path);
}

void reload_forget(void)
{
    if (kept) {
        arena_free(kept);
    }
}
