/* The messages of subscriptions/listen. */
#include "mcp/changes.h"
#include "mcp/feeds.h"
#include "mcp/relay.h"
#include "mcp/roster.h"
#include "mcp/subscription.h"

#define MAX_ID_BYTES 256
#define META_ID "\"_meta\":{\"io.modelcontextprotocol/subscriptionId\":%.*s"

struct opening {
    struct outlook outlook;
    struct exchange *exchange;
    struct wishes wishes;
};

void subscription_write_notice(struct buf *out, struct str id, const char *method,
                               struct str members)
{
    buf_printf(out, EVENT_BEGIN "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/%s\",\"params\":{",
               method);
    if (id.ptr) {
        buf_printf(out, META_ID "}%s", STR_FMT(id), members.len ? "," : "");
    }
    buf_add(out, members);
    buf_puts(out, "}}" EVENT_END);
}

void subscription_write_end(struct buf *out, struct str id)
{
    if (!id.ptr) {
        return;
    }
    buf_printf(out,
               EVENT_BEGIN "{\"jsonrpc\":\"2.0\",\"id\":%.*s,\"result\":{\"resultType\":"
                           "\"complete\"," META_ID "," MCP_META_SERVER_INFO "}}}" EVENT_END,
               STR_FMT(id), STR_FMT(id));
}

static struct json *agreed_filter(const struct opening *opening)
{
    const struct outlook *outlook = &opening->outlook;
    struct arena *arena = outlook->arena;
    struct json *filter = json_new(arena, JSON_OBJECT);
    struct json *uris = json_new(arena, JSON_ARRAY);
    for (size_t i = 0; i < outlook->sight_count && outlook->sights[i].uri.ptr; i++) {
        json_push(uris, json_string(arena, outlook->sights[i].uri));
    }
    JSON_EACH (uri, outlook->uris) {
        if (feeds_take_uri(&outlook->caller, uri->text)) {
            json_push(uris, json_string(arena, uri->text));
        }
    }
    if (opening->wishes.prompts) {
        json_put_bool(arena, filter, "promptsListChanged", true);
    }
    if (opening->wishes.tools) {
        json_put_bool(arena, filter, "toolsListChanged", true);
    }
    if (opening->wishes.resources) {
        json_put_bool(arena, filter, "resourcesListChanged", true);
    }
    if (uris->count) {
        json_put(filter, "resourceSubscriptions", uris);
    }
    return filter;
}

/* A stream that would carry nothing ends at once. */
static void acknowledge(struct opening *opening)
{
    struct exchange *exchange = opening->exchange;
    struct link_request *request = exchange->request;
    const struct outlook *outlook = &opening->outlook;
    opening->wishes.prompts &= (route_offers(&outlook->caller) & OFFERS_PROMPTS) != 0;
    opening->wishes.resources &=
        outlook->sees_lists || (route_offers(&outlook->caller) & OFFERS_RESOURCES);
    struct json *filter = agreed_filter(opening);
    struct buf members = {.arena = request->arena};
    buf_puts(&members, "\"notifications\":");
    json_write(&members, filter);
    struct buf *out = &exchange->body;
    subscription_write_notice(out, exchange->message.id, "subscriptions/acknowledged",
                              buf_str(&members));
    bool must_wait = feeds_take_uris(outlook);
    stream_open(request, must_wait ? STR_NONE : buf_str(out));
    if (filter->count) {
        subscription_open(exchange, outlook, opening->wishes, must_wait ? buf_str(out) : STR_NONE);
        return;
    }
    out->len = 0;
    subscription_write_end(out, exchange->message.id);
    link_stream(request, buf_str(out), false);
}

static void on_outlook(struct outlook *outlook)
{
    struct opening *opening = CONTAINER_OF(outlook, struct opening, outlook);
    const char *limit = roster_limit(outlook);
    if (outlook->verdict != WIRE_TOKEN_GOOD) {
        /* If the token has just been revoked, nginx will say so when the client tries again. */
        method_fail(opening->exchange, 503, RPC_INTERNAL_ERROR, "Try again.");
    } else if (limit) {
        method_fail(opening->exchange, 429, RPC_INVALID_REQUEST, limit);
    } else if (outlook->session_id.ptr) {
        stream_open(opening->exchange->request, STR(KEEP_ALIVE));
        subscription_open(opening->exchange, outlook, (struct wishes){true, true, true}, STR_NONE);
    } else {
        acknowledge(opening);
    }
}

static const char *filter_problem(const struct json *filter, const struct json *uris)
{
    if (!json_is(filter, JSON_OBJECT)) {
        return "params.notifications must be an object.";
    }
    uint32_t strings = 0;
    JSON_EACH (uri, uris) {
        strings += uri->type == JSON_STRING;
    }
    if (uris->type != JSON_ARRAY || strings != uris->count) {
        return "resourceSubscriptions must be an array of strings.";
    }
    return strings > MAX_STREAM_URIS
               ? "resourceSubscriptions is over the limit of 100 URIs a stream."
               : NULL;
}

static struct opening *opening_new(struct exchange *exchange, const struct json *uris,
                                   bool wants_lists)
{
    struct arena *arena = exchange->request->arena;
    struct opening *opening = ARENA_NEW(arena, struct opening);
    opening->exchange = exchange;
    opening->outlook = (struct outlook){.arena = arena,
                                        .endpoint = exchange->caller.endpoint,
                                        .token = exchange->request->http.token,
                                        .outside_token = exchange->request->http.outside_token,
                                        .uris = uris,
                                        .session_id = session_of(exchange),
                                        .wants_lists = wants_lists,
                                        .done = on_outlook};
    return opening;
}

void subscriptions_open_session(struct exchange *exchange)
{
    struct link_request *request = exchange->request;
    if (gate_admit(&exchange->caller) != GATE_ALLOWED) {
        answer_send(exchange); /* a challenge */
    } else if (!session_of(exchange).ptr || !route_from(exchange->caller.reach) ||
               !(exchange->takes_stream || exchange->takes_anything)) {
        response_set(request, 405, "application/json",
                     STR("{\"error\":\"method_not_allowed\","
                         "\"error_description\":\"See the Allow header.\"}"));
        response_header(request, "Allow", STR("POST"));
        link_respond(request);
    } else {
        changes_prepare();
        outlook_find(&opening_new(exchange, NULL, true)->outlook);
    }
}

void subscriptions_listen(struct exchange *exchange)
{
    struct arena *arena = exchange->request->arena;
    const struct json *filter = json_get(exchange->message.params, "notifications");
    const struct json *uris = json_get(filter, "resourceSubscriptions");
    uris = uris && uris->type != JSON_NULL ? uris : json_new(arena, JSON_ARRAY);
    const char *problem = exchange->message.id.len > MAX_ID_BYTES
                              ? "A subscription's id is over the limit of 256 bytes."
                              : filter_problem(filter, uris);
    if (problem || gate_admit(&exchange->caller) != GATE_ALLOWED) {
        /* The second becomes a challenge. */
        method_fail(exchange, 200, RPC_INVALID_PARAMS, problem ? problem : "");
        return;
    }
    if (!exchange->takes_stream && !exchange->takes_anything) {
        method_fail(exchange, 406, RPC_INVALID_REQUEST,
                    "The Accept header must allow text/event-stream.");
        return;
    }
    struct opening *opening =
        opening_new(exchange, uris, json_is(json_get(filter, "resourcesListChanged"), JSON_TRUE));
    if (!exchange_can_listen(exchange)) {
        acknowledge(opening);
        return;
    }
    opening->wishes = (struct wishes){json_is(json_get(filter, "toolsListChanged"), JSON_TRUE),
                                      json_is(json_get(filter, "promptsListChanged"), JSON_TRUE),
                                      opening->outlook.wants_lists};
    if (uris->count || opening->outlook.wants_lists) {
        changes_prepare();
    }
    outlook_find(&opening->outlook);
}
