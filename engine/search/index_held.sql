SELECT wanted.n, held.id, held.digest
FROM unnest($1) WITH ORDINALITY wanted (document, n),
LATERAL (SELECT id, digest FROM search_chunks WHERE document = wanted.document OFFSET 0) held
ORDER BY wanted.n
