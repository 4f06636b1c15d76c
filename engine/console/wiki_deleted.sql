-- $1 workspace, $2 text in the path, $3 the microseconds to start before, $4 limit, $5 days kept
SELECT '/' || micros || '/' || path, micros::text, path, title, deleted_at,
       deleted_at + $5 * interval '1 day'
FROM deleted_pages, LATERAL (SELECT (extract(epoch FROM deleted_at) * 1000000)::bigint AS micros) m
WHERE workspace_id = $1 AND strpos(lower(path COLLATE "default"), lower(coalesce($2, ''))) > 0
  AND deleted_at < coalesce($3, 'infinity')
ORDER BY deleted_at DESC
LIMIT $4
