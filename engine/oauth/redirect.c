#include "oauth/redirect.h"

#define EDITOR_SCHEMES "cursor kiro vscode vscode-insiders vscodium windsurf zed"

enum redirect_kind redirect_classify(struct arena *arena, struct str uri, struct url *url)
{
    if (!url_parse(arena, uri, url)) {
        return REDIRECT_REFUSED;
    }
    if (str_has_word(STR(EDITOR_SCHEMES), url->scheme)) {
        return REDIRECT_EDITOR;
    }
    if (url->is_loopback && str_has_word(STR("http https"), url->scheme)) {
        return REDIRECT_LOOPBACK;
    }
    return str_is(url->scheme, "https") && url->host.len ? REDIRECT_WEB : REDIRECT_REFUSED;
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
