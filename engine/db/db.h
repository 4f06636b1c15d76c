/*
 * A blocking connection, for commands and pool threads. A failure sticks: later statements do
 * nothing and return no rows, so a caller checks `failure` once, before it trusts what it read.
 */
#pragma once

#include "db/connection.h"

struct db {
    struct arena *arena; /* owns the results */
    enum db_failure failure;
    char sqlstate[6];
    char message[256]; /* Postgres's primary message; it leaves out the detail, which has values */

    const char *url;
    enum db_mode mode;
    int statement_timeout_ms; /* 0 for none */
    struct pg_conn *connection;
    struct db_statements prepared;
};

/* Starts a piece of work: clears any failure, and connects unless it is connected. */
bool db_use(struct db *db, struct arena *arena);
void db_close(struct db *db);

/* `sql` is static text with one statement; each connection prepares it once. */
struct db_rows db_execute(struct db *db, const char *sql, const struct db_value *values,
                          size_t count);
#define db_query(db, sql, ...)                                                                     \
    db_execute(db, sql, (struct db_value[]){__VA_ARGS__},                                          \
               COUNT_OF(((struct db_value[]){__VA_ARGS__})))
#define db_select(db, sql) db_execute(db, sql, NULL, 0)
/* Any number of statements with no parameters, not prepared. */
bool db_script(struct db *db, const char *sql);

void db_begin(struct db *db);
/* Rolls back instead, and returns false, after a failure. */
bool db_commit(struct db *db);
/* Keeps `failure` as it is. */
void db_rollback(struct db *db);
