#pragma once

#include "base/arena.h"

/* For the name of a person or an app: trims and composes it, or says what is wrong. */
const char *name_clean(struct arena *arena, struct str *name);
