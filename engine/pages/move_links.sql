-- $1 workspace, $2 and $3 the old path and name, $4 and $5 the new, $6 whether it is media.
-- The links that a move may turn: those to it, those that its new path may capture, and its own.
-- A moved page has a row even if it has no links. A mirrored page is not mended, nor a bare name
-- that leads nowhere but is that of a file in another folder, where Obsidian would look.
WITH link AS (
    SELECT *, false AS is_own FROM links_toward($1, $2, $3)
    UNION
    SELECT *, false FROM links_toward($1, $4, $5)
    UNION
    SELECT *, true FROM page_links
    WHERE page_id = (SELECT id FROM pages WHERE workspace_id = $1 AND path = $2 AND NOT $6)
)
SELECT (SELECT path FROM pages WHERE workspace_id = $1 AND id = link.page_id) AS holder,
       target, fallback, name, label, found.*
FROM link, link_target($1, target, fallback, name, label) found
WHERE (found.path IS NOT NULL OR (is_own AND NOT (folder_of(target) = folder_of($2) AND EXISTS (
           SELECT FROM pages p WHERE workspace_id = $1 AND p.name = leaf_of(target)
           UNION ALL
           SELECT FROM media m WHERE workspace_id = $1 AND m.name = leaf_of(target) OFFSET 0))))
  AND (SELECT source_id FROM pages WHERE workspace_id = $1 AND id = link.page_id) IS NULL
UNION ALL
SELECT $2, '/', '', '', '', NULL, NULL, NULL, NULL WHERE NOT $6
ORDER BY holder
