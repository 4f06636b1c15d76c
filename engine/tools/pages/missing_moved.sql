-- $1 workspace, $2 a former path, $3 whether it is media
SELECT path FROM pages
WHERE NOT $3 AND workspace_id = $1
  AND id = (SELECT page_id FROM page_redirects WHERE workspace_id = $1 AND path = $2)
UNION ALL
SELECT path FROM media
WHERE $3 AND id = (SELECT media_id FROM media_redirects WHERE workspace_id = $1 AND path = $2)
