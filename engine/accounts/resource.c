#include "accounts/resource.h"

#include "base/buf.h"

#include <ctype.h>
#include <uriparser/Uri.h>

static struct str part_text(UriTextRangeA part)
{
    return part.first ? (struct str){part.first, (size_t)(part.afterLast - part.first)} : STR_NONE;
}

static struct str spell(struct arena *arena, const UriUriA *uri, struct str url)
{
    struct str scheme = part_text(uri->scheme);
    struct str host = part_text(uri->hostText);
    struct str port_text = part_text(uri->portText);
    bool is_https = str_is_nocase(scheme, "https");
    int64_t default_port = is_https ? 443 : 80;
    int64_t port = default_port;
    if ((!is_https && !str_is_nocase(scheme, "http")) || !host.len || uri->userInfo.first ||
        uri->query.first || uri->fragment.first ||
        (port_text.len && !str_to_int(port_text, &port)) || port < 1 || port > UINT16_MAX) {
        return STR_NONE;
    }

    struct buf out = {.arena = arena};
    buf_printf(&out, uri->hostData.ip6 ? "%.*s://[%.*s]" : "%.*s://%.*s", STR_FMT(scheme),
               STR_FMT(host));
    for (size_t i = 0; i < out.len; i++) {
        out.ptr[i] = (char)tolower((unsigned char)out.ptr[i]);
    }
    if (port != default_port) {
        buf_printf(&out, ":%d", (int)port);
    }
    struct str rest = str_skip(url, scheme.len + strlen("://"));
    const char *path = str_find(rest, STR("/"));
    buf_add(&out, path ? str_skip(rest, (size_t)(path - rest.ptr)) : STR("/"));
    return buf_str(&out);
}

struct str resource_canonical(struct arena *arena, struct str url)
{
    UriUriA uri;
    if (!url.len || uriParseSingleUriExA(&uri, url.ptr, url.ptr + url.len, NULL) != URI_SUCCESS) {
        return STR_NONE;
    }
    struct str canonical = spell(arena, &uri, url);
    uriFreeUriMembersA(&uri);
    return canonical;
}
