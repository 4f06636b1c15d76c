#include "base/log.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

void log_line(const char *level, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    char stamp[32];
    struct tm utc;
    (void)strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &utc));

    struct arena *arena = arena_new();
    (void)fprintf(stderr, "%s %s: %s\n", stamp, level,
                  text_printable(arena, str_trim(str_from(message))).ptr);
    arena_free(arena);
}
