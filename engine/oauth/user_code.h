/* The code that a person carries from a device to a browser, such as WDJB-MJHT. */
#pragma once

#include "base/arena.h"

struct str user_code_make(struct arena *arena);
/* As we spell it, whatever case and punctuation were typed. Absent if it cannot be one. */
struct str user_code_read(struct arena *arena, struct str typed);
