#pragma once

#include "base/arena.h"

/* As addresses are stored and compared: trimmed, case-folded, NFC. Absent if it is no address. */
struct str email_normalise(struct arena *arena, struct str text);
