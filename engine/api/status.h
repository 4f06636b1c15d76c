/* The HTTP status of each refusal. */
#pragma once

#include <stddef.h>

struct refusal_status {
    unsigned status;
    const char *errors; /* space-separated */
};

/* The last entry has no errors, and is for all others. */
extern const struct refusal_status refusal_statuses[];

unsigned status_of_refusal(const char *error);
