#include "net/climb.h"

#include "base/buf.h"
#include "base/percent.h"

/* Each proxy on the way may decode once more, so this leaves no escape, in one pass. */
static void add_decoded(struct buf *out, struct str path)
{
    for (size_t i = 0; i < path.len; i++) {
        buf_putc(out, path.ptr[i]);
        for (int byte;
             out->len >= 3 && (byte = percent_byte_at(buf_str(out), out->len - 3)) >= 0;) {
            out->len -= 3;
            buf_putc(out, (char)byte);
        }
    }
}

/* Servers differ in where a segment's name ends, and some drop the spaces and dots at its end. */
static bool is_dots(const char *segment)
{
    const char *end = segment + strspn(segment, ". \t\r\n");
    return memchr(segment, '.', (size_t)(end - segment)) && (!*end || strchr("/\\;?#", *end));
}

bool path_may_climb(struct str target)
{
    struct buf path = {0};
    add_decoded(&path, str_cut(&target, '?'));
    buf_putc(&path, '\0');
    bool climbs = strlen(path.ptr) + 1 < path.len;
    for (const char *slash = path.ptr; !climbs && (slash = strpbrk(slash, "/\\"));) {
        climbs = is_dots(++slash);
    }
    buf_free(&path);
    return climbs;
}
