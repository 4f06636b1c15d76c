-- $1 workspace, $2 page, $3 revision. Its body, and then that of the one before it.
SELECT body FROM page_revisions
WHERE workspace_id = $1 AND page_id = $2 AND revision <= $3
ORDER BY revision DESC
LIMIT 2
