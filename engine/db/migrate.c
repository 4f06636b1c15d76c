#include "db/migrate.h"

#include "base/crypto.h"
#include "base/embed.h"

/* The Makefile defines EACH_MIGRATION from the files in sql/, in order. */
#define EMBED_MIGRATION(name) EMBED(migration_##name, "sql/" #name ".sql");
#define LIST_MIGRATION(name) {#name, migration_##name},

EACH_MIGRATION(EMBED_MIGRATION)

static const struct migration {
    const char *name;
    const char *sql;
} migrations[] = {EACH_MIGRATION(LIST_MIGRATION)};

#define MIGRATION_COUNT COUNT_OF(migrations)

static const char *database_problem(struct db *db)
{
    return db->failure ? arena_printf(db->arena, "Postgres: %s", db->message).ptr : NULL;
}

static const char *encoding_problem(struct db *db)
{
    struct str encoding = db_get_text(db_select(db, "SHOW server_encoding"), 0, 0);
    if (db->failure || str_is(encoding, "UTF8")) {
        return database_problem(db);
    }
    return arena_printf(db->arena,
                        "the database's encoding is %.*s: make one with "
                        "`createdb --encoding UTF8 --locale C.UTF-8 --template template0`",
                        STR_FMT(encoding))
        .ptr;
}

static const char *read_applied(struct db *db, bool is_applied[MIGRATION_COUNT])
{
    if (!db_get_bool(db_select(db, "SELECT to_regclass('schema_migrations') IS NOT NULL"), 0, 0)) {
        return database_problem(db);
    }
    struct db_rows rows = db_select(db, "SELECT name, digest FROM schema_migrations");
    for (int row = 0; row < rows.count; row++) {
        struct str name = db_get_text(rows, row, 0);
        size_t i = 0;
        while (i < MIGRATION_COUNT && !str_is(name, migrations[i].name)) {
            i++;
        }
        if (i == MIGRATION_COUNT) {
            return "the database's schema is newer than this program: upgrade ngx-mcp";
        }
        struct digest digest = crypto_sha256(str_from(migrations[i].sql));
        if (!str_eq(db_get_text(rows, row, 1), digest_str(&digest))) {
            return arena_printf(db->arena,
                                "the database was made with another version of %s.sql: run the "
                                "build that made it, or start with an empty database",
                                migrations[i].name)
                .ptr;
        }
        is_applied[i] = true;
    }
    return database_problem(db);
}

static const char *apply(struct db *db, const struct migration *migration)
{
    struct digest digest = crypto_sha256(str_from(migration->sql));
    db_script(db, migration->sql);
    db_query(db, "INSERT INTO schema_migrations (name, digest) VALUES ($1, $2)",
             db_text(str_from(migration->name)), db_bytes(digest_str(&digest)));
    if (!db->failure) {
        return NULL;
    }
    return arena_printf(db->arena, "%s.sql failed, and nothing was changed: %s", migration->name,
                        db->message)
        .ptr;
}

static const char *apply_missing(struct db *db, int *applied)
{
    db_script(db, "SELECT pg_advisory_xact_lock(hashtext('ngx_mcp migrations'))");
    if (!db->failure &&
        !db_script(db, "CREATE TABLE IF NOT EXISTS schema_migrations (name text PRIMARY KEY,"
                       " digest bytea NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())")) {
        return arena_printf(db->arena, "cannot make tables (%s): connect as the database's owner",
                            db->message)
            .ptr;
    }
    bool is_applied[MIGRATION_COUNT] = {false};
    const char *problem = read_applied(db, is_applied);
    for (size_t i = 0; !problem && i < MIGRATION_COUNT; i++) {
        if (!is_applied[i]) {
            problem = apply(db, &migrations[i]);
            ++*applied;
        }
    }
    return problem;
}

const char *db_migrate(struct db *db, int *applied)
{
    *applied = 0;
    const char *problem = encoding_problem(db);
    if (problem) {
        return problem;
    }
    db_begin(db);
    problem = apply_missing(db, applied);
    if (problem) {
        db_rollback(db);
        return problem;
    }
    db_commit(db);
    return database_problem(db);
}

const char *db_check_schema(struct db *db)
{
    bool is_applied[MIGRATION_COUNT] = {false};
    const char *problem = read_applied(db, is_applied);
    for (size_t i = 0; !problem && i < MIGRATION_COUNT; i++) {
        if (!is_applied[i]) {
            problem = i ? "the database's schema is out of date: run `ngx-mcp migrate`"
                        : "the database is not set up: run `ngx-mcp init`";
        }
    }
    return problem;
}
