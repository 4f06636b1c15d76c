#include "cli/system_user.h"

#include <errno.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool system_user_connect_as_postgres(struct cli *cli, struct db *db)
{
    const struct passwd *postgres = getpwnam("postgres");
    if (!postgres) {
        command_fail(cli, "this machine has no Postgres: install it, or give --database-url");
        return false;
    }
    bool ok = seteuid(postgres->pw_uid) == 0;
    if (ok) {
        db_use(db, cli->arena);
        ok = seteuid(0) == 0;
    }
    if (!ok) {
        command_fail(cli, "cannot act as postgres: %s", strerror(errno));
    }
    return ok;
}

/* One that exists is the operator's, and stays as it is. */
static bool make_folder_of(struct cli *cli, const char *file, mode_t mode, uid_t user, gid_t group)
{
    const char *path = dirname((char *)arena_copy(cli->arena, str_from(file)).ptr);
    bool ok = mkdir(path, 0700) == 0 ? chown(path, user, group) == 0 && chmod(path, mode) == 0
                                     : errno == EEXIST;
    if (!ok) {
        command_fail(cli, "cannot make %s: %s", path, strerror(errno));
    }
    return ok;
}

bool system_user_become(struct cli *cli)
{
    const struct passwd *user = getpwnam(SYSTEM_USER);
    if (!user) {
        command_fail(cli, "there is no user " SYSTEM_USER ": run systemd-sysusers, or "
                          "useradd --system --user-group " SYSTEM_USER);
        return false;
    }
    const char *group_name = cli->config.socket_group;
    const struct group *nginx = group_name ? getgrnam(group_name) : NULL;
    /* The socket takes its folder's group, so the engine need not be in nginx's. */
    if (!make_folder_of(cli, CONFIG_DEFAULT_PATH, 0750, user->pw_uid, user->pw_gid) ||
        !make_folder_of(cli, CONFIG_DEFAULT_SOCKET, S_ISGID | 0755, user->pw_uid,
                        nginx ? nginx->gr_gid : user->pw_gid)) {
        return false;
    }
    /* libpq looks in HOME for certificates, and fails on a folder that it cannot read. */
    bool ok = setenv("HOME", user->pw_dir, 1) == 0 && initgroups(SYSTEM_USER, user->pw_gid) == 0 &&
              setgid(user->pw_gid) == 0 && setuid(user->pw_uid) == 0;
    if (!ok) {
        command_fail(cli, "cannot become " SYSTEM_USER ": %s", strerror(errno));
    }
    return ok;
}
