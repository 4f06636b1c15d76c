-- $1 workspace, $2 the old path, $3 and $4 the page's slug and id, or NULL, $5 limit.
-- The pages with a link that leads nowhere here, but ends in a name by which a site may serve it.
WITH names AS (
    SELECT DISTINCT name || extension AS name
    FROM leaf_of(regexp_replace($2, '/(_?index|readme)$', '', 'i')) own,
         unnest(ARRAY[own, regexp_replace(own, '^\d+[-_.]+', ''), leaf_of($3), leaf_of($4)]) name,
         unnest(ARRAY['', '.html']) extension
    WHERE name <> ''
), links AS (
    SELECT link.* FROM names, LATERAL (
        SELECT * FROM page_links WHERE workspace_id = $1 AND leaf_of(target) = names.name OFFSET 0
    ) link
)
SELECT DISTINCT (SELECT path FROM pages WHERE workspace_id = $1 AND id = page_id)
FROM links
WHERE (link_target($1, target, fallback, name, label)).path IS NULL
ORDER BY 1 LIMIT $5
