#include "base/totp.h"

#include "base/buf.h"
#include "base/crypto.h"

#include <endian.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>

struct str totp_code(struct arena *arena, struct str key, int64_t step)
{
    uint64_t counter = htobe64((uint64_t)step);
    uint8_t mac[SHA_DIGEST_LENGTH];
    if (!HMAC(EVP_sha1(), key.ptr, (int)key.len, (uint8_t *)&counter, sizeof counter, mac, NULL)) {
        abort();
    }
    uint32_t word;
    memcpy(&word, &mac[mac[sizeof mac - 1] & 0xf], sizeof word);
    return arena_printf(arena, "%0*u", TOTP_DIGITS, (be32toh(word) & INT32_MAX) % 1000000);
}

int64_t totp_match(struct arena *arena, struct str key, struct str code, int64_t unix_s)
{
    int64_t found = 0;
    for (int64_t step = unix_s / TOTP_STEP_S - 1; step <= unix_s / TOTP_STEP_S + 1; step++) {
        found = crypto_equal(code, totp_code(arena, key, step)) ? step : found;
    }
    return found;
}

struct str base32_encode(struct arena *arena, struct str data)
{
    struct buf text = {.arena = arena};
    unsigned held = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < data.len; i++) {
        held = held << 8 | (uint8_t)data.ptr[i];
        for (bits += 8; bits >= 5; bits -= 5) {
            buf_putc(&text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[held >> (bits - 5) & 31]);
        }
    }
    return buf_str(&text);
}
