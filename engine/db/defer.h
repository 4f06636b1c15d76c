/*
 * For a statement in a transaction whose result nobody reads. It travels with the next one, which
 * saves a round trip, so its failure may show only then.
 */
#pragma once

#include "db/db.h"

void db_execute_deferred(struct db *db, const char *sql, const struct db_value *values,
                         size_t count);
#define db_defer(db, sql, ...)                                                                     \
    db_execute_deferred(db, sql, (struct db_value[]){__VA_ARGS__},                                 \
                        COUNT_OF(((struct db_value[]){__VA_ARGS__})))
#define db_defer_bare(db, sql) db_execute_deferred(db, sql, NULL, 0)
/* Waits for those statements, so that `failure` covers them. */
void db_settle(struct db *db);
