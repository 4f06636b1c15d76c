/* Getting a new password from whoever runs the command. */
#pragma once

#include "cli/command.h"

struct new_password {
    struct str text;
    bool is_generated;
};

/*
 * Asks twice on a terminal. Otherwise it reads standard input under --password-stdin, or makes one
 * up. Returns NULL, or what went wrong.
 */
const char *prompt_new_password(struct cli *cli, struct new_password *password);
