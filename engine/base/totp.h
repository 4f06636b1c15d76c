/* Time-based one-time passwords (RFC 6238) as every authenticator makes them: SHA-1, 6 digits. */
#pragma once

#include "base/arena.h"

#define TOTP_KEY_BYTES 20
#define TOTP_DIGITS 6
#define TOTP_STEP_S 30

struct str totp_code(struct arena *arena, struct str key, int64_t step);
/* The latest step, of the one at `unix_s` and its two neighbours, that has this code; or 0. */
int64_t totp_match(struct arena *arena, struct str key, struct str code, int64_t unix_s);
/* RFC 4648, for a multiple of 5 bytes. */
struct str base32_encode(struct arena *arena, struct str data);
