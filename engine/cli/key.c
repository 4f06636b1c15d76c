#include "accounts/second_factor.h"
#include "accounts/vault.h"
#include "cli/commands.h"

#include <stdlib.h>

static int run_reseal(struct cli *cli)
{
    if (!command_check(cli, vault_load(cli->arena, cli->config.key_file))) {
        return EXIT_FAILURE;
    }
    int resealed = 0;
    if (!command_check(cli, second_factor_reseal_all(cli->db, &resealed))) {
        return EXIT_FAILURE;
    }
    struct json *record = json_new(cli->arena, JSON_OBJECT);
    json_put_int(cli->arena, record, "resealed", resealed);
    return command_report(cli, record, "Second factors now under the first key: %d.", resealed);
}

const struct command key_reseal_command = {
    .name = "key reseal",
    .summary = "Encrypt the stored secrets again, under the key file's first key.",
    .details = "Run it once every engine has that key first, and before removing an older key.\n",
    .run = run_reseal,
};
