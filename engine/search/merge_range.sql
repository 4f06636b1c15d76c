WITH taken AS (
    DELETE FROM search_postings WHERE segment = ANY ($1) AND term BETWEEN $2 AND $3
    RETURNING term, segment, postings
)
SELECT * FROM taken ORDER BY term
