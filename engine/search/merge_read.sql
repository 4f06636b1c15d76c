-- The segments' rows, with a byte for each chunk that says whether it is still there.
SELECT id, bytes, chunks, (
    SELECT string_agg(boolsend(EXISTS (
        SELECT FROM search_chunks c
        WHERE c.collection = $1 AND c.id = ('x' || encode(substr(whole, at, 8), 'hex'))::bit(64)::bigint
        OFFSET 0)), ''::bytea ORDER BY at)
    FROM (SELECT chunks || ''::bytea AS whole OFFSET 0) detoasted,
         generate_series(1, length(whole), 8) at
    WHERE removed > 0)
FROM search_segments WHERE collection = $1 AND id = ANY ($2) ORDER BY first_chunk
