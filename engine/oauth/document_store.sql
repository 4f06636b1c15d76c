-- $1 URL, $2 name, $3 redirect URIs, $4 key set, $5 its URL, $6 whether a key is optional,
-- $7 whether it needs approval anew.
INSERT INTO apps AS a (client_id, name, redirect_uris, jwks, jwks_uri, key_is_optional,
                       kind, status, unused_since)
VALUES ($1, $2, string_to_array($3, ' '), $4, $5, $6, 'document', 'pending', now())
ON CONFLICT (client_id) DO UPDATE
SET name = $2, redirect_uris = excluded.redirect_uris, jwks = $4, jwks_uri = $5,
    key_is_optional = $6, approved_by_rule = a.approved_by_rule AND NOT $7,
    status = CASE WHEN $7 AND a.status = 'approved' THEN 'pending' ELSE a.status END
