-- $1 connection, $2 its person. The last column is whether it has refresh tokens to go on with.
SELECT s.app_id, s.client_id, s.resource, s.scope, s.expires_at,
       s.agreed_scope ~ 'offline_access' AND EXISTS (SELECT FROM refresh_tokens WHERE grant_id = $1)
FROM grant_states s
WHERE s.id = $1 AND s.user_id = $2 AND s.end_reason IS NULL
