#include "cli/output.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#define COLUMN_GAP 2

static void print(struct str text)
{
    fwrite(text.ptr, 1, text.len, stdout);
}

static int32_t take_character(struct str *text)
{
    int32_t character = 0;
    ptrdiff_t len = utf8proc_iterate((const uint8_t *)text->ptr, (ptrdiff_t)text->len, &character);
    *text = str_skip(*text, len > 0 ? (size_t)len : 1);
    return character;
}

static void print_json_escape(int32_t character)
{
    if (character > 0xffff) {
        printf("\\u%04x", 0xd800 + ((unsigned)(character - 0x10000) >> 10));
        character = 0xdc00 + (character & 0x3ff);
    }
    printf("\\u%04x", (unsigned)character);
}

void output_json(struct arena *arena, const struct json *record)
{
    struct str rest = json_to_text(arena, record);
    const char *unprinted = rest.ptr;
    while (rest.len) {
        const char *start = rest.ptr;
        if ((unsigned char)*start < 0x7f) {
            rest = str_skip(rest, 1);
            continue;
        }
        int32_t character = take_character(&rest);
        if (text_is_active(character)) {
            print((struct str){unprinted, (size_t)(start - unprinted)});
            print_json_escape(character);
            unprinted = rest.ptr;
        }
    }
    print((struct str){unprinted, (size_t)(rest.ptr - unprinted)});
    putchar('\n');
}

static struct str value_text(struct arena *arena, const struct json *value)
{
    struct buf list = {.arena = arena};
    switch (value->type) {
    case JSON_NULL:
        return STR_NONE;
    case JSON_FALSE:
        return STR("no");
    case JSON_TRUE:
        return STR("yes");
    case JSON_NUMBER:
    case JSON_STRING:
        return value->text;
    case JSON_ARRAY:
        JSON_EACH (item, value) {
            buf_puts(&list, item == value->first ? "" : ",");
            buf_add(&list, value_text(arena, item));
        }
        return buf_str(&list);
    case JSON_OBJECT:
        break;
    }
    return json_to_text(arena, value);
}

static struct str cell_text(struct arena *arena, const struct column *column,
                            const struct json *record)
{
    struct str text = value_text(arena, json_get(record, column->key));
    struct str shown = column->max_chars ? text_head_chars(text, column->max_chars) : text;
    if (shown.len < text.len) {
        return arena_printf(arena, "%s...", text_printable(arena, shown).ptr);
    }
    return text.len ? text_printable(arena, text) : STR("-");
}

static size_t width_on_screen(struct str text)
{
    size_t width = text_plain_prefix(text);
    for (text = str_skip(text, width); text.len;) {
        width += (size_t)utf8proc_charwidth(take_character(&text));
    }
    return width;
}

static void print_table(struct arena *arena, struct table *table, const struct json *records)
{
    size_t columns = 0;
    struct str *cells = arena_calloc(arena, records->count + 1, TABLE_MAX_COLUMNS * sizeof *cells);
    for (; columns < TABLE_MAX_COLUMNS && table->columns[columns].key; columns++) {
        cells[columns] = str_from(table->columns[columns].heading);
    }
    size_t count = columns;
    JSON_EACH (record, records) {
        for (size_t column = 0; column < columns; column++) {
            cells[count++] = cell_text(arena, &table->columns[column], record);
        }
    }
    size_t *widths = arena_calloc(arena, count, sizeof *widths);
    for (size_t i = 0; i < count; i++) {
        widths[i] = width_on_screen(cells[i]);
        if (widths[i] > table->widths[i % columns]) {
            table->widths[i % columns] = widths[i];
        }
    }
    struct buf out = {.arena = arena};
    for (size_t i = table->has_heading ? columns : 0; i < count; i++) {
        buf_add(&out, cells[i]);
        if ((i + 1) % columns == 0) {
            buf_putc(&out, '\n');
            print(buf_str(&out));
            out.len = 0;
        } else {
            size_t padding = table->widths[i % columns] - widths[i] + COLUMN_GAP;
            memset(buf_reserve(&out, padding), ' ', padding);
            out.len += padding;
        }
    }
    table->has_heading = true;
}

void output_records(struct arena *arena, bool as_json, struct table *table,
                    const struct json *records)
{
    if (!as_json) {
        print_table(arena, table, records);
        return;
    }
    JSON_EACH (record, records) {
        output_json(arena, record);
    }
}

int output_listing(struct cli *cli, struct table *table, const struct json *records)
{
    if (!command_check(cli, NULL)) {
        return EXIT_FAILURE;
    }
    output_records(cli->arena, cli->wants_json, table, records);
    return EXIT_SUCCESS;
}

int output_fields(struct cli *cli, const struct json *record)
{
    if (!command_check(cli, NULL)) {
        return EXIT_FAILURE;
    }
    if (cli->wants_json) {
        output_json(cli->arena, record);
        return EXIT_SUCCESS;
    }
    JSON_EACH (field, record) {
        struct column column = {.key = arena_copy(cli->arena, field->key).ptr};
        printf("%-18s %.*s\n", column.key, STR_FMT(cell_text(cli->arena, &column, record)));
    }
    return EXIT_SUCCESS;
}
