#include "link/link.h"

#include <stdlib.h>

/* Past either, the engine is overloaded and says so at once. */
#define MAX_OPEN_REQUESTS 16384
#define MAX_WORKING_BYTES ((size_t)256 << 20)

static size_t open_requests;

/* Where the resource or the workspace depends on the request, it gets an endpoint of its own. */
static const struct link_endpoint *endpoint_for(struct arena *arena,
                                                const struct link_endpoint *shared,
                                                const struct wire_request *http)
{
    const struct wire_endpoint *settings = &shared->settings;
    if (!settings->is_pinned && !settings->pattern.len) {
        return shared;
    }
    struct link_endpoint *own = arena_alloc(arena, sizeof *own);
    *own = *shared;
    if (settings->is_pinned) {
        own->settings.workspace = http->workspace;
    }
    if (settings->pattern.len) {
        own->settings.url =
            arena_printf(arena, "%.*s%.*s", STR_FMT(settings->url), STR_FMT(http->path));
    }
    return own;
}

void request_begin(struct link *link, const struct link_endpoint *endpoint, struct str frame)
{
    struct arena *arena = arena_new();
    struct wire_frame decoded;
    size_t size;
    wire_decode(arena_copy(arena, frame).ptr, frame.len, &decoded, &size);

    struct link_request *request = arena_alloc(arena, sizeof *request);
    *request = (struct link_request){.arena = arena,
                                     .endpoint = endpoint_for(arena, endpoint, &decoded.request),
                                     .http = decoded.request,
                                     .trace.request = decoded.request.id,
                                     .link = link,
                                     .id = decoded.id};
    bool repeated = false;
    struct str parent = request_header(request, "traceparent", &repeated);
    trace_adopt(&request->trace, repeated ? STR_NONE : parent);
    LIST_INSERT_HEAD(&link->requests[request->id % LINK_BUCKETS], request, bucket);
    link->references++;
    open_requests++;
    if (open_requests > MAX_OPEN_REQUESTS || arena_total_bytes() > MAX_WORKING_BYTES ||
        !link_takes_requests()) {
        response_unavailable(request);
        link_respond(request);
    } else {
        link_handlers.on_request(request);
    }
}

void request_end(struct link_request *request)
{
    struct link *link = request->link;
    LIST_REMOVE(request, bucket);
    open_requests--;
    arena_free(request->arena);
    link_release(link);
}

void request_cancel(struct link *link, uint64_t id)
{
    struct link_request *request;
    LIST_FOREACH (request, &link->requests[id % LINK_BUCKETS], bucket) {
        if (request->id == id) {
            request->cancelled = true;
            paced_check(request);
        }
    }
}

void request_cancel_all(struct link *link)
{
    for (size_t i = 0; i < LINK_BUCKETS; i++) {
        struct link_request *request;
        LIST_FOREACH (request, &link->requests[i], bucket) {
            request->cancelled = true;
            paced_check(request);
        }
    }
}

size_t link_open_requests(void)
{
    return open_requests + held_count();
}

struct str request_header(const struct link_request *request, const char *name, bool *repeated)
{
    struct str wanted = str_from(name);
    struct str value = STR_NONE;
    for (size_t i = 0; i < request->http.headers.count; i++) {
        const struct wire_header *header = &request->http.headers.items[i];
        if (!str_eq(header->name, wanted)) {
            continue;
        }
        if (!value.ptr) {
            value = header->value;
        } else if (repeated) {
            *repeated = true;
        }
    }
    return value;
}

bool request_has_type(const struct link_request *request, const char *media_type)
{
    bool repeated = false;
    struct str value = request_header(request, "content-type", &repeated);
    return !repeated && str_is_nocase(str_trim(str_cut(&value, ';')), media_type);
}

void response_header(struct link_request *request, const char *name, struct str value)
{
    struct wire_headers *headers = &request->response.headers;
    if (headers->count == WIRE_MAX_HEADERS) {
        abort();
    }
    headers->items[headers->count++] = (struct wire_header){str_from(name), value};
}

void response_set(struct link_request *request, unsigned status, const char *content_type,
                  struct str body)
{
    request->response.status = status;
    request->response.body = body;
    if (content_type) {
        response_header(request, "Content-Type", str_from(content_type));
    }
}

void response_unavailable(struct link_request *request)
{
    request->response.headers.count = 0;
    response_set(request, 503, "application/json",
                 STR("{\"error\":\"temporarily_unavailable\",\"error_description\":"
                     "\"The service is busy or down. Keep your token and try again.\"}"));
    response_header(request, "Retry-After", STR("1"));
}

void link_charge(struct link_request *request, uint32_t calls)
{
    link_send(request->link, &(struct wire_frame){WIRE_CHARGE, request->id, .charge = {calls}});
}

void link_respond(struct link_request *request)
{
    request->pace.untaken = request->response.body.len > 0;
    parts_leave_out(request);
    link_send(request->link,
              &(struct wire_frame){WIRE_RESPONSE, request->id, .response = request->response});
    if (!request->response.more) {
        request_end(request);
    }
}

void link_stream(struct link_request *request, struct str bytes, bool more)
{
    request->pace.untaken += bytes.len > 0;
    link_send(request->link, &(struct wire_frame){WIRE_DATA, request->id, .data = {more, bytes}});
    if (!more) {
        request_end(request);
    }
}
