-- $1, $2 and $3 narrow the list to a person, an app and a grant; $4 keeps those that are over,
-- and $7 those of them that can be restored. $8 leaves out the person's other workspaces,
-- and $9 all but that many.
SELECT g.id, g.user_id, g.email, g.app_id, g.app_name, g.client_id, g.scope, g.resource,
       array_to_json(ARRAY(SELECT slug FROM grant_workspaces JOIN workspaces ON id = workspace_id
                           WHERE grant_id = g.id ORDER BY slug)),
       array_to_json(ARRAY(SELECT (SELECT slug FROM workspaces WHERE id = workspace_id)
                           FROM (SELECT workspace_id FROM members
                                 WHERE NOT $8 AND user_id = g.user_id AND workspace_id NOT IN (
                                     SELECT workspace_id FROM grant_workspaces WHERE grant_id = g.id)
                                 LIMIT nullif($9, 0)) others
                           ORDER BY 1)),
       CASE WHEN g.end_reason IN ('expired', 'idle') THEN 'expired'
            WHEN g.state = 'live' THEN 'active'
            ELSE g.state END,
       g.audit_mode, g.created_at, g.expires_at, g.last_used_at, g.end_reason,
       array_to_json(ARRAY(SELECT name FROM grant_toolsets JOIN added_toolsets ON id = toolset_id
                           WHERE grant_id = g.id ORDER BY name)),
       g.audit_until
FROM (SELECT * FROM grant_states
      WHERE ($1 IS NULL OR user_id = $1) AND ($2 IS NULL OR app_id = $2) AND ($3 IS NULL OR id = $3)
        AND ($4 OR state <> 'ended' OR ($7 AND EXISTS (
             SELECT FROM grants own JOIN apps a ON a.id = own.app_id
             WHERE own.id = grant_states.id AND own.issuer_scope IS NOT NULL AND a.status <> 'revoked')))
      ORDER BY created_at, id OFFSET $5 LIMIT nullif($6, 0)) g
ORDER BY g.created_at, g.id
