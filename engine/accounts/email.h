#pragma once

#include "base/arena.h"

/* The form in which addresses are stored and compared: trimmed, case-folded, NFC. Absent if the
 * text is not an address. */
struct str email_normalise(struct arena *arena, struct str text);
