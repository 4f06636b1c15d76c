/*
 * What a browser sends. The input is headers, then a form. The headers `registered` and `redirect`
 * stand for an app's redirect URIs and the one that it asks for.
 */
#include "base/text.h"
#include "fuzz.h"
#include "oauth/redirect.h"
#include "web/cookie.h"
#include "web/form.h"

#include <curl/curl.h>

static void check_form(struct arena *arena, struct str input)
{
    struct form form;
    if (form_parse(arena, input, &form)) {
        assert(form.count == 0);
        return;
    }
    struct buf written = {.arena = arena};
    for (size_t i = 0; i < form.count; i++) {
        struct form_field field = form.fields[i];
        assert(field.value.len && text_is_storable(field.name) && text_is_storable(field.value));
        assert(str_is(field.name, FORM_LIST_FIELD) ||
               form_get(&form, arena_copy(arena, field.name).ptr).ptr == field.value.ptr);
        form_encode(&written, field.name);
        buf_putc(&written, '=');
        form_encode(&written, field.value);
        buf_putc(&written, '&');
    }
    struct form again;
    assert(!form_parse(arena, buf_str(&written), &again) && again.count == form.count);
    for (size_t i = 0; i < form.count; i++) {
        assert(str_eq(again.fields[i].name, form.fields[i].name));
        assert(str_is(form.fields[i].name, FORM_LIST_FIELD) ||
               str_eq(again.fields[i].value, form.fields[i].value));
    }
}

/* Over https, a cookie that a neighbouring host could have set is never ours. */
static void check_cookie(struct link_request *request)
{
    static const struct link_endpoint endpoint = {.settings.issuer = {"https://a", 9}};
    request->endpoint = &endpoint;
    struct str secret = cookie_get(request, "session");
    bool was_sent = false;
    for (size_t i = 0; i < request->http.headers.count && secret.ptr; i++) {
        struct wire_header header = request->http.headers.items[i];
        size_t at = (uintptr_t)secret.ptr - (uintptr_t)header.value.ptr;
        if (at < header.value.len && str_is(header.name, "cookie")) {
            const struct str name = STR("__Host-ngx_mcp_session=");
            struct str before = str_trim(str_head(header.value, at - name.len));
            was_sent = str_ends(str_head(header.value, at), name.ptr) &&
                       (!before.len || str_ends(before, ";"));
        }
    }
    assert(!secret.ptr || (was_sent && secret.len == 64 && !str_find(secret, STR(";"))));
}

/* A second opinion. Like a browser, libcurl's parser reads 0x7f.1 as 127.0.0.1. */
static void check_host(struct arena *arena, struct str uri, const struct url *url)
{
    CURLU *other = curl_url();
    char *host = NULL;
    if (!curl_url_set(other, CURLUPART_URL, arena_copy(arena, uri).ptr, 0) &&
        !curl_url_get(other, CURLUPART_HOST, &host, 0)) {
        /* It also shortens an IPv6 address. */
        assert(str_is_nocase(url->host, host) || (url->host.ptr[0] == '[' && host[0] == '['));
    }
    curl_free(host);
    curl_url_cleanup(other);
}

/* Fit for a Location header, and for a space-separated list. */
static bool is_one_word(struct str uri)
{
    for (size_t i = 0; i < uri.len; i++) {
        unsigned char byte = (unsigned char)uri.ptr[i];
        if (byte <= ' ' || byte > '~' || strchr("\"#<>\\", byte)) {
            return false;
        }
    }
    return true;
}

static bool differs_by_port_at_most(struct arena *arena, struct str registered,
                                    const struct url *url)
{
    while (registered.len) {
        struct str known = str_cut(&registered, ' ');
        struct url other;
        if (redirect_classify(arena, known, &other) == REDIRECT_LOOPBACK &&
            str_eq(other.host, url->host) && str_eq(other.scheme, url->scheme) &&
            str_eq(other.after_port, url->after_port)) {
            return true;
        }
    }
    return false;
}

static void check_redirect(struct arena *arena, struct str registered, struct str uri)
{
    struct url url;
    enum redirect_kind kind = redirect_classify(arena, uri, &url);
    if (redirect_is_registered(arena, registered, uri)) {
        assert(kind == REDIRECT_LOOPBACK
                   ? differs_by_port_at_most(arena, registered, &url)
                   : kind != REDIRECT_REFUSED && str_has_word(registered, uri));
    }
    if (kind == REDIRECT_REFUSED) {
        assert(!redirect_is_acceptable(arena, STR("vscode"), uri));
        return;
    }
    assert(is_one_word(uri) && redirect_is_registered(arena, uri, uri));
    assert(is_one_word(redirect_destination(kind, &url)));
    assert(kind != REDIRECT_WEB || str_is_nocase(str_head(uri, strlen("https://")), "https://"));
    if (kind != REDIRECT_EDITOR) {
        check_host(arena, uri, &url);
    }

    struct buf location = {.arena = arena};
    buf_add(&location, uri);
    form_add_to_url(&location, "state", registered);
    struct url sent_to;
    assert(redirect_classify(arena, buf_str(&location), &sent_to) == kind);
    assert(str_eq(sent_to.origin, url.origin));
}

void fuzz(struct arena *arena, struct str input)
{
    struct link_request *request = request_from(arena, input);
    check_form(arena, request->http.body);
    check_cookie(request);
    check_redirect(arena, request_header(request, "registered", NULL),
                   request_header(request, "redirect", NULL));
}
