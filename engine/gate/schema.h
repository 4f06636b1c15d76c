/* The part of JSON Schema that tools use for their arguments. */
#pragma once

#include "base/json.h"

/* The first keyword that schema_apply() would not enforce, or an absent string. */
struct str schema_unknown_keyword(const struct json *schema);

/*
 * Returns a copy of the value that fits the schema, with defaults filled in and strings converted
 * where nothing is lost. Otherwise it returns NULL and *problem says what to change.
 */
struct json *schema_apply(struct arena *arena, const struct json *schema, const struct json *value,
                          const char **problem);
