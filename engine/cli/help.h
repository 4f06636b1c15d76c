/* --help, from the commands' declarations. */
#pragma once

#include "cli/command.h"

#include <stdio.h>

/* The options that every command takes, ending in a nameless one. */
extern const struct command_option common_options[];

/* As in "--config FILE". */
const char *help_spelling(struct arena *arena, const struct command_option *option);
/* The command's name, operands and own options. */
struct str help_usage(struct arena *arena, const struct command *command);

void help_command(struct arena *arena, const struct command *command);
/* Lists the commands whose names begin with `group`; the array ends in NULL. */
void help_overview(FILE *stream, const struct command *const *commands, const char *group);
