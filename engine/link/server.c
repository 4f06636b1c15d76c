/* Accepts the workers, and takes leave of them. */
#include "base/clock.h"
#include "base/log.h"
#include "link/link.h"
#include "link/socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define RETRY_MS 1000
#define DEFERENCE_MS 10
/* A stalled worker must not keep the others waiting for the next engine. */
#define HAND_OVER_MS 2000

struct link_handlers link_handlers;

static uv_poll_t listener;
static uv_timer_t retry;
static int listener_fd = -1;
static bool is_inherited;
static bool is_shared;
static int64_t hand_over_until_ms;

static void on_connection(uv_poll_t *poll, int status, int events);

static void on_retry(uv_timer_t *timer)
{
    int fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        link_open(timer->loop, fd);
    } else if (errno == EMFILE || errno == ENFILE) {
        /* The connection stays queued, so the loop would otherwise spin until one is free. */
        log_error("cannot accept an nginx worker: %s", strerror(errno));
        uv_timer_start(&retry, on_retry, RETRY_MS, 0);
        return;
    }
    uv_poll_start(&listener, UV_READABLE, on_connection);
}

/* Of the processes on one socket, the one with the fewest workers gets there first. */
static void on_connection(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    uint64_t wait_ms = 0;
    struct link *link;
    LIST_FOREACH (link, &open_links, siblings) {
        wait_ms += is_shared && !link->is_draining ? DEFERENCE_MS : 0;
    }
    uv_poll_stop(poll);
    uv_timer_start(&retry, on_retry, wait_ms, 0);
}

bool link_bind(const struct config *config)
{
    is_inherited = socket_is_inherited();
    is_shared = config->processes > 1;
    const char *problem =
        is_inherited ? socket_adopt(&listener_fd) : socket_make(config, &listener_fd);
    if (problem) {
        log_error("cannot listen on %s: %s", is_inherited ? "the inherited socket" : config->socket,
                  problem);
        link_leave_socket();
    }
    return !problem;
}

void link_leave_socket(void)
{
    close(listener_fd);
    listener_fd = -1;
}

void link_listen(struct uv_loop_s *loop, struct link_handlers handlers)
{
    link_handlers = handlers;
    uv_timer_init(loop, &retry);
    uv_poll_init(loop, &listener, listener_fd);
    uv_poll_start(&listener, UV_READABLE, on_connection);
}

void link_give_notice(struct link *link)
{
    if (is_inherited && !link_is_listening() && link->greeted) {
        link_send(link, &(struct wire_frame){.type = WIRE_HAND_OVER});
    }
}

void link_stop_listening(void)
{
    hand_over_until_ms = clock_monotonic_ms() + HAND_OVER_MS;
    uv_close((uv_handle_t *)&retry, NULL);
    uv_close((uv_handle_t *)&listener, NULL);
    link_leave_socket();
    paced_check_all();
    struct link *link;
    LIST_FOREACH (link, &open_links, siblings) {
        link_give_notice(link);
        held_drain(link);
    }
}

bool link_is_listening(void)
{
    return listener_fd >= 0;
}

bool link_takes_requests(void)
{
    return link_is_listening() || is_inherited;
}

bool link_is_handing_over(void)
{
    struct link *link;
    LIST_FOREACH (link, &open_links, siblings) {
        bool may_call = !link->has_handed_over && clock_monotonic_ms() < hand_over_until_ms;
        if (is_inherited && (may_call || link->references > 1)) {
            return true;
        }
    }
    return false;
}
