-- $2 are the chunks to remove; the other arrays are those to add.
WITH gone AS (
    DELETE FROM search_chunks WHERE collection = $1 AND id = ANY ($2) RETURNING id
), fresh AS MATERIALIZED (
    SELECT nextval('search_chunks_id_seq') AS id, unnest($3) AS document, unnest($4) AS digest,
           unnest($5) AS path, unnest($6) AS title, unnest($7) AS heading_path,
           unnest($8) AS body, unnest($9) AS terms
), added AS (
    INSERT INTO search_chunks OVERRIDING SYSTEM VALUE
    SELECT $1, id, document, digest, path, title, heading_path, body FROM fresh
)
INSERT INTO search_pending
SELECT $1, id, terms FROM fresh UNION ALL SELECT $1, id, NULL FROM gone
