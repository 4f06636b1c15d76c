-- $1 workspace, $2 path. A media file has back links too.
SELECT id FROM pages WHERE workspace_id = $1 AND path = $2
UNION ALL
SELECT 0 FROM media WHERE workspace_id = $1 AND path = $2
