#include "api/api.h"

#include "api/openapi.h"
#include "api/status.h"
#include "base/text.h"
#include "gate/challenge.h"
#include "gate/invoke.h"
#include "gate/reach.h"

struct api_call {
    struct link_request *request;
    struct invocation invocation;
};

struct api_listing {
    struct link_request *request;
    struct caller caller;
    struct reach_query reach;
};

static void send_json(struct link_request *request, unsigned status, struct str body)
{
    response_set(request, status, "application/json", body);
    response_header(request, "Cache-Control", STR("no-store"));
    response_header(request, "X-Content-Type-Options", STR("nosniff"));
    link_respond(request);
}

static void refuse(struct link_request *request, const char *error, const char *message)
{
    struct call call = {.arena = request->arena};
    send_json(request, status_of_refusal(error),
              json_to_text(call.arena, call_refuse(&call, error, "%s", message)));
}

static struct str result_of(const struct call *call)
{
    if (call->json) {
        return json_to_text(call->arena, call->json);
    }
    struct buf out = {.arena = call->arena};
    buf_puts(&out, "{\"text\":");
    call_write_text(call, &out);
    buf_putc(&out, '}');
    return buf_str(&out);
}

static void on_invoked(struct invocation *invocation)
{
    struct link_request *request = CONTAINER_OF(invocation, struct api_call, invocation)->request;
    const struct call *call = &invocation->call;
    if (invocation->is_unavailable) {
        response_unavailable(request);
        link_respond(request);
        return;
    }
    unsigned status = challenge_add(request, invocation->verdict, call->tool);
    if (!status) {
        status = call->refusal ? status_of_refusal(call->refusal) : 200;
    }
    if (status == 503 || status == 429) {
        int64_t seconds = json_int_or(json_get(call->json, "retry_after_seconds"), 5);
        response_header(request, "Retry-After",
                        arena_printf(call->arena, "%lld", (long long)seconds));
    }
    send_json(request, status, result_of(call));
}

/* As an argument, the header reaches the tool and the ledger like any other. */
static bool take_precondition(struct link_request *request, struct str name, struct json *arguments)
{
    bool is_repeated = false;
    struct str tags = request_header(request, "if-match", &is_repeated);
    const struct tool *tool =
        tags.ptr ? registry_find_at(caller_of_request(request).endpoint, name) : NULL;
    if (!tool || !json_get(json_get(tool->usual.schema, "properties"), "if_match")) {
        return true;
    }
    if (is_repeated || !text_is_storable(tags) || json_get(arguments, "if_match")) {
        return false;
    }
    if (json_is(arguments, JSON_OBJECT)) {
        json_put_text(request->arena, arguments, "if_match", tags);
    }
    return true;
}

static void call_tool(struct link_request *request, struct str name)
{
    struct json *arguments = NULL;
    const char *reason;
    request->response.tool = str_head(name, WIRE_LOGGED_NAME);
    if (request->http.body.len && !request_has_type(request, "application/json")) {
        refuse(request, "unsupported_media_type", "The Content-Type must be application/json.");
        return;
    }
    if (request->http.body.len &&
        !(arguments = json_parse(request->arena, request->http.body, &reason))) {
        refuse(request, "invalid_json",
               arena_printf(request->arena, "The body is not valid JSON: %s.", reason).ptr);
        return;
    }
    if (!take_precondition(request, name, arguments)) {
        refuse(request, "invalid_arguments",
               "Send one If-Match header, and no `if_match` beside it.");
        return;
    }
    struct api_call *call = ARENA_NEW(request->arena, struct api_call);
    call->request = request;
    call->invocation = (struct invocation){.arena = request->arena,
                                           .caller = caller_of_request(request),
                                           .trace = request->trace,
                                           .tool_name = name,
                                           .is_callers_choice = true,
                                           .only_writes_text = true,
                                           .arguments = arguments,
                                           .cancelled = &request->cancelled,
                                           .done = on_invoked};
    invoke(&call->invocation);
}

static void on_reached(struct reach_query *query, enum db_failure failure)
{
    struct link_request *request = CONTAINER_OF(query, struct api_listing, reach)->request;
    if (failure) {
        response_unavailable(request);
        link_respond(request);
        return;
    }
    struct buf out = {.arena = request->arena};
    buf_putc(&out, '{');
    gate_write_tools(&out, query->caller);
    buf_putc(&out, '}');
    send_json(request, 200, buf_str(&out));
}

static void list_tools(struct link_request *request)
{
    struct caller caller = caller_of_request(request);
    enum gate_verdict admission = gate_admit(&caller);
    if (admission != GATE_ALLOWED) {
        challenge_send(request, admission, NULL);
        return;
    }
    struct api_listing *listing = ARENA_NEW(request->arena, struct api_listing);
    *listing = (struct api_listing){
        request, caller, {.arena = request->arena, .caller = &listing->caller, .done = on_reached}};
    reach_find(&listing->reach);
}

static bool has_method(struct link_request *request, const char *method)
{
    struct str sent = request->http.method;
    if (str_is(str_is(sent, "HEAD") ? STR("GET") : sent, method)) {
        return true;
    }
    response_header(request, "Allow", str_from(method));
    refuse(request, "method_not_allowed", "See the Allow header.");
    return false;
}

void api_serve(struct link_request *request)
{
    struct str path = request->http.path;
    if (str_starts(path, "tools/") && text_is_storable(path)) {
        if (has_method(request, "POST")) {
            call_tool(request, str_skip(path, strlen("tools/")));
        }
    } else if (str_is(path, "tools")) {
        if (has_method(request, "GET")) {
            list_tools(request);
        }
    } else if (str_is(path, WIRE_OPENAPI_PATH)) {
        if (has_method(request, "GET")) {
            send_json(request, 200, openapi_document(request->arena, &request->endpoint->settings));
        }
    } else {
        refuse(request, "not_found",
               "Call a tool with POST to tools/NAME. " WIRE_OPENAPI_PATH " describes them.");
    }
}
