/* Rows as JSON objects: the form in which listings reach whatever shows them. */
#pragma once

#include "base/json.h"
#include "db/value.h"

enum field_type {
    FIELD_TEXT,
    FIELD_UUID,
    FIELD_INT,
    FIELD_BOOL,
    FIELD_TIME,
    FIELD_JSON,
};

struct field {
    const char *name;
    enum field_type type;
};

/* An array with an object for each row. `fields` has one for each column, then a nameless one. */
struct json *records_from(struct arena *arena, struct db_rows rows, const struct field *fields);
