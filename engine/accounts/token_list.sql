-- $1 and $2 narrow the list to a person and a grant; $3 keeps connections that are over.
SELECT g.id, u.email, a.name, a.client_id, g.scope, g.resource,
       array_to_json(ARRAY(SELECT slug FROM grant_workspaces JOIN workspaces ON id = workspace_id
                           WHERE grant_id = g.id ORDER BY slug)),
       CASE WHEN g.ended_at IS NOT NULL THEN 'ended'
            WHEN g.expires_at <= now() THEN 'expired'
            ELSE 'active' END,
       g.created_at, g.expires_at, g.last_used_at, g.end_reason
FROM grants g
JOIN users u ON u.id = g.user_id
JOIN apps a ON a.id = g.app_id
WHERE ($1 IS NULL OR g.user_id = $1)
  AND ($2 IS NULL OR g.id = $2)
  AND ($3 OR g.ended_at IS NULL AND g.expires_at > now())
ORDER BY g.created_at, g.id
