-- $1 workspace, $2 page, $3 the revision to start before, $4 limit
SELECT r.revision, r.at, n.name, a.name, r.action, r.summary
FROM page_revisions r
LEFT JOIN ledger_names n ON n.id = r.user_id
LEFT JOIN apps a ON a.id = r.app_id
WHERE r.workspace_id = $1 AND r.page_id = $2 AND r.revision < $3
ORDER BY r.revision DESC
LIMIT $4
