#pragma once

#include "base/json.h"

/* {size, path}: the side of an SVG viewBox, and the path of the dark modules. NULL if too long. */
struct json *qr_encode(struct arena *arena, struct str text);
