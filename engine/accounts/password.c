#include "accounts/password.h"

#include "accounts/unicode.h"
#include "base/log.h"
#include "base/text.h"

#include <sodium.h>
#include <stdlib.h>

#define PASSWORD_MIN_CHARS 8
#define PASSWORD_MAX_BYTES 1024

/* OWASP's recommendation for Argon2id. */
#define ARGON2_PASSES 2
#define ARGON2_MEMORY ((size_t)19 << 20)

static void wipe(void *data)
{
    const struct str *secret = data;
    sodium_memzero((void *)secret->ptr, secret->len);
}

/* NFKC, so that a password works whichever keyboard types it. Absent if it can be nobody's. */
static struct str normalise(struct arena *arena, struct str password)
{
    if (password.len > PASSWORD_MAX_BYTES) {
        return STR_NONE;
    }
    struct str *normal = ARENA_NEW(arena, struct str);
    *normal = unicode_normalise(arena, password, UTF8PROC_COMPAT);
    if (normal->ptr) {
        arena_on_free(arena, wipe, normal);
    }
    return *normal;
}

const char *password_problem(struct str password)
{
    if (password.len > PASSWORD_MAX_BYTES) {
        return "a password can have at most 1024 bytes";
    }
    if (!text_is_storable(password)) {
        return "a password must be UTF-8 text";
    }
    for (size_t i = 0; i < password.len; i++) {
        if ((unsigned char)password.ptr[i] < ' ' || password.ptr[i] == 0x7f) {
            return "a password must be one line, with no control characters";
        }
    }
    struct arena *arena = arena_new();
    size_t length = text_length(normalise(arena, password));
    arena_free(arena);
    return length < PASSWORD_MIN_CHARS ? "a password needs at least 8 characters" : NULL;
}

struct str password_hash(struct arena *arena, struct str password)
{
    struct str normal = normalise(arena, password);
    char *hash = arena_alloc(arena, crypto_pwhash_STRBYTES);
    if (sodium_init() < 0 ||
        crypto_pwhash_str_alg(hash, normal.ptr ? normal.ptr : "", normal.len, ARGON2_PASSES,
                              ARGON2_MEMORY, crypto_pwhash_ALG_ARGON2ID13) != 0) {
        log_error("out of memory while hashing a password");
        abort();
    }
    return str_from(hash);
}

bool password_verify(struct arena *arena, struct str hash, struct str password)
{
    struct str normal = normalise(arena, password);
    if (!hash.len || !normal.ptr) {
        password_hash(arena, password);
        return false;
    }
    return sodium_init() >= 0 &&
           crypto_pwhash_str_verify(arena_copy(arena, hash).ptr, normal.ptr, normal.len) == 0;
}
