-- The lock makes a concurrent user_disable() either stop this grant or see it and end it.
INSERT INTO grants (user_id, app_id, scope, resource, expires_at)
SELECT u.id, a.id, $3, $4,
       CASE WHEN $5 = 0 THEN 'infinity' ELSE now() + make_interval(secs => $5) END
FROM users u, apps a
WHERE u.id = $1 AND u.disabled_at IS NULL AND a.id = $2 AND a.status <> 'revoked'
FOR SHARE OF u
RETURNING id
