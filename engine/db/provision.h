/* The one step that takes a Postgres superuser. */
#pragma once

#include "db/db.h"

/*
 * Makes the role and the database that `url` names, where they are missing. The role can do no more
 * than sign in and own that database. Returns NULL, or what went wrong.
 */
const char *db_provision(struct db *superuser, const char *url);
