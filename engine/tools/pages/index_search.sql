-- $1 workspace, $2 the query's words, $3 to $5 a subtree, $6 results to skip, $7 limit
WITH terms AS (
    SELECT array_to_tsvector(ARRAY[lexeme])::text::tsquery AS term
    FROM unnest(to_tsvector('english', $2))
    ORDER BY positions[1]
    LIMIT 32
), hits AS (
    -- ts_rank knows nothing of how rare a word is, so each is ranked alone and then weighed.
    SELECT hit.page_id, hit.ordinal,
           hit.rank * ln(1 + count(*) OVER ()::float8 / hit.chunks_with_term) AS score
    FROM terms, LATERAL (
        SELECT page_id, ordinal, ts_rank('{0.5, 0, 1, 0.9}', words, term) AS rank,
               count(*) OVER () AS chunks_with_term
        FROM page_chunks
        WHERE workspace_id = $1 AND words @@ term
    ) hit
), chunks AS (
    SELECT page_id, ordinal, sum(score::numeric) AS score FROM hits GROUP BY page_id, ordinal
), best AS (
    -- Each further chunk of a page counts for less, which spreads the results over pages.
    SELECT p.path, p.title, c.page_id, c.ordinal,
           c.score / row_number() OVER (PARTITION BY c.page_id ORDER BY c.score DESC, c.ordinal)
               AS score
    FROM chunks c
    JOIN pages p ON p.workspace_id = $1 AND p.id = c.page_id
    WHERE p.path = $3 OR (p.path >= $4 AND p.path < $5)
    ORDER BY score DESC, p.path, c.ordinal
    OFFSET $6 LIMIT $7
)
SELECT b.path, b.title, c.heading_path, c.body
FROM best b
JOIN page_chunks c ON (c.workspace_id, c.page_id, c.ordinal) = ($1, b.page_id, b.ordinal)
ORDER BY b.score DESC, b.path, b.ordinal
