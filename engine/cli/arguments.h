/* Reads the command line. Messages never quote an option's value or a stray word: either may be a
 * secret. */
#pragma once

#include "cli/command.h"

/*
 * Fills in the invocation's command, operands and options. `commands` ends in NULL. If the words
 * name no command, *group has those that were understood. Returns EXIT_SUCCESS or EXIT_USAGE.
 */
int arguments_parse(struct cli *cli, const struct command *const *commands, int argc, char **argv,
                    const char **group);
/* Whether all that the command requires was given. Returns EXIT_SUCCESS or EXIT_USAGE. */
int arguments_check(struct cli *cli);
