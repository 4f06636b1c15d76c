/* Records on standard output: a table for people, or one JSON object a line. */
#pragma once

#include "cli/command.h"

#define TABLE_MAX_COLUMNS 10

struct column {
    const char *key;
    const char *heading;
    size_t max_chars; /* 0 shows everything */
};

/* A table that can be printed in pieces. Columns only ever widen. */
struct table {
    struct column columns[TABLE_MAX_COLUMNS];
    size_t widths[TABLE_MAX_COLUMNS];
    bool has_heading;
};

/* One line. Characters that a terminal would act on are written as escapes. */
void output_json(struct arena *arena, const struct json *record);
void output_records(struct arena *arena, bool as_json, struct table *table,
                    const struct json *records);
/* One record, a field a line. */
int output_fields(struct cli *cli, const struct json *record);
/* Prints a whole listing, unless reading it failed. Returns the exit status. */
int output_listing(struct cli *cli, struct table *table, const struct json *records);
