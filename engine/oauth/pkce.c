#include "oauth/pkce.h"

#include "base/crypto.h"

#include <ctype.h>

#define CHALLENGE_LENGTH 43
#define MIN_VERIFIER_LENGTH 43
#define MAX_VERIFIER_LENGTH 128

static bool is_alphanumeric_or(struct str text, struct str marks)
{
    for (size_t i = 0; i < text.len; i++) {
        if (!isalnum((unsigned char)text.ptr[i]) && !memchr(marks.ptr, text.ptr[i], marks.len)) {
            return false;
        }
    }
    return true;
}

bool pkce_is_challenge(struct str text)
{
    return text.len == CHALLENGE_LENGTH && is_alphanumeric_or(text, STR("-_"));
}

bool pkce_verify(struct arena *arena, struct str verifier, struct str challenge)
{
    if (verifier.len < MIN_VERIFIER_LENGTH || verifier.len > MAX_VERIFIER_LENGTH ||
        !is_alphanumeric_or(verifier, STR("-._~"))) {
        return false;
    }
    struct digest digest = crypto_sha256(verifier);
    return crypto_equal(base64url_encode(arena, digest_str(&digest)), challenge);
}
