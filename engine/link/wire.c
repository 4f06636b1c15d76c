/* Each frame is described once; the same walk measures, writes or reads it. */
#include "link/wire.h"

#include <ctype.h>

enum direction {
    MEASURE,
    WRITE,
    READ,
};

struct codec {
    enum direction direction;
    char *bytes;
    size_t offset;
    size_t limit;
    bool failed;
};

static bool has_room(struct codec *c, size_t len)
{
    c->failed |= len > c->limit - c->offset;
    return !c->failed;
}

static inline void walk_bytes(struct codec *c, void *field, size_t len)
{
    if (c->direction == WRITE) {
        memcpy(c->bytes + c->offset, field, len);
    } else if (c->direction == READ) {
        if (!has_room(c, len)) {
            memset(field, 0, len);
            return;
        }
        memcpy(field, c->bytes + c->offset, len);
    }
    c->offset += len;
}

/* Both ends are on one machine, so numbers travel in its byte order. */
#define walk(c, field) walk_bytes(c, &(field), sizeof(field))

static void walk_bool(struct codec *c, bool *field)
{
    uint8_t byte = c->direction != READ && *field;
    walk(c, byte);
    if (c->direction == READ) {
        *field = byte != 0;
    }
}

static void walk_str(struct codec *c, struct str *field)
{
    uint32_t len = c->direction == READ ? 0 : (uint32_t)field->len;
    walk(c, len);
    if (c->direction == READ) {
        len = has_room(c, len) ? len : 0;
        *field = (struct str){c->bytes + c->offset, len};
    } else if (c->direction == WRITE && field->ptr) {
        memcpy(c->bytes + c->offset, field->ptr, len);
    }
    c->offset += len;
}

static void walk_headers(struct codec *c, struct wire_headers *headers)
{
    walk(c, headers->count);
    c->failed |= headers->count > WIRE_MAX_HEADERS;
    for (size_t i = 0; i < headers->count && !c->failed; i++) {
        walk_str(c, &headers->items[i].name);
        walk_str(c, &headers->items[i].value);
    }
}

static void walk_authority(struct codec *c, struct wire_authority *authority)
{
    walk(c, authority->grant);
    walk(c, authority->user);
    walk(c, authority->app);
    walk(c, authority->scopes);
    walk(c, authority->best_role);
    walk_bool(c, &authority->audit_mode);
    walk_bool(c, &authority->reaches_share);
}

static void walk_endpoint(struct codec *c, struct wire_endpoint *endpoint)
{
    walk(c, endpoint->surface);
    walk_bool(c, &endpoint->audit_mode);
    walk_bool(c, &endpoint->step_up);
    walk_bool(c, &endpoint->is_pinned);
    walk_bool(c, &endpoint->is_anonymous);
    walk_str(c, &endpoint->pattern);
    walk_str(c, &endpoint->url);
    walk_str(c, &endpoint->issuer);
    walk_str(c, &endpoint->toolsets);
    walk_str(c, &endpoint->deny_tools);
    walk_str(c, &endpoint->default_resource);
    walk_str(c, &endpoint->workspace);
    walk_str(c, &endpoint->trusted_issuer);
    walk_str(c, &endpoint->scope_prefix);
}

static void walk_verify(struct codec *c, struct wire_verify *verify)
{
    walk(c, verify->surface);
    walk_str(c, &verify->resource);
    walk_str(c, &verify->issuer);
    walk_str(c, &verify->token);
}

static void walk_lease(struct codec *c, struct wire_lease *lease)
{
    walk(c, lease->epoch);
    walk(c, lease->since);
    walk(c, lease->counter);
    walk(c, lease->until_ms);
    walk_bool(c, &lease->refuses_documents);
    walk_str(c, &lease->subjects);
    c->failed |= lease->subjects.len % sizeof(struct uuid) != 0;
}

static void walk_principal(struct codec *c, struct wire_principal *principal)
{
    walk(c, principal->verdict);
    walk(c, principal->epoch);
    walk(c, principal->counter);
    walk(c, principal->ttl_ms);
    walk_authority(c, &principal->authority);
    walk(c, principal->workspace);
    walk_str(c, &principal->resource);
    walk_str(c, &principal->user);
    walk_str(c, &principal->client);
    walk_str(c, &principal->scope);
}

static void walk_request(struct codec *c, struct wire_request *request)
{
    walk(c, request->id);
    walk(c, request->endpoint);
    walk_authority(c, &request->authority);
    walk(c, request->token.digest);
    walk_str(c, &request->outside_token);
    walk_str(c, &request->audience);
    walk_str(c, &request->workspace);
    walk_str(c, &request->method);
    walk_str(c, &request->path);
    walk_str(c, &request->query);
    walk_str(c, &request->address);
    walk_headers(c, &request->headers);
    walk_str(c, &request->body);
}

static void walk_slot(struct codec *c, uint8_t *slot)
{
    walk(c, *slot);
    c->failed |= *slot >= WIRE_PARTS;
}

static void walk_response(struct codec *c, struct wire_response *response)
{
    walk(c, response->status);
    walk_bool(c, &response->more);
    walk_str(c, &response->rpc_method);
    walk_str(c, &response->tool);
    walk_headers(c, &response->headers);
    walk_bool(c, &response->has_part);
    if (response->has_part) {
        walk_slot(c, &response->slot);
        walk_str(c, &response->after_part);
        c->failed |= response->more;
    }
    walk_str(c, &response->body);
}

static void walk_views(struct codec *c, struct wire_views *views)
{
    walk_str(c, &views->workspace);
    walk_str(c, &views->packed);
    struct wire_view view;
    struct str path;
    for (struct str rest = views->packed; c->direction == READ && rest.len && !c->failed;) {
        c->failed = !wire_next_view(&rest, &view, &path);
    }
}

static void walk_frame(struct codec *c, struct wire_frame *frame)
{
    walk(c, frame->type);
    walk(c, frame->id);
    switch (frame->type) {
    case WIRE_HELLO:
        walk(c, frame->hello.version);
        break;
    case WIRE_ENDPOINT:
        walk_endpoint(c, &frame->endpoint);
        break;
    case WIRE_ACK:
        walk(c, frame->ack.epoch);
        walk(c, frame->ack.counter);
        walk(c, frame->ack.clock_ms);
        break;
    case WIRE_LEASE:
        walk_lease(c, &frame->lease);
        break;
    case WIRE_LOOKUP:
        walk(c, frame->lookup.digest);
        break;
    case WIRE_VERIFY:
        walk_verify(c, &frame->verify);
        break;
    case WIRE_PRINCIPAL:
        walk_principal(c, &frame->principal);
        break;
    case WIRE_REQUEST:
        walk_request(c, &frame->request);
        break;
    case WIRE_CANCEL:
    case WIRE_TAKEN:
    case WIRE_DRAIN:
    case WIRE_HAND_OVER:
    case WIRE_METRICS:
        break;
    case WIRE_RESPONSE:
        walk_response(c, &frame->response);
        break;
    case WIRE_DATA:
        walk_bool(c, &frame->data.more);
        walk_str(c, &frame->data.body);
        break;
    case WIRE_ACCESS:
        walk_authority(c, &frame->access.authority);
        walk_str(c, &frame->access.workspace);
        break;
    case WIRE_CHARGE:
        walk(c, frame->charge.calls);
        break;
    case WIRE_READER:
        walk_str(c, &frame->reader.workspace);
        walk_str(c, &frame->reader.pass);
        break;
    case WIRE_VIEWS:
        walk_views(c, &frame->views);
        break;
    case WIRE_PART:
        walk_slot(c, &frame->part.slot);
        walk_str(c, &frame->part.bytes);
        c->failed |= frame->part.bytes.len > WIRE_MAX_PART;
        break;
    default:
        c->failed = true;
    }
}

/* A frame begins with its whole length. Only READ changes the frame, so const can be cast away. */
size_t wire_size(const struct wire_frame *frame)
{
    struct codec c = {.direction = MEASURE, .offset = sizeof(uint32_t)};
    walk_frame(&c, (struct wire_frame *)frame);
    return c.offset;
}

void wire_encode(const struct wire_frame *frame, void *out)
{
    struct codec c = {.direction = WRITE, .bytes = out, .offset = sizeof(uint32_t)};
    walk_frame(&c, (struct wire_frame *)frame);
    uint32_t length = (uint32_t)c.offset;
    memcpy(out, &length, sizeof length);
}

enum wire_status wire_decode(const void *input, size_t len, struct wire_frame *frame, size_t *size)
{
    uint32_t length;
    *size = sizeof length;
    if (len < sizeof length) {
        return WIRE_INCOMPLETE;
    }
    memcpy(&length, input, sizeof length);
    if (length < sizeof length || length > WIRE_MAX_FRAME) {
        return WIRE_MALFORMED;
    }
    *size = length;
    if (len < length) {
        return WIRE_INCOMPLETE;
    }
    struct codec c = {
        .direction = READ, .bytes = (char *)input, .offset = sizeof length, .limit = length};
    walk_frame(&c, frame);
    return c.failed || c.offset != length ? WIRE_MALFORMED : WIRE_OK;
}

bool wire_is_plain_path(struct str path)
{
    for (size_t i = 0; i < path.len; i++) {
        unsigned char byte = (unsigned char)path.ptr[i];
        if (!isascii(byte) || !byte || !(isalnum(byte) || strchr("/-._~:@+,=", byte))) {
            return false;
        }
    }
    return str_starts(path, "/") && path.len <= WIRE_MAX_PLAIN_PATH;
}
