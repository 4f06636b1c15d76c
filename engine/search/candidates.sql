-- The first $3 millionths of each term's postings, in the segments from $4 to $5. If a term $6
-- is required, only the segments that have it are read.
SELECT list.segment, wanted.n - 1, list.head
FROM unnest($2, $3) WITH ORDINALITY wanted (term, millionths, n),
LATERAL (
    SELECT segment,
           substr(postings, 1, 3 * ((octet_length(postings) / 3 * millionths + 999999) / 1000000)::int) AS head
    FROM search_postings
    WHERE collection = $1 AND term = wanted.term AND segment + 0 BETWEEN $4 AND $5
      AND ($6 = 0 OR segment + 0 = ANY (ARRAY(
          SELECT segment FROM search_postings WHERE collection = $1 AND term = $6)))
    OFFSET 0
) list
