/* Proof Key for Code Exchange (RFC 7636), with S256 alone. */
#pragma once

#include "base/arena.h"

bool pkce_is_challenge(struct str text);
bool pkce_verify(struct arena *arena, struct str verifier, struct str challenge);
