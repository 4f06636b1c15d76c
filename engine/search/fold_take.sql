-- Takes up to $2 pending changes. A removal is charged to each segment that may hold its chunk.
WITH taken AS (
    DELETE FROM search_pending WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM search_pending WHERE collection = $1 ORDER BY chunk LIMIT $2))
    RETURNING chunk, terms
), charged AS (
    UPDATE search_segments s SET removed = s.removed + charges.count
    FROM (SELECT id, count(*) FROM search_segments, taken
          WHERE collection = $1 AND terms IS NULL AND chunk BETWEEN first_chunk AND last_chunk
          GROUP BY id) charges
    WHERE s.collection = $1 AND s.id = charges.id
)
SELECT chunk, terms, unweighed.*
FROM (SELECT * FROM taken ORDER BY chunk) sorted
LEFT JOIN LATERAL (
    SELECT path, title, heading_path, body FROM search_chunks
    WHERE terms = '' AND collection = $1 AND id = chunk OFFSET 0
) unweighed ON true
WHERE terms IS NOT NULL AND chunk NOT IN (SELECT chunk FROM taken WHERE terms IS NULL)
