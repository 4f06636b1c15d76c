#include "scim/directory.h"

#include "accounts/event.h"
#include "accounts/grant.h"
#include "accounts/records.h"
#include "base/config.h"
#include "base/embed.h"
#include "identity/roles.h"
#include "identity/rules.h"
#include "link/wire.h"
#include "scim/path.h"

#define TOKEN_BYTES 32
#define PEOPLE_AT_ONCE 500

EMBED(scim_directory_groups_sql, "engine/scim/directory_groups.sql");
EMBED(scim_directory_list_sql, "engine/scim/directory_list.sql");
EMBED(scim_directory_mapping_sql, "engine/scim/directory_mapping.sql");

static const char *check(struct arena *arena, struct section *section)
{
    struct directory *directory = (struct directory *)section;
    return rules_normalise_domains(arena, &directory->domains)
               ? roles_check(arena, &directory->role)
               : "domains takes whole domains, such as example.com";
}

static const struct section_key keys[] = {
    SECTION_KEY(struct directory, domains, SECTION_WORDS, .is_required = true),
    SECTION_KEY(struct directory, administrators, SECTION_BOOL),
    SECTION_KEY(struct directory, role, SECTION_LINES),
    {0},
};

const struct section_kind directory_section = {.name = "directory",
                                               .is_named = true,
                                               .size = sizeof(struct directory),
                                               .keys = keys,
                                               .check = check};

void directory_plan_for_growth(struct db *db)
{
    db_script(db, "SET LOCAL enable_seqscan = off; SET LOCAL plan_cache_mode = force_generic_plan");
}

struct digest directory_digest(struct arena *arena, struct str token)
{
    struct buf marked = {.arena = arena};
    buf_add(&marked, (struct str){WIRE_SCIM_PATH, sizeof WIRE_SCIM_PATH});
    buf_add(&marked, token);
    return crypto_sha256(buf_str(&marked));
}

struct str directory_make_token(struct db *db, const struct directory *directory)
{
    struct str token = crypto_secret(db->arena, TOKEN_BYTES);
    struct digest digest = directory_digest(db->arena, token);
    db_query(db,
             "INSERT INTO scim_directories (name, digest) VALUES ($1, $2)"
             " ON CONFLICT (name) DO UPDATE SET digest = excluded.digest",
             db_text(directory->section.name), db_bytes(digest_str(&digest)));
    event_record(db, &(struct event){"directory.token-made", .detail = directory->section.name});
    return token;
}

const char *directory_revoke_token(struct db *db, struct str name)
{
    if (!db_query(db, "UPDATE scim_directories SET digest = NULL WHERE name = $1 RETURNING name",
                  db_text(name))
             .count) {
        return arena_printf(db->arena, "no directory called \"%.*s\" has had a token",
                            STR_FMT(name))
            .ptr;
    }
    event_record(db, &(struct event){"directory.token-revoked", .detail = name});
    return NULL;
}

static void give_roles_to_rows(struct db *db, const struct directory *directory,
                               struct db_rows rows)
{
    struct uuid *people = arena_calloc(db->arena, (size_t)rows.count, sizeof *people);
    for (int i = 0; i < rows.count; i++) {
        people[i] = db_get_uuid(rows, i, 0);
    }
    directory_give_roles(db, directory, people, (size_t)rows.count);
}

const char *directory_forget(struct db *db, struct str name)
{
    const char *problem = directory_revoke_token(db, name);
    if (problem) {
        return problem;
    }
    struct db_rows people = db_query(
        db, "SELECT id FROM scim_resources WHERE directory = $1 AND type = 'User'", db_text(name));
    give_roles_to_rows(db, &(struct directory){.section.name = name}, people);
    db_query(db, "DELETE FROM scim_directories WHERE name = $1", db_text(name));
    event_record(db, &(struct event){"directory.forgotten", .detail = name});
    return NULL;
}

struct json *directory_list(struct db *db)
{
    static const struct field fields[] = {
        {"name", FIELD_TEXT},  {"token", FIELD_BOOL},      {"people", FIELD_INT},
        {"groups", FIELD_INT}, {"changed_at", FIELD_TIME}, {0},
    };
    return records_from(db->arena, db_select(db, scim_directory_list_sql), fields);
}

void directory_name_group(struct arena *arena, const struct json *group, struct json *names)
{
    json_push(names, json_string(arena, scim_text(group, "displayName")));
    json_push(names, json_string(arena, scim_text(group, "externalId")));
}

struct str directory_source(struct arena *arena, const struct directory *directory)
{
    return arena_printf(arena, "directory %.*s", STR_FMT(directory->section.name));
}

void directory_give_roles(struct db *db, const struct directory *directory,
                          const struct uuid *people, size_t count)
{
    struct roles_change change = roles_begin(db->arena, &directory->role);
    for (size_t i = 0; i < count; i++) {
        roles_add_person(&change, people[i]);
    }
    struct db_rows rows = db_query(db, scim_directory_groups_sql, roles_people(&change));
    struct json *names = NULL;
    bool gives_roles = false;
    for (int i = 0; i < rows.count; i++) {
        struct str group = db_get_text(rows, i, 1);
        if (group.ptr) {
            names = json_new(db->arena, JSON_ARRAY);
            directory_name_group(db->arena, json_parse_stored(db->arena, group), names);
            gives_roles = roles_name_any(&directory->role, names);
        }
        if (gives_roles) {
            roles_add_groups(&change, db_get_uuid(rows, i, 0), names);
        }
    }
    roles_store(db, &change, directory_source(db->arena, directory));
}

bool directory_catch_up(struct db *db, const struct directory *directory)
{
    struct db_value name = db_text(directory->section.name);
    grant_begin(db);
    directory_plan_for_growth(db);
    db_query(db, scim_directory_mapping_sql, name,
             db_text(roles_describe(db->arena, &directory->role)));
    if (!db_query(db,
                  "SELECT FROM scim_directories WHERE name = $1 AND unmapped_from IS NOT NULL FOR "
                  "NO KEY UPDATE",
                  name)
             .count) {
        db_commit(db);
        return false;
    }
    struct db_rows people =
        db_query(db,
                 "SELECT id FROM scim_resources WHERE directory = $1 AND type = 'User'"
                 " AND id >= (SELECT unmapped_from FROM scim_directories WHERE name = $1) ORDER BY "
                 "id LIMIT $2",
                 name, db_int(PEOPLE_AT_ONCE + 1));
    give_roles_to_rows(db, directory, people);
    db_query(db, "UPDATE scim_directories SET unmapped_from = $2 WHERE name = $1", name,
             db_uuid(db_get_uuid(people, PEOPLE_AT_ONCE, 0)));
    return db_commit(db) && people.count > PEOPLE_AT_ONCE;
}

static enum job_outcome catch_up(struct db *db, struct str subject)
{
    (void)subject;
    bool has_more = false;
    for (const struct directory *directory =
             config_section(config_now(), &directory_section, STR_NONE);
         directory; directory = config_next(directory)) {
        struct directory newest = *directory;
        newest.role = roles_newest(db, directory_source(db->arena, directory), &directory->role);
        has_more |= directory_catch_up(db, &newest);
    }
    return has_more ? JOB_AGAIN : JOB_DONE;
}

const struct job_kind directory_job = {.name = "directory roles", .run = catch_up, .period_s = 60};
