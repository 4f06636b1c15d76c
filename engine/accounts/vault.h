/*
 * Secrets that we must read back, under the keys in the engine's key file. The file has a key on
 * each line: the first seals, and all of them open, so a key can be rotated one node at a time.
 */
#pragma once

#include "base/crypto.h"

#define VAULT_KEY_BYTES 32

/* Once, before any thread starts. Returns NULL, or a message that says what to do. */
const char *vault_load(struct arena *arena, const char *key_file);

/* AES-256-GCM. `context` says what the secret is and whose, so that it opens nowhere else. */
struct str vault_seal(struct arena *arena, struct str context, struct str secret);
/* Absent if it was changed, or sealed for another context or under a key that has gone. */
struct str vault_open(struct arena *arena, struct str context, struct str sealed);
/* HMAC-SHA-256 under the first key. No two purposes share a digest. */
struct digest vault_digest(const char *purpose, struct str data);
/* Whether that digest, under any of the keys, begins with `head`. */
bool vault_digest_matches(const char *purpose, struct str data, struct str head);
