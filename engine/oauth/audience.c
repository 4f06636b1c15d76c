#include "oauth/audience.h"

#include "base/url.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct str audience_asked(const struct form *form)
{
    struct str resource = form_get(form, FORM_LIST_FIELD);
    for (size_t i = 0; i < form->count; i++) {
        const struct form_field *field = &form->fields[i];
        if (str_is(field->name, FORM_LIST_FIELD) && !str_eq(field->value, resource)) {
            return STR("");
        }
    }
    return resource.ptr ? resource : form_get(form, "audience");
}

static const struct link_endpoint *next_resource(const struct link_endpoint *here,
                                                 const struct link_endpoint *from)
{
    while (from && (!wire_is_resource(from->settings.surface) ||
                    !str_eq(from->settings.issuer, here->settings.issuer))) {
        from = from->next;
    }
    return from;
}

static struct str first_of(const struct link_endpoint *here, enum wire_surface surface)
{
    const struct link_endpoint *endpoint = next_resource(here, here->first);
    while (endpoint && (endpoint->settings.surface != surface || endpoint->settings.pattern.len)) {
        endpoint = next_resource(here, endpoint->next);
    }
    return endpoint ? endpoint->settings.url : STR_NONE;
}

/* The pages may have a server of their own, while the directive stands beside the resource. */
static struct str configured_default(const struct link_endpoint *here)
{
    struct str url = here->settings.default_resource;
    const struct link_endpoint *endpoint = next_resource(here, here->first);
    for (; endpoint && !url.len; endpoint = next_resource(here, endpoint->next)) {
        url = endpoint->settings.default_resource;
    }
    return url;
}

static bool regex_matches(struct str pattern, uint32_t options, struct str path)
{
    int error;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.ptr, pattern.len, options, &error, &offset, NULL);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    bool matches = pcre2_match(code, (PCRE2_SPTR)path.ptr, path.len, 0, 0, match, NULL) >= 0;
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return matches;
}

/* nginx does not say whether a location ignores case. A token for a path it refuses opens nothing.
 */
bool audience_is_matched(struct str pattern, struct str path)
{
    return wire_is_plain_path(path) &&
           (regex_matches(pattern, 0, path) || regex_matches(pattern, PCRE2_CASELESS, path));
}

struct audience audience_find(struct arena *arena, const struct link_endpoint *here,
                              struct str asked)
{
    const struct link_endpoint *endpoint = next_resource(here, here->first);
    struct url wanted;
    if (!url_parse(arena, asked, &wanted)) {
        return (struct audience){0};
    }
    struct audience on_origin = {0};
    struct audience matched = {0};
    bool several = false;
    for (; endpoint; endpoint = next_resource(here, endpoint->next)) {
        struct url ours;
        if (!url_parse(arena, endpoint->settings.url, &ours) ||
            !str_eq(ours.origin, wanted.origin)) {
            continue;
        }
        if (endpoint->settings.pattern.len) {
            several = true;
            if (audience_is_matched(endpoint->settings.pattern, wanted.after_port)) {
                matched.settings = &endpoint->settings;
                matched.url = arena_printf(arena, "%.*s%.*s", STR_FMT(ours.origin),
                                           STR_FMT(wanted.after_port));
            }
            continue;
        }
        struct audience own = {endpoint->settings.url, &endpoint->settings};
        if (url_equivalent(&ours, &wanted) ||
            wire_is_audience(endpoint->settings.surface, ours.after_port, wanted.after_port)) {
            return own;
        }
        several |= on_origin.url.ptr && !str_eq(on_origin.url, own.url);
        on_origin = own;
    }
    /* Some clients send a bare origin, which is unambiguous where it has one resource. */
    return url_is_bare(&wanted) && !several ? on_origin : matched;
}

struct str audience_resolve(struct arena *arena, const struct link_endpoint *here, struct str asked)
{
    struct str named = asked.ptr ? asked : configured_default(here);
    if (asked.ptr || named.len) {
        return audience_find(arena, here, named).url;
    }
    struct str api = first_of(here, WIRE_SURFACE_API);
    return api.ptr ? api : first_of(here, WIRE_SURFACE_MCP);
}

struct str audience_choose(const struct link_request *request, const struct form *form,
                           struct str app_default)
{
    struct str asked = audience_asked(form);
    return audience_resolve(request->arena, request->endpoint, asked.ptr ? asked : app_default);
}
