-- $1 workspace, $2 and $3 the list and path to start after, $4 limit, $5 page, $6 path, $7 name
SELECT list, path, (SELECT title FROM pages p WHERE workspace_id = $1 AND p.path = listed.path),
       is_media, is_found, NULL::text
FROM (
    (SELECT DISTINCT 1 AS list, shown AS path, coalesce(is_media, false) AS is_media,
            found.path IS NOT NULL AS is_found
     FROM page_links link, link_target($1, target, fallback, name, label) found,
          coalesce(found.path, CASE name WHEN '' THEN target ELSE fallback END) shown
     WHERE $2 < 2 AND page_id = $5 AND shown > $3 COLLATE "C"
     ORDER BY shown
     LIMIT $4)
    UNION ALL
    (SELECT DISTINCT 2, path COLLATE "C", false, true
     FROM back_links($1, $6, $7) path
     WHERE $2 < 2 OR path > $3 COLLATE "C"
     ORDER BY 2
     LIMIT $4)
) listed
ORDER BY list, path
