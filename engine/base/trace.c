#include "base/trace.h"

#define PARENT_LEN 55

static bool is_hex(struct str field, size_t len)
{
    for (size_t i = 0; i < field.len; i++) {
        char c = field.ptr[i];
        if ((c < '0' || c > '9') && (c < 'a' || c > 'f')) {
            return false;
        }
    }
    return field.len == len;
}

static bool is_id(struct str field, size_t len)
{
    return is_hex(field, len) &&
           !str_eq(field, str_head(STR("00000000000000000000000000000000"), len));
}

void trace_adopt(struct trace *trace, struct str traceparent)
{
    struct str rest = traceparent;
    struct str version = str_cut(&rest, '-');
    if (is_hex(version, 2) && !str_is(version, "ff") && is_id(str_cut(&rest, '-'), 32) &&
        is_id(str_cut(&rest, '-'), 16) && is_hex(str_cut(&rest, '-'), 2) &&
        (traceparent.len == PARENT_LEN || !str_is(version, "00"))) {
        trace->parent = str_head(traceparent, PARENT_LEN);
    }
}
