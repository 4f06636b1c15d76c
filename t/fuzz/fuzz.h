/* What the fuzz targets share. Each one defines fuzz(). */
#pragma once

#include "base/json.h"
#include "link/request.h"

#include <assert.h>

/* Takes any bytes, and aborts if an invariant fails. The arena is freed afterwards. */
void fuzz(struct arena *arena, struct str input);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

/* With nothing after it, so that AddressSanitizer sees a read of one byte too many. */
struct str exact_copy(struct arena *arena, struct str s);
/* Takes lines of "name: value" up to an empty one. What follows is the body. */
struct link_request *request_from(struct arena *arena, struct str input);
/* Strings are compared by value, numbers as they are written, and members in order. */
bool same_json(const struct json *a, const struct json *b);
