/*
 * The guard is asked as each socket is opened, so it judges the very address that is used, however
 * the URL spells it and whatever DNS said before. A reused connection is not judged again, so
 * whoever keeps connections must keep those of each policy apart.
 */
#include "net/hop.h"

#include "base/clock.h"
#include "base/url.h"
#include "net/guard.h"

const char *hop_check_headers(const struct fetch_request *request)
{
    for (const char *const *line = request->headers; line && *line; line++) {
        if (strpbrk(*line, "\r\n")) {
            return "a header holds a line break";
        }
    }
    return NULL;
}

const char *hop_too_large(struct arena *arena, const struct fetch_request *request)
{
    return arena_printf(arena, "the answer is larger than %zu bytes", request->max_bytes).ptr;
}

const char *hop_too_late(struct arena *arena, const struct fetch_request *request)
{
    return arena_printf(arena, "no answer came in %d ms", request->timeout_ms).ptr;
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    struct hop *hop = context;
    size_t len = size * count;
    if (len > HOP_MAX_HEADER_BYTES - hop->headers.len) {
        hop->problem = HOP_HEADERS_TOO_LARGE;
        return CURL_WRITEFUNC_ERROR;
    }
    buf_add(&hop->headers, (struct str){bytes, len});
    return len;
}

/* A kept connection was judged for an earlier request. */
static bool went_inside(const struct hop *hop)
{
    char *peer = NULL;
    struct address_range range = {.first = hop->permitted};
    curl_easy_getinfo(hop->curl, CURLINFO_PRIMARY_IP, &peer);
    return (hop->has_permitted || (peer && address_range_parse(str_from(peer), &range))) &&
           !guard_permits(STR_NONE, STR_NONE, &range.first);
}

static void describe_response(const struct hop *hop)
{
    long status = 0;
    curl_easy_getinfo(hop->curl, CURLINFO_RESPONSE_CODE, &status);
    *hop->response =
        (struct fetch_response){(int)status, buf_str(&hop->headers), .body = buf_str(&hop->body)};
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    struct hop *hop = context;
    const struct fetch_request *request = hop->request;
    struct str piece = {bytes, size * count};
    if (piece.len > request->max_bytes - hop->body_bytes) {
        hop->problem = hop_too_large(hop->arena, request);
        return CURL_WRITEFUNC_ERROR;
    }
    hop->body_bytes += piece.len;
    describe_response(hop);
    if (request->on_body && (request->shows_redirects || hop->response->status / 100 != 3)) {
        hop->has_enough = !request->on_body(request->context, hop->response, piece);
    } else {
        buf_add(&hop->body, piece);
    }
    return hop->has_enough ? CURL_WRITEFUNC_ERROR : piece.len;
}

/* Remembers an address that passes, IPv4 by choice, since a proxy may have nothing else. */
static bool judge(struct hop *hop, const struct curl_sockaddr *peer)
{
    struct address address;
    struct str allowed = hop->is_trusted ? hop->host : hop->config->allowed[hop->request->purpose];
    if (!address_of_socket(&peer->addr, &address) || !guard_permits(allowed, hop->host, &address)) {
        hop->has_refused = true;
        return false;
    }
    if (!hop->has_permitted || !address_is_ipv4(&hop->permitted)) {
        hop->permitted = address;
    }
    hop->has_permitted = true;
    return true;
}

static curl_socket_t open_if_permitted(void *hop, curlsocktype type, struct curl_sockaddr *peer)
{
    (void)type;
    return judge(hop, peer) ? socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol)
                            : CURL_SOCKET_BAD;
}

static curl_socket_t judge_only(void *hop, curlsocktype type, struct curl_sockaddr *peer)
{
    (void)type;
    judge(hop, peer);
    return CURL_SOCKET_BAD;
}

static CURL *new_handle(struct hop *hop, curl_opensocket_callback open_socket)
{
    long left_ms = hop->deadline_ms - clock_monotonic_ms();
    left_ms = left_ms > 0 ? left_ms : 1L;
    CURL *curl =
        fetch_handle(hop->arena, hop->url, hop->request->timeout_ms ? left_ms : 0L, hop->error);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, hop);
    return curl;
}

/* The proxy is given the address that passed, not the name, which it might resolve otherwise. */
static CURL *new_proxied_handle(struct hop *hop)
{
    const char *text = address_text(hop->arena, &hop->permitted).ptr;
    const char *route[] = {
        arena_printf(hop->arena, address_is_ipv4(&hop->permitted) ? "::%s:" : "::[%s]:", text).ptr,
        NULL};
    CURL *curl = new_handle(hop, NULL);
    curl_easy_setopt(curl, CURLOPT_PROXY, hop->config->proxy);
    curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, fetch_lines(hop->arena, route));
    return curl;
}

static void send_with(struct hop *hop, CURL *curl)
{
    const struct fetch_request *request = hop->request;
    hop->curl = curl;
    /* Without the empty Expect, a large body waits a second for a server that ignores it. */
    struct curl_slist *lines = fetch_lines(hop->arena, (const char *[]){"Expect:", NULL});
    for (const char *const *line = request->headers; line && *line; line++) {
        curl_slist_append(lines, *line);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines);
    if (request->body.ptr) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.ptr);
    }
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, hop);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, hop);
    if (hop->config->ca_bundle) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, hop->config->ca_bundle);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, hop->config->ca_bundle);
        curl_easy_setopt(curl, CURLOPT_PROXY_CAPATH, NULL);
    }
}

static struct hop *begin(struct hop *hop)
{
    const struct fetch_request *request = hop->request;
    struct url url;
    struct url trusted;
    hop->headers.arena = hop->body.arena = hop->arena;
    *hop->response = (struct fetch_response){0};
    bool is_url = url_parse(hop->arena, str_from(hop->url), &url) && url.host.len;
    hop->is_trusted = is_url && request->trusted.len &&
                      url_parse(hop->arena, request->trusted, &trusted) &&
                      str_eq(url.origin, trusted.origin);
    bool allows_http = hop->is_trusted || request->allows_http;
    if (!is_url || !(str_is(url.scheme, "https") || (allows_http && str_is(url.scheme, "http")))) {
        hop->problem = allows_http
                           ? "the URL must be http or https, with no user name and no fragment"
                           : "the URL must be https, with no user name and no fragment";
        return hop;
    }
    hop->host = url.host;
    if (hop->is_trusted && request->socket) {
        send_with(hop, new_handle(hop, NULL));
        curl_easy_setopt(hop->curl, CURLOPT_UNIX_SOCKET_PATH, request->socket);
    } else if (hop->config->proxy) {
        hop->is_judging = true;
        hop->curl = new_handle(hop, judge_only);
        curl_easy_setopt(hop->curl, CURLOPT_FRESH_CONNECT, 1L);
    } else {
        send_with(hop, new_handle(hop, open_if_permitted));
    }
    return hop;
}

struct hop *hop_first(struct arena *arena, const struct outbound_config *config,
                      const struct fetch_request *request, struct fetch_response *response)
{
    struct hop *hop = ARENA_NEW(arena, struct hop);
    *hop = (struct hop){.arena = arena,
                        .config = config,
                        .request = request,
                        .response = response,
                        .deadline_ms = clock_monotonic_ms() + request->timeout_ms,
                        .url = arena_copy(arena, request->url).ptr,
                        .problem = hop_check_headers(request)};
    *response = (struct fetch_response){0};
    return hop->problem ? hop : begin(hop);
}

static struct hop *end(struct hop *hop, const char *problem)
{
    hop->curl = NULL;
    hop->problem = problem;
    return hop;
}

static const char *explain(const struct hop *hop, CURLcode code)
{
    if (hop->problem) {
        return hop->problem;
    }
    if (hop->has_refused && !hop->has_permitted) {
        return "its address is not public, and [outbound] does not allow it";
    }
    if (code == CURLE_OPERATION_TIMEDOUT && hop->request->timeout_ms) {
        return hop_too_late(hop->arena, hop->request);
    }
    return *hop->error ? hop->error : curl_easy_strerror(code);
}

static struct hop *follow(struct hop *hop, const char *location)
{
    if (hop->redirects == hop->request->max_redirects) {
        return end(hop, hop->redirects ? "it redirects too often" : HOP_REDIRECTS);
    }
    struct hop *next = ARENA_NEW(hop->arena, struct hop);
    *next = (struct hop){.arena = hop->arena,
                         .config = hop->config,
                         .request = hop->request,
                         .response = hop->response,
                         .deadline_ms = hop->deadline_ms,
                         .url = location,
                         .redirects = hop->redirects + 1};
    return begin(next);
}

struct hop *hop_next(struct hop *hop, CURLcode code)
{
    if (hop->is_judging && hop->has_permitted) {
        /* The proxy is the way out. What the operator runs on the inside is reached directly. */
        bool is_inside = hop->is_trusted && !guard_permits(STR_NONE, STR_NONE, &hop->permitted);
        hop->is_judging = false;
        send_with(hop, is_inside ? new_handle(hop, open_if_permitted) : new_proxied_handle(hop));
        return hop;
    }
    if (code != CURLE_OK && !hop->has_enough) {
        return end(hop, explain(hop, code));
    }
    char *location = NULL;
    curl_easy_getinfo(hop->curl, CURLINFO_REDIRECT_URL, &location);
    describe_response(hop);
    hop->response->is_inside = went_inside(hop);
    return location && !hop->request->shows_redirects ? follow(hop, location) : end(hop, NULL);
}
