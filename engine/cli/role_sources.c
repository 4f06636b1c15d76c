#include "cli/role_sources.h"

#include "accounts/grant.h"
#include "base/embed.h"
#include "identity/roles.h"
#include "issuers/issuer.h"
#include "jobs/presence.h"
#include "scim/directory.h"

#define PEOPLE_AT_ONCE 500

EMBED(role_sources_gone_sql, "engine/cli/role_sources_gone.sql");

/* Each has a digest of its role lines, so that a change to those is news too. */
static void add_source(struct arena *arena, struct json *sources, struct str source,
                       const struct buf *mapping)
{
    struct digest lines = crypto_sha256(roles_describe(arena, mapping));
    json_push(sources, json_string(arena, hex_encode(arena, digest_str(&lines))))->key = source;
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
