-- $1 workspace, $2 to $4 a subtree, $5 the path to start after, $6 limit
SELECT path, title, revision, octet_length(body), updated_at
FROM pages
WHERE workspace_id = $1 AND path = $2 AND path > $5
UNION ALL (
    SELECT path, title, revision, octet_length(body), updated_at
    FROM pages
    WHERE workspace_id = $1 AND path >= $3 AND path < $4 AND path > $5
    ORDER BY path
    LIMIT $6
)
ORDER BY path
