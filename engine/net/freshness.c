#include "net/freshness.h"

#include <curl/curl.h>

/* One that cannot be read counts as 0. */
static int64_t seconds_in(struct str text)
{
    int64_t seconds = 0;
    if (str_starts(text, "\"") && str_ends(text, "\"")) {
        text = str_skip(str_head(text, text.len - 1), 1);
    }
    return str_to_int(text, &seconds) && seconds > 0 ? seconds : 0;
}

/* Negative if it gives none. */
static int64_t lifetime_in_cache_control(struct str directives)
{
    int64_t lifetime = -1;
    while (directives.len) {
        struct str value = str_trim(str_cut(&directives, ','));
        struct str name = str_cut(&value, '=');
        if (str_is_nocase(name, "no-store") || (str_is_nocase(name, "no-cache") && !value.len)) {
            return 0;
        }
        if (str_is_nocase(name, "max-age") && lifetime < 0) {
            lifetime = seconds_in(value);
        }
    }
    return lifetime;
}

/* Negative if there is none that can be read. */
static int64_t date_in(struct arena *arena, struct str header)
{
    return header.ptr ? curl_getdate(arena_copy(arena, header).ptr, NULL) : -1;
}

int64_t freshness_left(struct arena *arena, const struct fetch_response *response, int64_t fallback)
{
    int64_t lifetime = lifetime_in_cache_control(fetch_header(arena, response, "cache-control"));
    struct str expires = fetch_header(arena, response, "expires");
    if (lifetime < 0 && !expires.ptr) {
        return fallback;
    }
    if (lifetime < 0) {
        int64_t sent = date_in(arena, fetch_header(arena, response, "date"));
        lifetime = date_in(arena, expires) - (sent < 0 ? time(NULL) : sent);
    }
    return lifetime > 0 ? lifetime - seconds_in(fetch_header(arena, response, "age")) : 0;
}
