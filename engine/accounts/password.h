/* Passwords, kept as Argon2id hashes. Both calls are slow by design: never on the loop. */
#pragma once

#include "base/arena.h"

/* NULL, or why the password is not acceptable. */
const char *password_problem(struct str password);
struct str password_hash(struct arena *arena, struct str password);
/* An absent hash takes as long as a wrong password, so time does not reveal who has an account. */
bool password_verify(struct arena *arena, struct str hash, struct str password);
