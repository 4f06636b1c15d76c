-- $1 client id, $2 name, $3 redirect URIs, $4 the secret's digest, $5 fingerprint, $6 the most
-- apps to keep that nobody has consented to. The oldest make way, so a flood cannot close the door.
WITH evicted AS (
    DELETE FROM apps WHERE id IN (
        SELECT id FROM apps
        WHERE unused_since <= (SELECT unused_since FROM apps WHERE unused_since IS NOT NULL
                               ORDER BY unused_since DESC OFFSET $6 - 1 LIMIT 1)
        FOR UPDATE SKIP LOCKED)
)
INSERT INTO apps (client_id, name, redirect_uris, secret_digest, fingerprint, unused_since)
VALUES ($1, $2, string_to_array($3, ' '), $4, $5, now())
ON CONFLICT (fingerprint) DO UPDATE SET name = excluded.name
RETURNING client_id, date_part('epoch', created_at)::int8
