#include "accounts/resource.h"

#include "base/url.h"

struct str resource_canonical(struct arena *arena, struct str text)
{
    struct url url;
    if (!url_parse(arena, text, &url) || !url.host.len || str_find(url.after_port, STR("?")) ||
        (!str_is(url.scheme, "https") && !str_is(url.scheme, "http"))) {
        return STR_NONE;
    }
    struct str path = url_is_bare(&url) ? STR("") : url.after_port;
    return arena_printf(arena, "%.*s%.*s", STR_FMT(url.origin), STR_FMT(path));
}
