/* Many rows for one statement, which takes each column as an array and unnests them. */
#pragma once

#include "base/buf.h"
#include "db/value.h"

struct db_table {
    struct buf cells;
    size_t width;
};

/* Start with {.cells.arena = arena}. The table borrows what the values borrow. */
void db_table_append(struct db_table *table, const struct db_value *row, size_t width);
#define db_table_add(table, ...)                                                                   \
    db_table_append(table, (struct db_value[]){__VA_ARGS__},                                       \
                    COUNT_OF(((struct db_value[]){__VA_ARGS__})))

size_t db_table_count(const struct db_table *table);
/* `kind` is any value of the column's type, which a table with no rows cannot tell. */
struct db_value db_column(const struct db_table *table, size_t column, struct db_value kind);
#define db_texts(table, column) db_column(table, column, db_text(STR_NONE))
#define db_blobs(table, column) db_column(table, column, db_bytes(STR_NONE))
#define db_ints(table, column) db_column(table, column, db_int(0))
#define db_bools(table, column) db_column(table, column, db_bool(false))
