#include "cli/role_sources.h"

#include "accounts/grant.h"
#include "base/embed.h"
#include "identity/provider.h"
#include "identity/roles.h"
#include "issuers/issuer.h"
#include "jobs/presence.h"
#include "scim/directory.h"

#define PEOPLE_AT_ONCE 500
#define CHECK_TIMEOUT_MS 500

EMBED(role_sources_gone_sql, "engine/cli/role_sources_gone.sql");

/* Each has its role lines, for roles_newest(). */
static void add_source(struct arena *arena, struct json *sources, struct str source,
                       const struct buf *mapping)
{
    json_push(sources, json_string(arena, roles_describe(arena, mapping)))->key = source;
}

static struct json *sources_in(struct arena *arena, const struct config *config)
{
    struct json *sources = json_new(arena, JSON_OBJECT);
    for (const struct issuer *issuer = config_section(config, &issuer_section, STR_NONE); issuer;
         issuer = config_next(issuer)) {
        add_source(arena, sources, roles_source_of_tokens(arena, issuer->url), &issuer->rules.role);
    }
    for (const struct directory *directory = config_section(config, &directory_section, STR_NONE);
         directory; directory = config_next(directory)) {
        add_source(arena, sources, directory_source(arena, directory), &directory->role);
    }
    return sources;
}

void role_sources_tell(const struct config *config)
{
    static struct presence presence = {.kind = "role sources"};
    struct arena *arena = arena_new();
    presence_tell(&presence, sources_in(arena, config));
    arena_free(arena);
}

static const struct buf *lines_of(const struct section_kind *kind, const void *section)
{
    if (!section) {
        return NULL;
    }
    if (kind == &directory_section) {
        return &((const struct directory *)section)->role;
    }
    return kind == &issuer_section ? &((const struct issuer *)section)->rules.role
                                   : &((const struct provider *)section)->rules.role;
}

static const char *check_kind(struct arena *arena, struct db *db, const struct config *config,
                              const struct section_kind *kind)
{
    for (const struct section *section = config_section(config, kind, STR_NONE); section;
         section = config_next(section)) {
        const struct buf *lines = lines_of(kind, section);
        const struct buf *old = lines_of(kind, config_section(config_now(), kind, section->name));
        if (!lines->len || str_eq(roles_describe(arena, lines), roles_describe(arena, old))) {
            continue;
        }
        const char *problem = db_use(db, arena) ? roles_find_workspaces(db, lines) : NULL;
        if (problem || db->failure) {
            return arena_printf(arena, "the role lines of [%s %.*s]: %s", kind->name,
                                STR_FMT(section->name),
                                db->failure ? "Postgres must be up to check them" : problem)
                .ptr;
        }
    }
    return NULL;
}

const char *role_sources_check(struct arena *arena, const struct config *config)
{
    const struct section_kind *kinds[] = {&issuer_section, &directory_section, &provider_section};
    struct db db = {.url = config->database_url, .statement_timeout_ms = CHECK_TIMEOUT_MS};
    const char *problem = NULL;
    for (size_t i = 0; !problem && i < COUNT_OF(kinds); i++) {
        problem = check_kind(arena, &db, config, kinds[i]);
    }
    db_close(&db);
    return problem;
}

static enum job_outcome take_back(struct db *db, struct str subject)
{
    (void)subject;
    grant_begin(db);
    struct db_rows holders =
        db_query(db, role_sources_gone_sql,
                 db_text(json_to_text(db->arena, sources_in(db->arena, config_now()))),
                 db_int(PEOPLE_AT_ONCE));
    struct roles_change change = roles_begin(db->arena, NULL);
    for (int row = 0; row < holders.count; row++) {
        roles_add_person(&change, db_get_uuid(holders, row, 1));
    }
    if (holders.count) {
        roles_store(db, &change, db_get_text(holders, 0, 0));
    }
    db_commit(db);
    return holders.count ? JOB_AGAIN : JOB_DONE;
}

const struct job_kind role_sources_job = {.name = "role sources", .run = take_back, .period_s = 60};
