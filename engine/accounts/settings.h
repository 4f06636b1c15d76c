/* What an administrator sets for the whole server. Each is a column of the table `settings`. */
#pragma once

#include "base/json.h"
#include "db/db.h"

#define SETTINGS_MAX_GRACE_S 3600

/*
 * {name, label, help, type, value, choices, min, max}. The type is "switch", "choice", "number" or
 * "list". The value is text, as settings_set() takes it: "on" or "off", or words with spaces
 * between. `choices` is an array for a switch or a choice; `min` and `max` are there for a number.
 */
struct json *settings_list(struct db *db);
/* Setting what is set does nothing. Commit, then call revocation_await(). See user.h. */
const char *settings_set(struct db *db, struct str name, struct str value);
