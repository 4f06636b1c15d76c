-- The chunks that are still there. A place of -1 means that the holder is the chunk's own id.
SELECT chunk.*
FROM unnest($2, $3) wanted (holder, place),
LATERAL (
    SELECT document, path, title, heading_path, body FROM search_chunks
    WHERE collection = $1 AND id = CASE WHEN place < 0 THEN holder ELSE (
        SELECT CASE WHEN is_run THEN first_chunk + place ELSE
            ('x' || encode(substr(chunks, 8 * place::int + 1, 8), 'hex'))::bit(64)::bigint END
        FROM search_segments WHERE collection = $1 AND id = holder) END
    OFFSET 0
) chunk
