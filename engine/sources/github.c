#include "sources/github.h"

#include "base/crypto.h"
#include "net/query.h"
#include "sources/recent.h"

#include <openssl/sha.h>
#include <time.h>

#define MAX_REDIRECTS 5
#define SECONDARY_WAIT_S 60
#define MAX_RESET_S 3600

struct buf github_url(struct errand *errand, const struct source *source, const char *endpoint,
                      struct str path)
{
    struct buf url = {.arena = errand->arena};
    buf_printf(&url, "%.*s/repos/%.*s%s", STR_FMT(source->api), STR_FMT(source->repository),
               endpoint);
    location_add_path(&url, path);
    return url;
}

static bool may_ask(struct errand *errand, const struct source *source)
{
    struct location home;
    if (!str_eq(source->api, errand->settings.github_api)) {
        return errand_fail(errand, "source_paused",
                           "This server now uses another GitHub than the one that the source is "
                           "on. Remove the source, and connect it again.");
    }
    if (source->has_lost_token) {
        return errand_fail(errand, "source_paused",
                           "The source's token was stored under a key that this server no longer "
                           "has. Give it another with configure_source.");
    }
    return location_read(errand->arena, STR_NONE, errand->settings.github_url, &home) &&
           errand_admits_host(errand, home.host);
}

/* GitHub counts requests for each token, and those without one for our address. */
static struct str limit_key(struct errand *errand, const struct source *source)
{
    return arena_printf(errand->arena, "limit %.*s %.*s", STR_FMT(source->api),
                        STR_FMT(source->token));
}

static bool fail_as_limited(struct errand *errand, const struct source *source, int64_t wait_s)
{
    errand->wait_s = wait_s;
    return errand_fail(errand, "rate_limited", "GitHub's rate limit has been reached.%s",
                       source->token.len ? "" : " A source with a token has a far higher one.");
}

/* GitHub may ban whoever goes on asking. */
static bool is_past_limit(struct errand *errand, const struct source *source)
{
    int64_t until = 0;
    str_to_int(recent_get(errand->arena, limit_key(errand, source), 0, SIZE_MAX, NULL), &until);
    return until > time(NULL) && !fail_as_limited(errand, source, until - time(NULL));
}

/* 0 unless the answer is about a rate limit. */
static int64_t wait_asked(struct errand *errand, const struct source *source,
                          const struct exchange *exchange)
{
    struct arena *arena = errand->arena;
    const struct fetch_response *response = &exchange->response;
    int64_t wait_s = exchange_retry_after(arena, exchange);
    int64_t reset = 0;
    if (response->status != 403 && response->status != 429) {
        return 0;
    }
    if (!wait_s && str_is(fetch_header(arena, response, "x-ratelimit-remaining"), "0") &&
        str_to_int(fetch_header(arena, response, "x-ratelimit-reset"), &reset) && reset > 0) {
        wait_s = reset - time(NULL);
        return 1 + (wait_s < 0 ? 0 : wait_s > MAX_RESET_S ? MAX_RESET_S : wait_s);
    }
    if (!wait_s && (response->status == 429 || str_find(response->body, STR("rate limit")))) {
        return (int64_t)SECONDARY_WAIT_S << source->waits;
    }
    return wait_s;
}

static bool succeeded(struct errand *errand, const struct source *source,
                      const struct exchange *exchange)
{
    int status = exchange->response.status;
    if (status / 100 == 2) {
        return errand_is_whole(errand, exchange);
    }
    errand->status = status;
    int64_t wait_s = wait_asked(errand, source, exchange);
    if (wait_s) {
        recent_put(limit_key(errand, source),
                   arena_printf(errand->arena, "%lld", (long long)time(NULL) + wait_s), wait_s);
        return fail_as_limited(errand, source, wait_s);
    }
    switch (status) {
    case 401:
        return errand_fail(errand, "http_error",
                           "GitHub does not accept the token (HTTP 401). It may have expired.");
    case 403:
        return errand_fail(errand, "http_error",
                           "GitHub refused (HTTP 403). The token may lack a permission.");
    case 404:
        return errand_fail(errand, "not_found",
                           "GitHub has no such repository, branch or path (HTTP 404). A private "
                           "repository needs a token that can read it.");
    case 409:
        return errand_fail(errand, "not_found", "The repository is empty.");
    default:
        return errand_fail(errand, "http_error", "GitHub %s (HTTP %d).",
                           status / 100 == 4 ? "refused the request" : "failed to answer", status);
    }
}

static const struct exchange *send_once(struct errand *errand, const struct source *source,
                                        const struct location *to, const char *accept,
                                        struct str body)
{
    struct arena *arena = errand->arena;
    struct location api;
    bool is_api =
        location_read(arena, STR_NONE, source->api, &api) && str_eq(api.origin, to->origin);
    const char **headers = arena_calloc(arena, 5, sizeof *headers);
    struct fetch_request request = {
        .url = to->text, .method = body.ptr ? "POST" : NULL, .headers = headers, .body = body};
    *headers++ = arena_printf(arena, "Accept: %s", accept).ptr;
    *headers++ = "X-GitHub-Api-Version: 2022-11-28";
    if (body.ptr) {
        *headers++ = "Content-Type: application/json";
    }
    if (is_api && source->token.len) {
        *headers = arena_printf(arena, "Authorization: Bearer %.*s", STR_FMT(source->token)).ptr;
    }
    if (is_api && errand->settings.names_github) {
        request.trusted = errand->settings.github_api;
    }
    if (!is_api && body.ptr) {
        errand_fail(errand, "http_error", "GitHub redirects to another host, so nothing was sent.");
        return NULL;
    }
    bool may_send = errand_find(errand, &request) ||
                    (is_api ? !is_past_limit(errand, source) : errand_admits(errand, to));
    return may_send ? errand_send(errand, request, ERRAND_MAX_BYTES) : NULL;
}

const struct exchange *github_send(struct errand *errand, const struct source *source,
                                   struct str url, const char *accept, struct str body)
{
    struct location to = {0};
    if (!may_ask(errand, source)) {
        return NULL;
    }
    for (int hop = 0; hop <= MAX_REDIRECTS && location_read(errand->arena, to.text, url, &to);
         hop++) {
        const struct exchange *exchange = send_once(errand, source, &to, accept, body);
        url = exchange ? exchange_redirect(errand->arena, exchange) : STR_NONE;
        if (!url.ptr) {
            return exchange && succeeded(errand, source, exchange) ? exchange : NULL;
        }
    }
    errand_fail(errand, "http_error",
                "The address is too long, or GitHub's redirects lead nowhere.");
    return NULL;
}

static bool fail_as_garbled(struct errand *errand)
{
    return errand_fail(errand, "http_error", "GitHub's answer cannot be understood.");
}

struct json *github_json(struct errand *errand, const struct exchange *exchange)
{
    const char *error;
    struct json *json =
        exchange ? json_parse(errand->arena, exchange->response.body, &error) : NULL;
    if (json_is(json, JSON_OBJECT) || json_is(json, JSON_ARRAY)) {
        return json;
    }
    if (exchange) {
        fail_as_garbled(errand);
    }
    return NULL;
}

static struct json *get(struct errand *errand, const struct source *source, const struct buf *url)
{
    return github_json(errand, github_send(errand, source, buf_str(url), GITHUB_JSON, STR_NONE));
}

struct str github_next_page(struct errand *errand, const struct exchange *exchange)
{
    struct str links = fetch_header(errand->arena, &exchange->response, "link");
    for (str_cut(&links, '<'); links.len;) {
        struct str url = str_cut(&links, '>');
        if (str_find(str_cut(&links, '<'), STR("rel=\"next\""))) {
            return url;
        }
    }
    return STR_NONE;
}

struct json *github_about(struct errand *errand, const struct source *source)
{
    struct buf url = github_url(errand, source, "", STR_NONE);
    return get(errand, source, &url);
}

bool github_is_enterprise(const struct errand *errand)
{
    return fetch_header(errand->arena, &errand->latest->response, "x-github-enterprise-version")
        .ptr;
}

bool github_is_private(const struct errand *errand, const struct json *about)
{
    /* There, public means open to the company. */
    return !json_is(json_get(about, "private"), JSON_FALSE) || github_is_enterprise(errand);
}

struct str github_commit(struct errand *errand, const struct source *source)
{
    struct buf url =
        github_url(errand, source, "/commits/", source->ref.len ? source->ref : STR("HEAD"));
    const struct exchange *exchange =
        github_send(errand, source, buf_str(&url), "application/vnd.github.sha", STR_NONE);
    if (!exchange) {
        return STR_NONE;
    }
    struct str id = arena_copy(errand->arena, str_trim(exchange->response.body));
    bool is_id = id.len && strspn(id.ptr, "0123456789abcdef") == id.len;
    return is_id || fail_as_garbled(errand) ? id : STR_NONE;
}

struct json *github_contents(struct errand *errand, const struct source *source, struct str path)
{
    struct buf url = github_url(errand, source, path.len ? "/contents/" : "/contents", path);
    form_add_to_url(&url, "ref", source->ref);
    return github_json(errand, github_send(errand, source, buf_str(&url),
                                           "application/vnd.github.object+json", STR_NONE));
}

struct str github_blob(struct errand *errand, const struct source *source, struct str id)
{
    struct buf url = github_url(errand, source, "/git/blobs/", id);
    const struct exchange *exchange =
        github_send(errand, source, buf_str(&url), "application/vnd.github.raw+json", STR_NONE);
    return exchange ? exchange->response.body : STR_NONE;
}

static bool is_blob(struct arena *arena, struct str bytes, struct str id)
{
    struct buf object = {.arena = arena};
    unsigned char digest[SHA_DIGEST_LENGTH];
    buf_printf(&object, "blob %zu%c", bytes.len, '\0');
    buf_add(&object, bytes);
    SHA1((const unsigned char *)object.ptr, object.len, digest);
    return str_eq(hex_encode(arena, (struct str){(const char *)digest, sizeof digest}), id);
}

struct str github_file(struct errand *errand, const struct source *source, struct str path,
                       struct str id)
{
    const struct sources_settings *settings = &errand->settings;
    if (source->token.len || !settings->github_raw.len || !may_ask(errand, source)) {
        return github_blob(errand, source, id);
    }
    struct buf url = {.arena = errand->arena};
    buf_printf(&url, "%.*s/%.*s/", STR_FMT(settings->github_raw), STR_FMT(source->repository));
    location_add_path(&url, source->ref.len ? source->ref : STR("HEAD"));
    location_add_path(&url, path);
    struct fetch_request request = {
        .url = buf_str(&url), .trusted = settings->names_github ? settings->github_raw : STR_NONE};
    const struct exchange *exchange = errand_send(errand, request, ERRAND_MAX_BYTES);
    /* That host has a cache, and the branch may have moved. */
    if (exchange && is_blob(errand->arena, exchange->response.body, id)) {
        return exchange->response.body;
    }
    return errand_recover(errand) ? github_blob(errand, source, id) : STR_NONE;
}

struct json *github_tree(struct errand *errand, const struct source *source, struct str id,
                         bool *is_deep)
{
    for (;; *is_deep = false) {
        struct buf url = github_url(errand, source, "/git/trees/", id);
        buf_puts(&url, *is_deep ? "?recursive=1" : "");
        struct json *tree = get(errand, source, &url);
        struct json *entries = json_get(tree, "tree");
        bool is_too_long = tree ? json_is(json_get(tree, "truncated"), JSON_TRUE)
                                : str_is(str_from(errand->error), "too_large");
        if (!is_too_long) {
            return !tree || json_is(entries, JSON_ARRAY) || fail_as_garbled(errand) ? entries
                                                                                    : NULL;
        }
        if (!*is_deep) {
            errand_fail(errand, "too_large", "The folder has more entries than can be listed.");
            return NULL;
        }
        errand_recover(errand);
    }
}
