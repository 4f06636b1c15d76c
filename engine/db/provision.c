#include "db/provision.h"

#include <libpq-fe.h>

static struct str url_part(struct arena *arena, const char *url, const char *keyword)
{
    struct str part = STR_NONE;
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        if (strcmp(option->keyword, keyword) == 0 && option->val && *option->val) {
            part = arena_copy(arena, str_from(option->val));
        }
    }
    PQconninfoFree(options);
    return part;
}

/* These statements take no parameters, so Postgres quotes the names for us. */
static void run_each(struct db *db, struct db_rows statements)
{
    for (int row = 0; row < statements.count; row++) {
        db_script(db, arena_copy(db->arena, db_get_text(statements, row, 0)).ptr);
    }
}

/* Hashed here, so that the password cannot reach the server's log. */
static struct str verifier_of(struct db *db, struct str role, struct str password)
{
    if (!password.ptr || db->failure) {
        return STR_NONE;
    }
    char *hashed = PQencryptPasswordConn(db->connection, password.ptr, role.ptr, "scram-sha-256");
    arena_on_free(db->arena, PQfreemem, hashed);
    return str_from(hashed);
}

const char *db_provision(struct db *superuser, const char *url)
{
    struct arena *arena = superuser->arena;
    struct str role = url_part(arena, url, "user");
    struct str name = url_part(arena, url, "dbname");
    if (!role.ptr || !name.ptr) {
        return "the database's URL must name both the role and the database to make";
    }
    struct str verifier = verifier_of(superuser, role, url_part(arena, url, "password"));
    run_each(superuser, db_query(superuser,
                                 "SELECT format('CREATE ROLE %I LOGIN PASSWORD %L', $1, $2)"
                                 " WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = $1)",
                                 db_text(role), db_text(verifier)));
    run_each(superuser,
             db_query(superuser,
                      "SELECT format(unnest(ARRAY['CREATE DATABASE %I OWNER %I ENCODING UTF8"
                      " LOCALE \"C.UTF-8\" TEMPLATE template0',"
                      " 'REVOKE ALL ON DATABASE %I FROM PUBLIC']), $1, $2)"
                      " WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = $1)",
                      db_text(name), db_text(role)));
    return superuser->failure ? arena_printf(arena, "cannot make the role and the database: %s",
                                             superuser->message)
                                    .ptr
                              : NULL;
}
