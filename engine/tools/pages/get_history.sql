-- $1 workspace, $2 a page or 0 for all, $3 the page's revision to start below, $4 and $5 the time
-- and path to start below otherwise, $6 limit. A deleted page has no row in `pages` to join.
SELECT page_id, path_now, path, revision, at,
       (SELECT name FROM ledger_names WHERE id = user_id),
       (SELECT left(name, 255) FROM apps WHERE id = app_id),
       action, summary, bytes,
       CASE $2 WHEN 0 THEN (extract(epoch FROM at) * 1000000)::bigint || ':' || path
               ELSE revision::text END
FROM (
    (SELECT page_id, (SELECT path FROM pages WHERE workspace_id = $1 AND id = $2) AS path_now,
            path, revision, at, user_id, app_id, action, summary, octet_length(body) AS bytes
     FROM page_revisions
     WHERE $2 <> 0 AND workspace_id = $1 AND page_id = $2 AND revision < $3
     ORDER BY revision DESC
     LIMIT $6)
    UNION ALL
    (SELECT page_id, live.path, r.path, revision, at, user_id, app_id, action, summary,
            octet_length(body)
     FROM page_revisions r,
     LATERAL (SELECT path FROM pages WHERE workspace_id = $1 AND id = r.page_id LIMIT 1) live
     WHERE $2 = 0 AND workspace_id = $1 AND at IS NOT NULL AND (at, r.path) < ($4, $5)
     ORDER BY at DESC, r.path DESC
     LIMIT $6)
) found
ORDER BY CASE WHEN $2 <> 0 THEN revision END DESC, at DESC, path DESC
