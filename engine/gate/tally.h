/* Counts of calls, by tool and outcome. No label comes from a caller. For the loop. */
#pragma once

#include "base/metrics.h"

#define TALLY_OUTCOMES 32

struct tool;

struct tally {
    int64_t calls[TALLY_OUTCOMES];
    struct histogram durations;
};

/* `tool` is NULL if there is none of the name that was called. `outcome` is static text. */
void tally_add(const struct tool *tool, const char *outcome, int64_t duration_us);
void tally_write_metrics(struct buf *out);
