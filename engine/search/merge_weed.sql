-- $1 collection, $2 segment, $3 terms and $4 what is left of their postings
WITH weeded AS (SELECT * FROM unnest($3, $4) weeded (term, postings)), emptied AS (
    DELETE FROM search_postings
    WHERE collection = $1 AND segment = $2
      AND term = ANY (ARRAY(SELECT term FROM weeded WHERE postings = ''))
)
INSERT INTO search_postings SELECT $1, term, $2, postings FROM weeded WHERE postings <> ''
ON CONFLICT (collection, term, segment) DO UPDATE SET postings = excluded.postings
