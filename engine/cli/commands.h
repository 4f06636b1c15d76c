/* Every command. main.c lists them in the order of --help. */
#pragma once

#include "cli/command.h"

extern const struct command init_command, serve_command, migrate_command;
extern const struct command user_add_command, user_password_command, user_disable_command,
    user_enable_command, user_remove_command, user_list_command;
extern const struct command workspace_add_command, workspace_set_command, workspace_list_command;
extern const struct command member_add_command, member_remove_command, member_list_command;
extern const struct command token_create_command, token_revoke_command, token_list_command;
extern const struct command import_command, ledger_command;
