#include "issuers/vouch.h"

#include "accounts/scope.h"
#include "base/clock.h"
#include "base/text.h"
#include "net/query.h"

#include <time.h>

#define MAX_JWT_BYTES ((size_t)64 << 10)
#define MAX_OPAQUE_BYTES 4096
#define MAX_CLIENT_BYTES 512
#define MAX_QUOTED_BYTES 200
#define MAX_ANSWER_BYTES ((size_t)256 << 10)

/* An opening brace, and then a quote or white space. */
static bool encodes_object(struct str part)
{
    return str_starts(part, "ey") || str_starts(part, "ew");
}

bool vouch_is_jwt(struct str token)
{
    struct str rest = token;
    return token.len <= MAX_JWT_BYTES && encodes_object(str_cut(&rest, '.')) &&
           encodes_object(str_cut(&rest, '.')) && !str_find(rest, STR("."));
}

bool vouch_is_opaque(struct str token)
{
    return text_is_visible_ascii(token) && token.len <= MAX_OPAQUE_BYTES && !vouch_is_jwt(token);
}

static struct vouch refuse(enum vouch_outcome outcome, const char *problem)
{
    return (struct vouch){.outcome = outcome, .problem = problem};
}

static const char *quote(struct arena *arena, const char *before, const struct json *claim)
{
    struct str text = claim ? json_to_text(arena, claim) : STR("missing");
    return arena_printf(arena, "%s %.*s", before, STR_FMT(text_head_bytes(text, MAX_QUOTED_BYTES)))
        .ptr;
}

static const struct json *first_claim(const struct json *claims, const char *const *names)
{
    while (names[1] && !json_get(claims, *names)) {
        names++;
    }
    return json_get(claims, *names);
}

static bool names_resource(const struct issuer *issuer, const struct wire_verify *asked,
                           struct str audience)
{
    for (size_t i = 0; i < BUF_COUNT(&issuer->audience, struct str); i++) {
        struct str name = BUF_ITEMS(&issuer->audience, struct str)[i];
        struct str resource = str_cut(&name, ' ');
        if (str_eq(name, audience)) {
            return wire_is_audience(asked->surface, asked->resource, resource);
        }
    }
    /* Clients send the resource at the root of a host with a slash. */
    bool is_root = str_ends(audience, "/") &&
                   str_eq(wire_without_slash(audience), asked->resource) &&
                   !str_find(str_skip(asked->resource, strlen("https://")), STR("/"));
    return is_root || wire_is_audience(asked->surface, asked->resource, audience);
}

static bool is_for_resource(const struct issuer *issuer, const struct wire_verify *asked,
                            const struct json *audience)
{
    if (!json_is(audience, JSON_ARRAY)) {
        return names_resource(issuer, asked, json_text(audience));
    }
    JSON_EACH (one, audience) {
        if (names_resource(issuer, asked, json_text(one))) {
            return true;
        }
    }
    return false;
}

/* Keycloak says what a token is in `typ`, Hydra and Cognito in `token_use`. */
static bool is_bearer_token(const struct json *claims)
{
    static const char *const marks[] = {"typ", "token_type", "token_use"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const struct json *mark = json_get(claims, marks[i]);
        struct str type = json_text(mark);
        if (mark && !str_is_nocase(type, "bearer") && !str_is(type, "access_token") &&
            !str_is(type, "access")) {
            return false;
        }
    }
    return !json_get(claims, "cnf") && !json_get(claims, "at_hash");
}

static uint32_t read_scopes(const struct json *claim)
{
    uint32_t scopes = scopes_parse(json_text(claim), NULL);
    JSON_EACH (name, claim) {
        scopes |= scope_named(json_text(name));
    }
    /* Staying connected is between the app and the issuer. */
    return scopes_implied(scopes) & ~(uint32_t)SCOPE_OFFLINE_ACCESS;
}

/* 0 if it is absent, and -1 if it is no time. */
static int64_t read_time(struct arena *arena, const struct json *claim)
{
    int64_t seconds = 0;
    return !claim || (jwt_read_time(arena, claim, &seconds) && seconds) ? seconds : -1;
}

static bool is_client_id(struct arena *arena, struct str client)
{
    return client.len && client.len <= MAX_CLIENT_BYTES &&
           str_eq(text_printable(arena, client), client);
}

/* What a JWT and an introspection have in common. */
static struct vouch read_claims(struct arena *arena, const struct issuer *issuer,
                                const struct wire_verify *asked, const struct json *claims)
{
    const struct json *scope = first_claim(claims, (const char *[]){"scope", "scp", NULL});
    struct vouch vouch = {
        .claims = claims,
        .client = json_text(
            first_claim(claims, (const char *[]){"client_id", "azp", "appid", "cid", NULL})),
        .scopes = read_scopes(scope),
        .issued_s = read_time(arena, json_get(claims, "iat")),
        .expires_s = read_time(arena, json_get(claims, "exp")),
    };
    if (!is_for_resource(issuer, asked, json_get(claims, "aud"))) {
        return refuse(VOUCH_BAD, quote(arena, "its audience is", json_get(claims, "aud")));
    }
    /* time() lags by up to a kernel tick, in which an expired token would pass. */
    int64_t now_s = clock_us(CLOCK_REALTIME) / 1000000;
    if (vouch.expires_s && vouch.expires_s <= now_s) {
        return refuse(VOUCH_BAD, "it has expired");
    }
    if (vouch.issued_s < 0 || vouch.issued_s > now_s + JWT_LEEWAY_S) {
        return refuse(VOUCH_BAD, "its iat is no time in the past");
    }
    if (!is_bearer_token(claims)) {
        return refuse(VOUCH_BAD, "it is another kind of token, or is bound to a key");
    }
    /* An ID token has none, and so has one of Entra's that no person stands behind. */
    if (!scope && issuer->plain_jwt) {
        return refuse(VOUCH_BAD, "it has no scope or scp, so it is no person's access token");
    }
    return is_client_id(arena, vouch.client)
               ? vouch
               : refuse(VOUCH_BAD, "it names no client in client_id, azp, appid or cid");
}

static const char *check_header(struct arena *arena, const struct issuer *issuer,
                                const struct json *header)
{
    const struct json *typ = json_get(header, "typ");
    struct str type = json_text(typ);
    if (!str_has_word(issuer->algorithms, json_text(json_get(header, "alg")))) {
        return quote(arena, "`algorithms` does not list its alg,", json_get(header, "alg"));
    }
    if (str_is_nocase(type, "at+jwt") || str_is_nocase(type, "application/at+jwt") ||
        (issuer->plain_jwt && (!typ || str_is_nocase(type, "JWT")))) {
        return NULL;
    }
    return quote(arena, "without plain_jwt its typ must be at+jwt, and it is", typ);
}

/* The signature comes last: it costs the most, and may cause a fetch. */
struct vouch vouch_by_signature(struct arena *arena, const struct issuer *issuer,
                                const struct wire_verify *asked)
{
    static const enum vouch_outcome outcomes[] = {
        [SIGNATURE_GOOD] = VOUCH_GOOD,
        [SIGNATURE_BAD] = VOUCH_BAD,
        [SIGNATURE_UNKNOWN_KEY] = VOUCH_BAD_FOR_NOW,
        [SIGNATURE_UNAVAILABLE] = VOUCH_UNANSWERED,
    };
    struct jwt jwt;
    int64_t expires_s = 0;
    const char *problem = jwt_parse(arena, asked->token, &jwt);
    problem = problem ? problem : check_header(arena, issuer, jwt.header);
    problem = problem ? problem : jwt_check_times(arena, &jwt, time(NULL), &expires_s);
    if (problem) {
        return refuse(VOUCH_BAD, problem);
    }
    if (!str_eq(json_text(json_get(jwt.claims, "iss")), issuer->url)) {
        return refuse(VOUCH_BAD, quote(arena, "its iss is", json_get(jwt.claims, "iss")));
    }
    struct vouch vouch = read_claims(arena, issuer, asked, jwt.claims);
    if (vouch.outcome == VOUCH_GOOD) {
        vouch.outcome = outcomes[authority_verify(arena, &issuer->authority, &jwt, &vouch.problem)];
    }
    return vouch;
}

static const char *introspect(struct arena *arena, const struct issuer *issuer, struct str token,
                              struct fetch_response *response, struct json **answer)
{
    const struct json *metadata = NULL;
    const char *problem = authority_metadata(arena, &issuer->authority, &metadata);
    struct str url = json_text(json_get(metadata, "introspection_endpoint"));
    if (!url.len) {
        return problem ? problem : "its metadata has no introspection_endpoint";
    }
    struct buf form = {.arena = arena};
    buf_puts(&form, "token_type_hint=access_token&token=");
    form_encode(&form, token);
    const char *headers[] = {
        authority_basic_header(arena, issuer->client_id, issuer->client_secret),
        "Accept: application/json", "Content-Type: application/x-www-form-urlencoded", NULL};
    struct fetch_request request = {.url = url,
                                    .method = "POST",
                                    .headers = headers,
                                    .body = buf_str(&form),
                                    .max_bytes = MAX_ANSWER_BYTES};
    return authority_fetch(arena, &issuer->authority, request, response, answer);
}

struct vouch vouch_by_introspection(struct arena *arena, const struct issuer *issuer,
                                    const struct wire_verify *asked)
{
    struct fetch_response response = {0};
    struct json *answer = NULL;
    const char *problem = introspect(arena, issuer, asked->token, &response, &answer);
    const struct json *active = response.status == 200 ? json_get(answer, "active") : NULL;
    if (problem) {
        return refuse(VOUCH_ISSUER_DOWN, problem);
    }
    if (json_is(active, JSON_FALSE) ||
        str_is(json_text(json_get(answer, "error")), "unsupported_token_type")) {
        return refuse(VOUCH_BAD, "the issuer says that it is not active");
    }
    if (!json_is(active, JSON_TRUE)) {
        bool is_down = response.status == 429 || response.status >= 500;
        return refuse(is_down ? VOUCH_ISSUER_DOWN : VOUCH_UNANSWERED,
                      arena_printf(arena, "introspection answers %d, with no verdict%s",
                                   response.status,
                                   is_down ? "" : ": check client_id and client_secret")
                          .ptr);
    }
    const struct json *named = json_get(answer, "iss");
    if (named && !str_eq(json_text(named), issuer->url)) {
        return refuse(VOUCH_BAD, quote(arena, "its iss is", named));
    }
    return read_claims(arena, issuer, asked, answer);
}
