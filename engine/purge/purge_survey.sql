-- $1 workspace, $2 page, $3 to $4 revisions. Each revision, and whether it is to go. A move, a
-- deletion and a revert repeat an earlier text, so they go with it.
SELECT revision, bool_or(revision BETWEEN $3 AND $4) OVER (PARTITION BY digest),
       (extract(epoch FROM at) * 1000000)::bigint, path, summary
FROM page_revisions
WHERE workspace_id = $1 AND page_id = $2
ORDER BY revision
