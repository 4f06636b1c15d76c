#pragma once

#include "base/json.h"

#define REDACTED "[redacted]"

struct redacted {
    const struct json *arguments;
    const struct json *result;
    bool hides_echoes; /* so the redacted result depends on the arguments */
};

/*
 * Hides, at any depth and in JSON inside strings, the values of keys that look secret or are among
 * `secret_fields`; and hides each hidden argument wherever else it appears. The inputs are
 * unchanged, and the outputs may share their values.
 */
struct redacted redact(struct arena *arena, struct str secret_fields, const struct json *arguments,
                       const struct json *result);
