/*
 * Makes a peer ready. It finds the upstream's era and, in the older one, the grant's session:
 * the one that Postgres has, or else a new one.
 */
#include "accounts/vault.h"
#include "base/clock.h"
#include "base/embed.h"
#include "base/text.h"
#include "upstream/peer.h"

/* An older child may leave an unknown method unanswered. */
#define PROBE_MS 10000
#define MAX_SESSION_BYTES 1024

EMBED(session_store_sql, "engine/upstream/session_store.sql");

struct handshake {
    struct arena *arena;
    struct peer *peer; /* NULL if it was aborted while Postgres was being asked */
    struct request request;
    struct channel_call notification;
    bool is_notifying;
    bool is_asking_postgres;
    bool has_logging;
    struct str sealed;
};

#define handshake_of(pointer, member) CONTAINER_OF(pointer, struct handshake, member)

void handshake_abort(struct peer *peer)
{
    struct handshake *handshake = peer->handshake;
    if (!handshake) {
        return;
    }
    peer->handshake = NULL;
    handshake->peer = NULL;
    request_withdraw(&handshake->request);
    if (handshake->is_notifying) {
        channel_cancel(&handshake->notification);
    }
    if (!handshake->is_asking_postgres) {
        arena_free(handshake->arena);
    }
}

static void fail(struct peer *peer, enum channel_outcome outcome, const char *problem)
{
    struct arena *arena = arena_new();
    problem = arena_copy(arena, str_from(problem)).ptr;
    handshake_abort(peer);
    peer_reset(peer);
    for (size_t count = peer->waiting_count; count > 0 && peer->waiting_count; count--) {
        struct request *request = TAILQ_FIRST(&peer->waiting);
        request->outcome = outcome == CHANNEL_BUSY ? CHANNEL_BUSY : CHANNEL_FAILED;
        request_fail(request, problem);
    }
    arena_free(arena);
}

static void succeed(struct peer *peer)
{
    handshake_abort(peer);
    peer->is_ready = true;
    peer->upstream->era = peer->era;
    peer->stream_at_ms = 0;
    peer_listen(peer, clock_monotonic_ms());
    struct request *request;
    while ((request = TAILQ_FIRST(&peer->waiting))) {
        request_transmit(request);
    }
}

static void ask(struct handshake *handshake, const char *method, const struct json *params,
                void (*done)(struct request *request, const struct json *answer))
{
    handshake->request = (struct request){.arena = handshake->arena,
                                          .peer = handshake->peer,
                                          .method = method,
                                          .params = params,
                                          .is_repeatable = true,
                                          .done = done};
    request_transmit(&handshake->request);
}

static void learn_offers(struct peer *peer, const struct json *result)
{
    const struct json *has = json_get(result, "capabilities");
    bool subscribes = json_is(json_get(json_get(has, "resources"), "subscribe"), JSON_TRUE);
    if (peer_is_house(peer)) {
        peer->upstream->offers = (json_get(has, "tools") ? OFFERS_TOOLS : 0) |
                                 (json_get(has, "resources") ? OFFERS_RESOURCES : 0) |
                                 (subscribes ? OFFERS_SUBSCRIPTIONS : 0) |
                                 (json_get(has, "prompts") ? OFFERS_PROMPTS : 0) |
                                 (json_get(has, "completions") ? OFFERS_COMPLETIONS : 0) |
                                 (json_get(has, "logging") ? OFFERS_LOGGING : 0);
    }
}

/* A session that was made at one address is never shown to another. */
static struct str seal_context(const struct handshake *handshake)
{
    const struct upstream *upstream = handshake->peer->upstream;
    const struct channel_options *channel = &upstream->options->channel;
    struct str grant = uuid_to_text(handshake->arena, handshake->peer->who.authority.grant);
    return arena_printf(handshake->arena, "upstream session %.*s %.*s %.*s %.*s", STR_FMT(grant),
                        STR_FMT(upstream->name), STR_FMT(channel->url), STR_FMT(channel->socket));
}

static bool adopt(struct handshake *handshake, struct str sealed)
{
    struct peer *peer = handshake->peer;
    struct str session = vault_open(handshake->arena, seal_context(handshake), sealed);
    buf_set(&peer->sealed, sealed);
    if (session.ptr) {
        buf_set(&peer->version, str_cut(&session, ' '));
        buf_set(&peer->session, session);
        peer->strays =
            (struct mailbox){.name = mail_name(peer->who.authority.grant, "stray", sealed),
                             .on_letter = peer_hear_stray};
        mail_open(&peer->strays);
    }
    return session.ptr;
}

/* $1 and $2 name the row, and $3 is a session that is known to be lost. */
static bool ask_postgres(struct handshake *handshake, const char *sql, size_t count,
                         db_reply_fn *done)
{
    struct peer *peer = handshake->peer;
    struct db_value values[] = {db_uuid(peer->who.authority.grant), db_text(peer->upstream->name),
                                db_bytes(buf_str(&peer->sealed)),
                                db_int(peer->upstream->options->channel.idle_timeout),
                                db_bytes(handshake->sealed)};
    handshake->is_asking_postgres =
        !peer_is_house(peer) && !peer_is_stdio(peer) &&
        db_pipeline_send(mail_connection(), sql, values, count, done, handshake);
    return handshake->is_asking_postgres;
}

static bool is_still_wanted(struct handshake *handshake)
{
    handshake->is_asking_postgres = false;
    if (handshake->peer) {
        return true;
    }
    arena_free(handshake->arena);
    return false;
}

/* If another node was quicker, its session is the grant's. */
static void on_stored(void *context, enum db_failure failure, struct db_rows rows)
{
    struct handshake *handshake = context;
    if (!is_still_wanted(handshake)) {
        return;
    }
    struct str sealed = db_get_text(rows, 0, 0);
    if (!failure && !str_eq(sealed, handshake->sealed)) {
        note_farewell(handshake->peer, NULL);
    }
    if (failure || adopt(handshake, sealed)) {
        succeed(handshake->peer);
    } else {
        fail(handshake->peer, CHANNEL_FAILED, "another node sealed the session under a new key");
    }
}

static void store(struct request *request, const struct json *answer)
{
    (void)answer;
    struct handshake *handshake = handshake_of(request, request);
    struct peer *peer = handshake->peer;
    struct str session =
        arena_printf(handshake->arena, "%.*s %.*s", STR_FMT(buf_str(&peer->version)),
                     STR_FMT(buf_str(&peer->session)));
    if (!peer->version.len) {
        fail(peer, CHANNEL_FAILED, "it went away during the handshake");
        return;
    }
    handshake->sealed = vault_seal(handshake->arena, seal_context(handshake), session);
    if (!peer->session.len || !ask_postgres(handshake, session_store_sql, 5, on_stored)) {
        succeed(peer);
    }
}

/* Each client has a level of its own, so the filtering is ours. */
static void on_notified(struct channel_call *call, enum channel_outcome outcome)
{
    struct handshake *handshake = handshake_of(call, notification);
    handshake->is_notifying = false;
    if (outcome != CHANNEL_OK) {
        fail(handshake->peer, outcome, call->problem);
    } else if (handshake->has_logging) {
        struct json *params = json_new(handshake->arena, JSON_OBJECT);
        json_put_text(handshake->arena, params, "level", STR("debug"));
        ask(handshake, "logging/setLevel", params, store);
    } else {
        store(&handshake->request, NULL);
    }
}

static bool is_token(struct str text)
{
    return text_is_visible_ascii(text) && text.len <= MAX_SESSION_BYTES;
}

static void on_initialized(struct request *request, const struct json *answer)
{
    struct handshake *handshake = handshake_of(request, request);
    struct peer *peer = handshake->peer;
    const struct json *result = json_get(answer, "result");
    struct str version = json_text(json_get(result, "protocolVersion"));
    struct str session = fetch_header(handshake->arena, &request->call.response, "mcp-session-id");
    if (!version.len || !is_token(version) || !is_token(session)) {
        peer->upstream->era = request->outcome == CHANNEL_BUSY ? ERA_LEGACY : ERA_UNKNOWN;
        fail(peer, request->outcome,
             answer ? "it took neither server/discover nor initialize" : request->problem);
        return;
    }
    buf_set(&peer->version, version);
    buf_set(&peer->session, session);
    learn_offers(peer, result);
    handshake->has_logging = json_get(json_get(result, "capabilities"), "logging");
    handshake->is_notifying = true;
    handshake->notification = (struct channel_call){
        .arena = handshake->arena,
        .peer = &peer->channel,
        .body = STR("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}"),
        .headers = envelope_headers(handshake->arena, peer, NULL, STR_NONE),
        .is_repeatable = true,
        .done = on_notified};
    channel_send(&handshake->notification);
}

/*
 * A child that grants share could not say whose question it was asking. Roots are never offered:
 * servers take them in place of the folders that the operator has named.
 */
static void initialize(struct handshake *handshake)
{
    struct peer *peer = handshake->peer;
    bool may_ask = !peer->upstream->options->stateless || !peer_is_stdio(peer);
    struct str params = arena_printf(
        handshake->arena,
        "{\"protocolVersion\":\"" LEGACY_VERSION "\",\"capabilities\":{%s},\"clientInfo\":{"
        "\"name\":\"ngx_mcp\",\"version\":\"" NGX_MCP_VERSION "\"}}",
        may_ask ? "\"sampling\":{},\"elicitation\":{\"form\":{},\"url\":{}}" : "");
    ask(handshake, "initialize", json_parse_stored(handshake->arena, params), on_initialized);
}

static void on_loaded(void *context, enum db_failure failure, struct db_rows rows)
{
    struct handshake *handshake = context;
    if (!is_still_wanted(handshake)) {
        return;
    }
    if (!failure && rows.count && adopt(handshake, db_get_text(rows, 0, 0))) {
        succeed(handshake->peer);
    } else {
        initialize(handshake);
    }
}

static void begin_legacy(struct handshake *handshake)
{
    handshake->peer->era = ERA_LEGACY;
    if (!ask_postgres(handshake,
                      "UPDATE upstream_sessions SET expires_at = now() + $4 * interval '1 second' "
                      "WHERE (grant_id, upstream) = ($1, $2) AND sealed <> $3 "
                      "AND expires_at > now() RETURNING sealed",
                      4, on_loaded)) {
        initialize(handshake);
    }
}

static void on_probed(struct request *request, const struct json *answer)
{
    struct handshake *handshake = handshake_of(request, request);
    struct peer *peer = handshake->peer;
    const struct json *result = json_get(answer, "result");
    bool is_silent_child = request->outcome == CHANNEL_TIMED_OUT && peer_is_stdio(peer);
    if (json_lists(json_get(result, "supportedVersions"), STR(MODERN_VERSION))) {
        learn_offers(peer, result);
        succeed(peer);
    } else if (answer || request->call.response.status || is_silent_child) {
        begin_legacy(handshake);
    } else {
        /* Some older children die of the probe, so the next attempt leaves it out. */
        peer->upstream->era = peer_is_stdio(peer) ? ERA_LEGACY : ERA_UNKNOWN;
        fail(peer, request->outcome, request->problem);
    }
}

void handshake_begin(struct peer *peer)
{
    enum era known = peer->upstream->era;
    peer->era = ERA_MODERN;
    if (known == ERA_MODERN && !peer_is_house(peer)) {
        succeed(peer);
        return;
    }
    struct arena *arena = arena_new();
    struct handshake *handshake = peer->handshake = ARENA_NEW(arena, struct handshake);
    handshake->arena = arena;
    handshake->peer = peer;
    if (known == ERA_LEGACY) {
        begin_legacy(handshake);
        return;
    }
    ask(handshake, "server/discover", NULL, on_probed);
    if (peer_is_stdio(peer)) {
        handshake->request.call.deadline_ms = clock_monotonic_ms() + PROBE_MS;
    }
}
