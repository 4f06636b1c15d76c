#include "db/table.h"

void db_table_append(struct db_table *table, const struct db_value *row, size_t width)
{
    table->width = width;
    buf_add(&table->cells, (struct str){(const char *)row, width * sizeof *row});
}

size_t db_table_count(const struct db_table *table)
{
    return table->width ? table->cells.len / (table->width * sizeof(struct db_value)) : 0;
}

struct db_value db_column(const struct db_table *table, size_t column, struct db_value kind)
{
    size_t count = db_table_count(table);
    const struct db_value *first = count ? (struct db_value *)table->cells.ptr + column : NULL;
    return db_array(table->cells.arena, kind, first, count, table->width);
}
