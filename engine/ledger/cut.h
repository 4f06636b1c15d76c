#pragma once

#include "base/json.h"

/*
 * Writes the value as valid JSON of at most `chars` characters (256 or more). The longest values
 * are shortened first, and each marker says how much was dropped.
 */
void cut_json(struct buf *out, const struct json *value, size_t chars);
