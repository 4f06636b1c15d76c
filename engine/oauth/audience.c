#include "oauth/audience.h"

#include "base/url.h"

struct str audience_asked(const struct form *form)
{
    struct str resource = form_get(form, "resource");
    return resource.ptr ? resource : form_get(form, "audience");
}

static const struct link_endpoint *next_resource(const struct link_endpoint *issuer,
                                                 const struct link_endpoint *from)
{
    while (from && (from->settings.surface != WIRE_SURFACE_MCP ||
                    !str_eq(from->settings.issuer, issuer->settings.issuer))) {
        from = from->next;
    }
    return from;
}

struct str audience_resolve(struct arena *arena, const struct link_endpoint *issuer,
                            struct str asked)
{
    const struct link_endpoint *endpoint = next_resource(issuer, issuer->first);
    if (!asked.ptr) {
        return endpoint ? endpoint->settings.url : STR_NONE;
    }
    struct url wanted;
    if (!url_parse(arena, asked, &wanted)) {
        return STR_NONE;
    }
    struct str on_origin = STR_NONE;
    bool several = false;
    for (; endpoint; endpoint = next_resource(issuer, endpoint->next)) {
        struct url ours;
        if (!url_parse(arena, endpoint->settings.url, &ours) ||
            !str_eq(ours.origin, wanted.origin)) {
            continue;
        }
        if (url_equivalent(&ours, &wanted)) {
            return endpoint->settings.url;
        }
        several |= on_origin.ptr && !str_eq(on_origin, endpoint->settings.url);
        on_origin = endpoint->settings.url;
    }
    /* Some clients send a bare origin, which is unambiguous where it has one resource. */
    return url_is_bare(&wanted) && !several ? on_origin : STR_NONE;
}
