/* Parameters for statements, and their results. Both travel in Postgres's binary format. */
#pragma once

#include "base/arena.h"
#include "base/uuid.h"

struct pg_result;

/* It borrows text and bytes; anything else is held inside. */
struct db_value {
    unsigned type;
    int len; /* -1 is SQL NULL */
    const char *ptr;
    char held[16];
};

/* An absent string and the nil UUID are NULL. Text must pass text_is_storable(). */
struct db_value db_text(struct str text);
struct db_value db_bytes(struct str bytes);
struct db_value db_uuid(struct uuid id);
struct db_value db_int(int64_t number); /* bigint */
struct db_value db_bool(bool truth);
struct db_value db_time(int64_t unix_us);
/* An array of values[0], values[stride]...; `kind` is any value of the elements' type. */
struct db_value db_array(struct arena *arena, struct db_value kind, const struct db_value *values,
                         size_t count, size_t stride);

static inline const char *db_value_bytes(const struct db_value *value)
{
    return value->len < 0 ? NULL : value->ptr ? value->ptr : value->held;
}

/* A window on a result. */
struct db_rows {
    struct pg_result *result;
    int count;
    int first_row;
    int first_column;
};

/* NULL, and a row that is not there, read as absent, nil, 0 or false. */
struct str db_get_text(struct db_rows rows, int row, int column); /* also bytea, json and enums */
struct uuid db_get_uuid(struct db_rows rows, int row, int column);
int64_t db_get_int(struct db_rows rows, int row, int column); /* any integer type */
bool db_get_bool(struct db_rows rows, int row, int column);
/* A timestamptz that is there. */
int64_t db_get_unix_us(struct db_rows rows, int row, int column);
/* A timestamptz, as RFC 3339 in UTC. */
struct str db_get_time(struct arena *arena, struct db_rows rows, int row, int column);
