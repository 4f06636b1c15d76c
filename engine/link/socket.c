#include "link/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define FIRST_INHERITED_FD 3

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

const char *socket_make(const struct config *config, int *fd)
{
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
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
    int bound = bind(*fd, (const struct sockaddr *)&address, sizeof address);
    umask(old_mask);
    if (bound != 0 && errno == ENOENT) {
        return "its folder is missing: make it for the engine's user, or run the engine as "
               "ngx-mcp.socket";
    }
    if (bound != 0) {
        return errno == EADDRINUSE ? "another engine, or another file, is there" : strerror(errno);
    }
    if (group && lchown(config->socket, (uid_t)-1, group->gr_gid) != 0) {
        return "the engine's user must be a member of [engine] socket_group";
    }
    return listen(*fd, SOMAXCONN) == 0 ? NULL : strerror(errno);
}

bool socket_is_inherited(void)
{
    int64_t pid = 0;
    return str_to_int(str_from(getenv("LISTEN_PID")), &pid) && pid == getpid();
}

static int option_of(int fd, int name)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

const char *socket_adopt(int *fd)
{
    *fd = FIRST_INHERITED_FD;
    struct sockaddr_un address = {0};
    struct stat file;
    if (!str_is(str_from(getenv("LISTEN_FDS")), "1") || option_of(*fd, SO_TYPE) != SOCK_STREAM ||
        !option_of(*fd, SO_ACCEPTCONN) ||
        getsockname(*fd, (struct sockaddr *)&address, &(socklen_t){sizeof address - 1}) != 0 ||
        address.sun_family != AF_UNIX || !address.sun_path[0]) {
        return "the unit must have one ListenStream, which is a path, and Accept=no";
    }
    if (stat(address.sun_path, &file) != 0) {
        return strerror(errno);
    }
    if (file.st_mode & S_IWOTH) {
        return "every user can open it: set SocketMode=0660";
    }
    return fcntl(*fd, F_SETFD, FD_CLOEXEC) == 0 ? NULL : strerror(errno);
}
