/* The --since and --limit of a command that prints a log. */
#pragma once

#include "cli/command.h"

#define SINCE_OPTION                                                                               \
    {                                                                                              \
        .name = "since", .value = "TIME",                                                          \
        .help = "15m, 7d, 2026-01-31 or an RFC 3339 time; UTC unless it says"                      \
    }

/* Leaves alone what was not given. Returns an exit status. */
int window_read(struct cli *cli, int64_t *since_us, int64_t *last);
