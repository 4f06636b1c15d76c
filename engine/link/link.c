/* Reads a worker's frames, and writes ours once a turn. */
#include "link/link.h"

#include "base/log.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_SIZE ((size_t)128 << 10)
/* A buffer that one large frame stretched past this is given back. */
#define KEPT_BUFFER ((size_t)1 << 20)
#define MAX_UNSENT (2 * WIRE_MAX_FRAME)
/* A body of this size is always taken, and it is ample for the rest of a frame. */
#define SMALL_BODY ((size_t)1 << 20)
#define LAST_WRITE_MS 1000

struct link_list open_links;

void link_release(struct link *link)
{
    if (--link->references == 0) {
        buf_free(&link->input);
        buf_free(&link->output);
        parts_free(link);
        arena_free(link->arena);
    }
}

static void after_close(uv_handle_t *poll)
{
    link_release(CONTAINER_OF(poll, struct link, poll));
}

/* A NULL reason means that the worker closed its end. */
static void link_close(struct link *link, const char *reason)
{
    if (link->fd < 0) {
        return;
    }
    if (reason) {
        log_warn("dropping the link to an nginx worker: %s", reason);
        workers_outwait(link);
    }
    LIST_REMOVE(link, siblings);
    uv_close((uv_handle_t *)&link->poll, after_close);
    close(link->fd);
    link->fd = -1;
    request_cancel_all(link);
    held_drain(link);
    workers_settle_receipts(link);
}

static void discard_front(struct buf *buf, size_t len)
{
    buf->len -= len;
    if (buf->len == 0 && buf->capacity > KEPT_BUFFER) {
        buf_free(buf);
    } else if (len) {
        memmove(buf->ptr, buf->ptr + len, buf->len);
    }
}

static void on_poll(uv_poll_t *poll, int status, int events);

static void write_output(struct link *link)
{
    if (link->fd < 0) {
        return;
    }
    struct str unsent = str_skip(buf_str(&link->output), link->output_sent);
    ssize_t sent = unsent.len ? send(link->fd, unsent.ptr, unsent.len, MSG_NOSIGNAL) : 0;
    if (sent < 0 && errno != EAGAIN) {
        link_close(link, errno == EPIPE || errno == ECONNRESET ? NULL : strerror(errno));
        return;
    }
    link->output_sent += sent > 0 ? (size_t)sent : 0;
    if (link->output_sent > link->output.len / 2) {
        discard_front(&link->output, link->output_sent);
        link->output_sent = 0;
    }
    int events = UV_READABLE | (link->output.len ? UV_WRITABLE : 0);
    if (link->output.len - link->output_sent > MAX_UNSENT) {
        link_close(link, "it does not read");
    } else if (events != link->polled_events) {
        uv_poll_start(&link->poll, link->polled_events = events, on_poll);
    }
}

static void flush(struct turn_task *task)
{
    struct link *link = CONTAINER_OF(task, struct link, flush);
    write_output(link);
    link_release(link);
}

void link_send(struct link *link, const struct wire_frame *frame)
{
    if (link->fd < 0) {
        return;
    }
    size_t size = wire_size(frame);
    wire_encode(frame, buf_reserve(&link->output, size));
    link->output.len += size;
    link->references += !link->flush.is_posted;
    turn_post(&link->flush);
}

bool link_has_room(const struct link_request *request, size_t body_len)
{
    size_t unsent = request->link->output.len - request->link->output_sent;
    return body_len <= SMALL_BODY || unsent + body_len + SMALL_BODY <= WIRE_MAX_FRAME;
}

void link_answer_lookup(struct link *link, uint64_t id, const struct wire_principal *principal)
{
    link_send(link, &(struct wire_frame){WIRE_PRINCIPAL, id, .principal = *principal});
    link_release(link);
}

static struct link_endpoint *endpoint_by_id(const struct link *link, uint64_t id)
{
    struct link_endpoint **endpoints = (struct link_endpoint **)link->endpoints.ptr;
    return id < BUF_COUNT(&link->endpoints, void *) ? endpoints[id] : NULL;
}

/* A copy of the frame lets the decoded strings outlive the input buffer. */
static const char *add_endpoint(struct link *link, struct str bytes)
{
    struct wire_frame frame;
    size_t size;
    wire_decode(arena_copy(link->arena, bytes).ptr, bytes.len, &frame, &size);
    if (link->has_acknowledged || frame.id != BUF_COUNT(&link->endpoints, void *)) {
        return "an endpoint is out of order";
    }
    struct link_endpoint *endpoint = ARENA_NEW(link->arena, struct link_endpoint);
    BUF_PUSH(&link->endpoints, endpoint);
    endpoint->settings = frame.endpoint;
    endpoint->first = endpoint_by_id(link, 0);
    if (frame.id > 0) {
        endpoint_by_id(link, frame.id - 1)->next = endpoint;
    }
    return NULL;
}

static const char *greet(struct link *link, const struct wire_frame *frame)
{
    if (frame->type != WIRE_HELLO) {
        return "it did not begin with a greeting";
    }
    link_send(link, &(struct wire_frame){WIRE_HELLO, .hello.version = WIRE_VERSION});
    write_output(link);
    link->greeted = frame->hello.version == WIRE_VERSION;
    link_give_notice(link);
    return link->greeted ? NULL
                         : "the module is of another version; upgrade both and restart nginx";
}

static void send_metrics(struct link *link, uint64_t id)
{
    struct buf text = {.arena = arena_new()};
    link_handlers.write_metrics(&text);
    link_send(link, &(struct wire_frame){WIRE_DATA, id, .data.body = buf_str(&text)});
    arena_free(text.arena);
}

/* Returns why the link must be dropped, or NULL. */
static const char *dispatch(struct link *link, const struct wire_frame *frame, struct str bytes)
{
    if (!link->greeted) {
        return greet(link, frame);
    }
    switch (frame->type) {
    case WIRE_ENDPOINT:
        return add_endpoint(link, bytes);
    case WIRE_ACK:
        workers_take_ack(link, &frame->ack);
        if (link->leases_read == 0) {
            link_handlers.on_endpoints(endpoint_by_id(link, 0));
        }
        link_handlers.on_ack();
        return NULL;
    case WIRE_LOOKUP:
        link->references++;
        link_handlers.on_lookup(link, frame->id, &frame->lookup);
        return NULL;
    case WIRE_VERIFY:
        link->references++;
        link_handlers.on_verify(link, frame->id, &frame->verify);
        return NULL;
    case WIRE_ACCESS:
        link->references++;
        link_handlers.on_access(link, frame->id, &frame->access);
        return NULL;
    case WIRE_READER:
        link->references++;
        link_handlers.on_reader(link, frame->id, &frame->reader);
        return NULL;
    case WIRE_VIEWS:
        link_handlers.on_views(&frame->views);
        return NULL;
    case WIRE_REQUEST:
        if (!endpoint_by_id(link, frame->request.endpoint) || !link->has_acknowledged) {
            return "a request names no endpoint";
        }
        request_begin(link, endpoint_by_id(link, frame->request.endpoint), bytes);
        return NULL;
    case WIRE_TAKEN:
        paced_take(link, frame->id);
        return NULL;
    case WIRE_CANCEL:
        request_cancel(link, frame->id);
        held_cancel(link, frame->id);
        return NULL;
    case WIRE_DRAIN:
        held_drain(link);
        return NULL;
    case WIRE_HAND_OVER:
        link->has_handed_over = true;
        return NULL;
    case WIRE_METRICS:
        send_metrics(link, frame->id);
        return NULL;
    default:
        return "it sent a frame that only the engine sends";
    }
}

static void take_frames(struct link *link)
{
    struct str rest = buf_str(&link->input);
    while (link->fd >= 0) {
        struct wire_frame frame;
        size_t size;
        enum wire_status status = wire_decode(rest.ptr, rest.len, &frame, &size);
        if (status == WIRE_INCOMPLETE) {
            break;
        }
        const char *problem =
            status == WIRE_OK ? dispatch(link, &frame, str_head(rest, size)) : "a malformed frame";
        if (problem) {
            link_close(link, problem);
        }
        rest = str_skip(rest, size);
    }
    discard_front(&link->input, link->input.len - rest.len);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct link *link = CONTAINER_OF(poll, struct link, poll);
    if (status < 0) {
        link_close(link, NULL);
        return;
    }
    if (events & UV_READABLE) {
        char *room = buf_reserve(&link->input, READ_SIZE);
        ssize_t got = read(link->fd, room, link->input.capacity - link->input.len);
        if (got > 0) {
            link->input.len += (size_t)got;
            take_frames(link);
        } else if (got == 0 || errno != EAGAIN) {
            link_close(link, got == 0 || errno == ECONNRESET ? NULL : strerror(errno));
        }
    }
    if (events & UV_WRITABLE) {
        write_output(link);
    }
}

void link_open(uv_loop_t *loop, int fd)
{
    struct arena *arena = arena_new();
    struct link *link = ARENA_NEW(arena, struct link);
    link->arena = link->endpoints.arena = arena;
    link->references = 1;
    link->fd = fd;
    link->flush.run = flush;
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){KEPT_BUFFER}, sizeof(int));
    LIST_INSERT_HEAD(&open_links, link, siblings);
    uv_poll_init(loop, &link->poll, fd);
    uv_poll_start(&link->poll, link->polled_events = UV_READABLE, on_poll);
}

void link_close_all(void)
{
    while (!LIST_EMPTY(&open_links)) {
        struct link *link = LIST_FIRST(&open_links);
        struct pollfd socket = {.fd = link->fd, .events = POLLOUT};
        while (link->fd >= 0 && link->output.len && poll(&socket, 1, LAST_WRITE_MS) > 0) {
            write_output(link);
        }
        link_close(link, NULL);
    }
}
