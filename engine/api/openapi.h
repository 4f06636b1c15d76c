/* An OpenAPI 3.1 description of the tools that an endpoint offers, from their declarations. */
#pragma once

#include "base/arena.h"
#include "link/wire.h"

struct str openapi_document(struct arena *arena, const struct wire_endpoint *endpoint);
