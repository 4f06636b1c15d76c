/* The numbered files in sql/. */
#pragma once

#include "db/db.h"

/*
 * Applies what is missing, in one transaction and under a lock. Both return NULL, or a message
 * that says what to do; both refuse a schema that is newer than this program.
 */
const char *db_migrate(struct db *db, int *applied);
const char *db_check_schema(struct db *db);
