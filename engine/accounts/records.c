#include "accounts/records.h"

static struct json *field_value(struct arena *arena, struct db_rows rows, int row, int column,
                                enum field_type type)
{
    struct str text = db_get_text(rows, row, column);
    if (!text.ptr) {
        return json_new(arena, JSON_NULL);
    }
    struct json *parsed = NULL;
    switch (type) {
    case FIELD_UUID:
        return json_string(arena, uuid_to_text(arena, db_get_uuid(rows, row, column)));
    case FIELD_INT:
        return json_int(arena, db_get_int(rows, row, column));
    case FIELD_BOOL:
        return json_bool(arena, db_get_bool(rows, row, column));
    case FIELD_TIME:
        return json_string(arena, db_get_time(arena, rows, row, column));
    case FIELD_JSON:
        parsed = json_parse_stored(arena, text);
        break;
    case FIELD_TEXT:
        break;
    }
    return parsed ? parsed : json_string(arena, text);
}

struct json *records_from(struct arena *arena, struct db_rows rows, const struct field *fields)
{
    struct json *records = json_new(arena, JSON_ARRAY);
    for (int row = 0; row < rows.count; row++) {
        struct json *record = json_push(records, json_new(arena, JSON_OBJECT));
        for (int column = 0; fields[column].name; column++) {
            json_put(record, fields[column].name,
                     field_value(arena, rows, row, column, fields[column].type));
        }
    }
    return records;
}
