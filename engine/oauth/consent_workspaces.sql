-- $1 person, $2 the connection that is being changed, or NULL. The last column is the tick.
SELECT w.id, w.slug, m.role, $2 IS NULL OR EXISTS (
           SELECT FROM grant_workspaces WHERE grant_id = $2 AND workspace_id = w.id)
FROM members m JOIN workspaces w ON w.id = m.workspace_id
WHERE m.user_id = $1
ORDER BY w.slug
