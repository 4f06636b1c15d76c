#include "issuers/remap.h"

#include "accounts/grant.h"
#include "identity/roles.h"
#include "issuers/issuer.h"

#define PEOPLE_AT_ONCE 500

/* Returns the last person, or nil if there was none. They are locked before their groups are read.
 */
static struct uuid remap_after(struct db *db, const struct issuer *issuer,
                               const struct buf *mapping, struct str source, struct uuid last)
{
    grant_begin(db);
    struct db_rows people =
        db_query(db,
                 "SELECT id FROM users WHERE id = ANY (ARRAY(SELECT user_id FROM group_roles"
                 " WHERE source = $1 AND ($2 IS NULL OR user_id > $2) ORDER BY user_id LIMIT $3))"
                 " ORDER BY id FOR NO KEY UPDATE",
                 db_text(source), db_uuid(last), db_int(PEOPLE_AT_ONCE));
    last = people.count ? db_get_uuid(people, people.count - 1, 0) : UUID_NIL;
    struct db_rows holders = db_query(
        db,
        "SELECT user_id, coalesce(token_groups, '[]') FROM identities i"
        " WHERE issuer = $1 AND user_id BETWEEN $2 AND $3"
        " AND EXISTS (SELECT FROM group_roles WHERE user_id = i.user_id AND source = $4)",
        db_text(issuer->url), db_uuid(db_get_uuid(people, 0, 0)), db_uuid(last), db_text(source));
    struct roles_change change = roles_begin(db->arena, mapping);
    for (int row = 0; row < holders.count; row++) {
        struct uuid user = db_get_uuid(holders, row, 0);
        roles_add_person(&change, user);
        roles_add_groups(&change, user, json_parse_stored(db->arena, db_get_text(holders, row, 1)));
    }
    roles_store(db, &change, source);
    return db_commit(db) ? last : UUID_NIL;
}

static void remap(struct db *db, const struct issuer *issuer)
{
    struct str source = roles_source_of_tokens(db->arena, issuer->url);
    struct buf mapping = roles_newest(db, source, &issuer->rules.role);
    struct db_value lines = db_bytes(roles_describe(db->arena, &mapping));
    if (db_query(db, "SELECT FROM provider_rules WHERE issuer = $1 AND digest = sha256($2)",
                 db_text(source), lines)
            .count) {
        return;
    }
    struct uuid last = UUID_NIL;
    do {
        last = remap_after(db, issuer, &mapping, source, last);
    } while (!uuid_is_nil(last));
    db_query(db,
             "INSERT INTO provider_rules VALUES ($1, sha256($2))"
             " ON CONFLICT (issuer) DO UPDATE SET digest = excluded.digest",
             db_text(source), lines);
}

static enum job_outcome remap_all(struct db *db, struct str subject)
{
    (void)subject;
    for (const struct issuer *issuer = config_section(config_now(), &issuer_section, STR_NONE);
         issuer; issuer = config_next(issuer)) {
        remap(db, issuer);
    }
    return JOB_DONE;
}

const struct job_kind issuer_roles_job = {.name = "issuer roles", .run = remap_all, .period_s = 60};
