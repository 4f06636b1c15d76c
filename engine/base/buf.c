#include "base/buf.h"

#include <stdio.h>
#include <stdlib.h>

void buf_grow(struct buf *buf, size_t more)
{
    size_t needed = buf->len + more + 64;
    buf->capacity = needed > buf->capacity * 2 ? needed : buf->capacity * 2;
    if (!buf->arena) {
        buf->ptr = must_realloc(buf->ptr, buf->capacity);
        return;
    }
    char *larger = arena_alloc(buf->arena, buf->capacity);
    buf->ptr = buf->ptr ? memcpy(larger, buf->ptr, buf->len) : larger;
}

void buf_free(struct buf *buf)
{
    free(buf->ptr);
    *buf = (struct buf){0};
}

void buf_int(struct buf *buf, int64_t number)
{
    buf_printf(buf, "%lld", (long long)number);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *room = buf_reserve(buf, 64);
    size_t len = (size_t)vsnprintf(room, buf->capacity - buf->len, format, arguments);
    if (len >= buf->capacity - buf->len) {
        (void)vsnprintf(buf_reserve(buf, len + 1), len + 1, format, again);
    }
    va_end(again);
    buf->len += len;
}
