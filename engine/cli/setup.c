/* The commands that run an installation and keep it current. */
#include "accounts/vault.h"
#include "cli/commands.h"
#include "cli/serve.h"
#include "db/migrate.h"

#include <stdlib.h>
#include <unistd.h>

static int run_serve(struct cli *cli)
{
    if (getuid() == 0 || geteuid() == 0) {
        return command_fail(cli, "the engine does not run as root: start ngx-mcp.socket, or run "
                                 "it as the user who owns the key file");
    }
    bool has_keys = command_check(cli, vault_load(cli->arena, cli->config.key_file));
    return has_keys ? serve(&cli->config) : EXIT_FAILURE;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the engine until SIGTERM or SIGINT.",
    .needs = NEEDS_CONFIG,
    .run = run_serve,
};

static int run_migrate(struct cli *cli)
{
    int applied = 0;
    if (!command_migrate(cli, &applied)) {
        return EXIT_FAILURE;
    }
    struct json *record = json_new(cli->arena, JSON_OBJECT);
    json_put_int(cli->arena, record, "applied", applied);
    return command_report(cli, record, "The schema is up to date; migrations applied now: %d.",
                          applied);
}

const struct command migrate_command = {
    .name = "migrate",
    .summary = "Bring the database's schema up to date, all or nothing.",
    .needs = NEEDS_DATABASE,
    .run = run_migrate,
};
