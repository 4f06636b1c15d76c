/* The kinds of section that features add to the engine's file. */
#pragma once

#include "base/config.h"

extern const struct section_kind *const section_kinds[];

/* config_load() with these kinds, and the checks that take more than one section. */
const char *sections_load(struct arena *arena, const char *path, struct config *config);
