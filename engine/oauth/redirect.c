#include "oauth/redirect.h"

#include <arpa/inet.h>
#include <ctype.h>

/* A scheme of an app's own may come with no host, as in com.example.app:/done (RFC 8252, 7.1). */
static bool parse_without_host(struct arena *arena, struct str uri, struct url *url)
{
    struct str path = uri;
    struct str scheme = str_cut(&path, ':');
    return str_starts(path, "/") && !str_starts(path, "//") && !memchr(uri.ptr, '\0', uri.len) &&
           url_parse(arena, arena_printf(arena, "%.*s://%.*s", STR_FMT(scheme), STR_FMT(path)),
                     url);
}

/* A browser reads 0x7f.1 and 2130706433 as 127.0.0.1. No top-level domain begins with a digit. */
static bool is_disguised_address(struct str host)
{
    struct str last_label = STR_NONE;
    for (struct str rest = host; rest.len;) {
        last_label = str_cut(&rest, '.');
    }
    struct in_addr address;
    return last_label.len && isdigit((unsigned char)last_label.ptr[0]) && host.ptr[0] != '[' &&
           inet_pton(AF_INET, host.ptr, &address) != 1;
}

enum redirect_kind redirect_classify(struct arena *arena, struct str uri, struct url *url)
{
    if (!url_parse(arena, uri, url) && !parse_without_host(arena, uri, url)) {
        return REDIRECT_REFUSED;
    }
    if (!url_is_browser_scheme(url->scheme)) {
        return REDIRECT_EDITOR;
    }
    if (url->is_loopback && str_has_word(STR("http https"), url->scheme)) {
        return REDIRECT_LOOPBACK;
    }
    bool is_web = str_is(url->scheme, "https") && url->host.len && !is_disguised_address(url->host);
    return is_web ? REDIRECT_WEB : REDIRECT_REFUSED;
}

bool redirect_is_acceptable(struct arena *arena, struct str editor_schemes, struct str uri)
{
    struct url url;
    enum redirect_kind kind = redirect_classify(arena, uri, &url);
    return kind == REDIRECT_EDITOR ? str_has_word(editor_schemes, url.scheme)
                                   : kind != REDIRECT_REFUSED;
}

bool redirect_is_registered(struct arena *arena, struct str registered, struct str uri)
{
    struct url asked;
    enum redirect_kind kind = redirect_classify(arena, uri, &asked);
    if (kind != REDIRECT_LOOPBACK) {
        return kind != REDIRECT_REFUSED && str_has_word(registered, uri);
    }
    while (registered.len) {
        struct url known;
        if (url_parse(arena, str_cut(&registered, ' '), &known) &&
            str_eq(known.before_port, asked.before_port) &&
            str_eq(known.after_port, asked.after_port)) {
            return true;
        }
    }
    return false;
}

struct str redirect_destination(enum redirect_kind kind, const struct url *url)
{
    return kind == REDIRECT_EDITOR ? url->origin
                                   : str_skip(url->origin, url->scheme.len + strlen("://"));
}
