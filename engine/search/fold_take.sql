-- Takes about $3 pending changes, of the chunks after $2, and never parts a chunk from its removal.
-- A removal is charged to each segment that may hold its chunk. It comes before the chunk's terms.
WITH taken AS (
    DELETE FROM search_pending WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM search_pending WHERE collection = $1 AND chunk > $2
        ORDER BY chunk FETCH FIRST ($3) ROWS WITH TIES))
    RETURNING chunk, terms
), charged AS (
    UPDATE search_segments s SET removed = s.removed + charges.count
    FROM (SELECT id, count(*) FROM search_segments, taken
          WHERE collection = $1 AND terms IS NULL AND chunk BETWEEN first_chunk AND last_chunk
          GROUP BY id) charges
    WHERE s.collection = $1 AND s.id = charges.id
)
SELECT chunk, terms, unweighed.*
FROM (SELECT * FROM taken ORDER BY chunk, terms IS NOT NULL) sorted
LEFT JOIN LATERAL (
    SELECT path, title, heading_path, body FROM search_chunks
    WHERE terms = '' AND collection = $1 AND id = chunk OFFSET 0
) unweighed ON true
