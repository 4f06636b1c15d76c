/* The listening socket. */
#include "base/log.h"
#include "link/link.h"

#include <errno.h>
#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define RETRY_MS 1000

struct link_handlers link_handlers;

static uv_poll_t listener;
static uv_timer_t retry;
static int listener_fd = -1;

static void on_connection(uv_poll_t *poll, int status, int events);

static void on_retry(uv_timer_t *timer)
{
    (void)timer;
    uv_poll_start(&listener, UV_READABLE, on_connection);
}

static void on_connection(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    int fd;
    while ((fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0) {
        link_open(poll->loop, fd);
    }
    /* The connection stays queued, so the loop would otherwise spin until a descriptor is free. */
    if (errno == EMFILE || errno == ENFILE) {
        log_error("cannot accept an nginx worker: %s", strerror(errno));
        uv_poll_stop(poll);
        uv_timer_start(&retry, on_retry, RETRY_MS, 0);
    }
}

/* A socket that nothing answers was left by an engine that has stopped. */
static void remove_if_stale(const struct sockaddr_un *address)
{
    struct stat file;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (lstat(address->sun_path, &file) == 0 && S_ISSOCK(file.st_mode) &&
        connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
        errno == ECONNREFUSED) {
        unlink(address->sun_path);
    }
    close(probe);
}

/* Whoever can open the socket can claim any authority, so it is never open to others. */
static const char *bind_socket(int fd, const struct config *config)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(config->socket) >= sizeof address.sun_path) {
        return "the path is too long for a Unix socket";
    }
    memcpy(address.sun_path, config->socket, strlen(config->socket));
    const struct group *group = config->socket_group ? getgrnam(config->socket_group) : NULL;
    if (config->socket_group && !group) {
        return "[engine] socket_group names no group";
    }
    remove_if_stale(&address);
    mode_t old_mask = umask(0117);
    int bound = bind(fd, (const struct sockaddr *)&address, sizeof address);
    umask(old_mask);
    if (bound != 0) {
        return errno == EADDRINUSE ? "another engine, or another file, is there" : strerror(errno);
    }
    if (group && lchown(config->socket, (uid_t)-1, group->gr_gid) != 0) {
        return "the engine's user must be a member of [engine] socket_group";
    }
    return listen(fd, SOMAXCONN) == 0 ? NULL : strerror(errno);
}

bool link_listen(struct uv_loop_s *loop, const struct config *config, struct link_handlers handlers)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const char *problem = bind_socket(fd, config);
    if (problem) {
        log_error("cannot listen on %s: %s", config->socket, problem);
        close(fd);
        return false;
    }
    link_handlers = handlers;
    listener_fd = fd;
    uv_timer_init(loop, &retry);
    uv_poll_init(loop, &listener, fd);
    uv_poll_start(&listener, UV_READABLE, on_connection);
    return true;
}

void link_stop_listening(void)
{
    uv_close((uv_handle_t *)&retry, NULL);
    uv_close((uv_handle_t *)&listener, NULL);
    close(listener_fd);
    listener_fd = -1;
    paced_check_all();
    struct link *link;
    LIST_FOREACH (link, &open_links, siblings) {
        held_drain(link);
    }
}

bool link_is_listening(void)
{
    return listener_fd >= 0;
}
