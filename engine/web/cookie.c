#include "web/cookie.h"

#include "base/crypto.h"

#define SECRET_BYTES ((size_t)32)

/* Plain http is allowed only on loopback, where Safari and scripts drop Secure cookies. */
static bool is_secure(const struct link_request *request)
{
    return !str_starts(request->endpoint->settings.issuer, "http:");
}

static struct str full_name(const struct link_request *request, const char *name)
{
    return arena_printf(request->arena, "%sngx_mcp_%s", is_secure(request) ? "__Host-" : "", name);
}

struct str cookie_get(const struct link_request *request, const char *name)
{
    struct str wanted = full_name(request, name);
    for (size_t i = 0; i < request->http.headers.count; i++) {
        struct wire_header header = request->http.headers.items[i];
        while (str_is(header.name, "cookie") && header.value.len) {
            struct str pair = str_trim(str_cut(&header.value, ';'));
            if (str_eq(str_cut(&pair, '='), wanted) && pair.len == 2 * SECRET_BYTES) {
                return pair;
            }
        }
    }
    return STR_NONE;
}

struct str cookie_issue(struct link_request *request, const char *name, int lifetime_s)
{
    struct str secret = crypto_secret(request->arena, SECRET_BYTES);
    response_header(request, "Set-Cookie",
                    arena_printf(request->arena,
                                 "%s=%.*s; Path=/; Max-Age=%d; HttpOnly; SameSite=Lax%s",
                                 full_name(request, name).ptr, STR_FMT(secret), lifetime_s,
                                 is_secure(request) ? "; Secure" : ""));
    return secret;
}
