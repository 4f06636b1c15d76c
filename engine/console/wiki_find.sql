-- $1 workspace, $2 path, $3 when it was deleted, or NULL for the live page
SELECT id, revision, title FROM pages WHERE workspace_id = $1 AND path = $2 AND $3 IS NULL
UNION ALL
SELECT id, revision, title FROM deleted_pages
WHERE workspace_id = $1 AND path = $2 AND deleted_at = $3
