/*
 * A refresh token is GRANT.SECRET.MARK. The mark is a keyed digest of the rest, so a token that was
 * used long ago is still known as ours, though Postgres keeps no row for it.
 */
#include "oauth/held.h"

#include "accounts/vault.h"

#include <sodium.h>

#define SECRET_BYTES 32
#define MARK_BYTES 16
#define MARK_PURPOSE "refresh token"

static struct str with_mark(struct arena *arena, struct str grant, struct str secret)
{
    struct str body = arena_printf(arena, "%.*s.%.*s", STR_FMT(grant), STR_FMT(secret));
    struct digest digest = vault_digest(MARK_PURPOSE, body);
    struct str mark = hex_encode(arena, str_head(digest_str(&digest), MARK_BYTES));
    return arena_printf(arena, "%.*s.%.*s", STR_FMT(body), STR_FMT(mark));
}

static bool has_our_mark(struct arena *arena, struct str token)
{
    struct str hex = token;
    str_cut(&hex, '.');
    str_cut(&hex, '.');
    char bytes[MARK_BYTES] = {0};
    struct str mark = {bytes, sizeof bytes};
    sodium_hex2bin((uint8_t *)bytes, sizeof bytes, hex.ptr, hex.len, NULL, NULL, NULL);
    return str_eq(hex, hex_encode(arena, mark)) &&
           vault_digest_matches(MARK_PURPOSE, str_head(token, token.len - hex.len - 1), mark);
}

/* Nil unless it looks like a refresh token. */
static struct uuid grant_named(struct str token)
{
    struct uuid grant;
    return uuid_from_text(str_cut(&token, '.'), &grant) ? grant : UUID_NIL;
}

static struct held_token find_access(struct db *db, struct str token)
{
    struct digest digest = crypto_sha256(token);
    struct db_rows row = db_query(db,
                                  "SELECT grant_id, floor(date_part('epoch', expires_at))::bigint "
                                  "FROM access_tokens WHERE digest = $1 AND expires_at > now()",
                                  db_bytes(digest_str(&digest)));
    if (!row.count) {
        return (struct held_token){HELD_UNKNOWN};
    }
    struct held_token held = {HELD_ACCESS, standing_of_grant(db, db_get_uuid(row, 0, 0)),
                              .expires_at = db_get_int(row, 0, 1)};
    if (held.grant.ends_at < held.expires_at) {
        held.expires_at = held.grant.ends_at;
    }
    return held;
}

static struct held_token find_refresh(struct db *db, struct uuid grant, struct str token)
{
    struct digest digest = crypto_sha256(token);
    struct db_rows row = db_query(
        db,
        "SELECT successor, grace_until > clock_timestamp() FROM refresh_tokens WHERE digest = $1",
        db_bytes(digest_str(&digest)));
    if (!row.count && !has_our_mark(db->arena, token)) {
        return (struct held_token){HELD_UNKNOWN};
    }
    struct held_token held = {HELD_SPENT, .grant = standing_of_grant(db, grant)};
    struct str sealed = db_get_text(row, 0, 0);
    held.expires_at = held.grant.ends_at;
    if (row.count && !sealed.ptr) {
        held.kind = HELD_REFRESH;
    } else if (db_get_bool(row, 0, 1)) {
        held.successor = vault_open(db->arena, token, sealed);
        held.kind = held.successor.ptr ? HELD_IN_GRACE : HELD_UNKNOWN;
    }
    return uuid_is_nil(held.grant.id) ? (struct held_token){HELD_UNKNOWN} : held;
}

struct held_token held_find(struct db *db, struct str token)
{
    struct uuid grant = grant_named(token);
    return uuid_is_nil(grant) ? find_access(db, token) : find_refresh(db, grant, token);
}

struct held_token held_lock(struct db *db, struct str token)
{
    db_query(db, "SELECT FROM grants WHERE id = $1 FOR NO KEY UPDATE", db_uuid(grant_named(token)));
    return held_find(db, token);
}

struct str held_issue_refresh(struct db *db, struct uuid grant)
{
    struct str token = with_mark(db->arena, uuid_to_text(db->arena, grant),
                                 crypto_secret(db->arena, SECRET_BYTES));
    struct digest digest = crypto_sha256(token);
    db_query(db, "INSERT INTO refresh_tokens (digest, grant_id) VALUES ($1, $2)",
             db_bytes(digest_str(&digest)), db_uuid(grant));
    return token;
}

struct str held_rotate(struct db *db, const struct grant_state *grant, struct str token)
{
    struct digest digest = crypto_sha256(token);
    struct str successor = held_issue_refresh(db, grant->id);
    db_query(db,
             "UPDATE refresh_tokens SET successor = $2, "
             "grace_until = clock_timestamp() + make_interval(secs => $3) WHERE digest = $1",
             db_bytes(digest_str(&digest)), db_bytes(vault_seal(db->arena, token, successor)),
             db_int(grant->refresh_grace_s));
    return successor;
}

void held_sweep(struct db *db)
{
    db_select(db, "DELETE FROM refresh_tokens WHERE digest IN (SELECT digest FROM refresh_tokens "
                  "WHERE grace_until < now() FOR UPDATE SKIP LOCKED)");
}
