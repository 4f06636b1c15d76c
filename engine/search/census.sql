SELECT (SELECT sum(octet_length(postings)) / 3 FROM search_postings
        WHERE collection = $1 AND term = wanted.term)
FROM unnest($2) WITH ORDINALITY wanted (term, n)
ORDER BY n
