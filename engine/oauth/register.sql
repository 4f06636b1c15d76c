-- $1 client id, $2 name, $3 redirect URIs, $4 the secret's digest, $5 key set, $6 its URL,
-- $7 fingerprint.
INSERT INTO apps (client_id, name, redirect_uris, secret_digest, jwks, jwks_uri, fingerprint,
                  status, unused_since)
VALUES ($1, $2, string_to_array($3, ' '), $4, $5, $6, $7, 'pending', now())
ON CONFLICT (fingerprint) DO UPDATE SET name = excluded.name
RETURNING client_id, date_part('epoch', created_at)::int8
