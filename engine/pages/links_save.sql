-- $1 workspace, $2 the pages that are not new, $3 to $7 all pages' links. Only the difference is
-- written. A full join is never a nested loop, so the plan also suits a page with very many links.
WITH differing AS (
    SELECT old.place, page_id, target, fallback, name, label
    FROM (
        SELECT own.*
        FROM unnest($2) AS page (id),
        LATERAL (SELECT ctid AS place, * FROM page_links WHERE page_id = page.id OFFSET 0) own
    ) old
    FULL JOIN (
        SELECT DISTINCT *, true AS is_given
        FROM unnest($3, $4 COLLATE "C", $5 COLLATE "C", $6 COLLATE "C", $7 COLLATE "C")
            AS link (page_id, target, fallback, name, label)
    ) given USING (page_id, target, fallback, name, label)
    WHERE old.place IS NULL OR given.is_given IS NULL
), removed AS (
    DELETE FROM page_links
    WHERE ctid = ANY (ARRAY(SELECT place FROM differing WHERE place IS NOT NULL))
)
INSERT INTO page_links (workspace_id, page_id, target, fallback, name, label)
SELECT $1, page_id, target, fallback, name, label FROM differing WHERE place IS NULL
