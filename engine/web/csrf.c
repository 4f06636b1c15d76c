#include "web/csrf.h"

#include "base/crypto.h"
#include "base/url.h"
#include "web/cookie.h"
#include "web/session.h"

/* Apart from the session's cookie, so that signing in leaves another tab's sign-in form valid. */
#define VISITOR_COOKIE "csrf"
#define VISITOR_SECONDS (30 * 86400)

static struct str token_for(struct arena *arena, struct str cookie)
{
    struct digest digest = crypto_sha256(arena_printf(arena, "csrf %.*s", STR_FMT(cookie)));
    return base64url_encode(arena, digest_str(&digest));
}

struct str csrf_token(struct web_call *call)
{
    const char *name = uuid_is_nil(call->session.user) ? VISITOR_COOKIE : SESSION_COOKIE;
    struct str cookie = cookie_get(call->request, name);
    if (!cookie.ptr) {
        cookie = cookie_issue(call->request, VISITOR_COOKIE, VISITOR_SECONDS);
    }
    return token_for(call->arena, cookie);
}

static bool matches_cookie(const struct web_call *call, const char *name)
{
    struct str cookie = cookie_get(call->request, name);
    return cookie.ptr &&
           crypto_equal(form_get(&call->form, "csrf"), token_for(call->arena, cookie));
}

static bool is_from_elsewhere(const struct web_call *call)
{
    struct str site = request_header(call->request, "sec-fetch-site", NULL);
    struct str origin = request_header(call->request, "origin", NULL);
    if (site.ptr && !str_is(site, "same-origin") && !str_is(site, "none")) {
        return true;
    }
    /* A site-wide "Referrer-Policy: no-referrer" turns our own forms' origin into "null". */
    if (!origin.ptr || (site.ptr && str_is(origin, "null"))) {
        return false;
    }
    struct url theirs;
    struct url ours;
    return !url_parse(call->arena, origin, &theirs) ||
           !url_parse(call->arena, call->request->endpoint->settings.issuer, &ours) ||
           !url_equivalent(&theirs, &ours);
}

bool csrf_check(const struct web_call *call)
{
    return !is_from_elsewhere(call) &&
           (matches_cookie(call, SESSION_COOKIE) ||
            (!web_needs_sign_in(call->route) && matches_cookie(call, VISITOR_COOKIE)));
}
