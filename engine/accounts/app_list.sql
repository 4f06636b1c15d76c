-- $1, $2 and $6 narrow the list to an app, a status and a piece of text. Connections are counted
-- up to $7.
SELECT id, client_id, name, kind, status,
       CASE WHEN secret_digest IS NOT NULL THEN 'secret'
            WHEN coalesce(jwks, jwks_uri) IS NOT NULL THEN 'private_key_jwt'
            ELSE 'none' END,
       array_to_json(coalesce(redirect_uris, '{}')), coalesce(policy_scope, $5),
       coalesce(destructive_scope, ''),
       array_to_json(ARRAY(SELECT label FROM app_shares JOIN share_labels USING (share_id)
                           WHERE app_id = a.id ORDER BY 1)),
       default_resource, refresh_grace_s, may_use_device, is_pinned,
       kind IN ('document', 'built-in', 'outside'),
       (SELECT count(*) FROM (SELECT FROM grant_states WHERE app_id = a.id AND state <> 'ended'
                              LIMIT nullif($7, 0)) open),
       created_at,
       (SELECT email FROM users WHERE service_app_id = a.id),
       (SELECT id FROM users WHERE service_app_id = a.id), gets_all_scopes
FROM (SELECT * FROM apps WHERE ($1 IS NULL OR id = $1) AND ($2 IS NULL OR status::text = $2)
        AND ($6 IS NULL OR strpos(lower(name || ' ' || client_id), lower($6)) > 0)
      ORDER BY unused_since IS NOT NULL, created_at DESC, client_id
      OFFSET $3 LIMIT nullif($4, 0)) a
ORDER BY unused_since IS NOT NULL, created_at DESC, client_id
