#include "sources/location.h"

#include "base/percent.h"
#include "base/text.h"
#include "html/address.h"
#include "net/climb.h"
#include "net/query.h"

#include <uriparser/Uri.h>

static struct str normalised(struct arena *arena, struct str text)
{
    UriUriA uri;
    char out[LOCATION_MAX_BYTES + 1];
    if (!text.len || uriParseSingleUriExA(&uri, text.ptr, text.ptr + text.len, NULL)) {
        return STR_NONE;
    }
    bool ok = uriNormalizeSyntaxA(&uri) == URI_SUCCESS &&
              uriToStringA(out, &uri, sizeof out, NULL) == URI_SUCCESS;
    uriFreeUriMembersA(&uri);
    return ok ? arena_copy(arena, str_from(out)) : STR_NONE;
}

bool location_read(struct arena *arena, struct str base, struct str given,
                   struct location *location)
{
    struct str whole = address_resolve(arena, base.len ? address_base(arena, base) : NULL, given);
    struct url url;
    if (!url_parse(arena, normalised(arena, str_cut(&whole, '#')), &url) || !url.host.len ||
        !(str_is(url.scheme, "https") || str_is(url.scheme, "http"))) {
        return false;
    }
    struct str text =
        arena_printf(arena, "%s%s%.*s", url.origin.ptr, str_starts(url.after_port, "/") ? "" : "/",
                     STR_FMT(url.after_port));
    *location = (struct location){text, url.host, url.origin, str_skip(text, url.origin.len)};
    return true;
}

bool location_is_within(struct str url, struct str scope)
{
    struct str rest = str_skip(url, scope.len);
    return str_eq(str_head(url, scope.len), scope) &&
           (!rest.len || str_starts(rest, "/") || str_starts(rest, "?")) && !path_may_climb(rest);
}

struct str location_unescape(struct arena *arena, struct str text)
{
    struct str plain = percent_decode(arena, text);
    return text_is_storable(plain) ? plain : STR_NONE;
}

void location_add_path(struct buf *url, struct str path)
{
    while (path.len) {
        form_encode(url, str_cut(&path, '/'));
        buf_puts(url, path.len ? "/" : "");
    }
}
