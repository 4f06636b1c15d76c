#include "accounts/settings.h"

#include "cli/commands.h"
#include "cli/output.h"

#include <stdio.h>
#include <stdlib.h>

static int run_list(struct cli *cli)
{
    struct json *settings = settings_list(cli->db);
    if (!command_check(cli, NULL)) {
        return EXIT_FAILURE;
    }
    JSON_EACH (setting, settings) {
        command_report(cli, setting, "%.*s = %.*s", FIELD(setting, "name"),
                       FIELD(setting, "value"));
        if (!cli->wants_json) {
            printf("    %.*s\n", FIELD(setting, "help"));
        }
    }
    return EXIT_SUCCESS;
}

const struct command settings_list_command = {
    .name = "settings list",
    .summary = "Show the settings for apps, connections and the ledger.",
    .run = run_list,
};

static int run_set(struct cli *cli)
{
    command_begin(cli);
    const char *problem = settings_set(cli->db, cli->operands[0], cli->operands[1]);
    struct json *settings = settings_list(cli->db);
    if (!command_commit_revocation(cli, problem)) {
        return EXIT_FAILURE;
    }
    JSON_EACH (setting, settings) {
        if (str_is_nocase(json_text(json_get(setting, "name")), cli->operands[0].ptr)) {
            command_report(cli, setting, "%.*s = %.*s", FIELD(setting, "name"),
                           FIELD(setting, "value"));
        }
    }
    return EXIT_SUCCESS;
}

const struct command settings_set_command = {
    .name = "settings set",
    .operands = {"NAME", "VALUE"},
    .summary = "Change a setting, on every node.",
    .details = "`settings list` names them. A list is replaced whole: put quotes round it.\n",
    .run = run_set,
};
