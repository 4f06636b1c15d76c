-- $1 workspace, $2 and $3 the stretch, $4 to $6 rows with what to write; NULL leaves a side as it is.
-- Engines remember which payloads they have stored, so a payload is overwritten and never deleted.
WITH cleared AS (
    UPDATE ledger l
    SET arguments = coalesce(clean.arguments, l.arguments),
        result = CASE WHEN l.result_digest IS NULL OR l.quoted_page IS NOT NULL
                      THEN coalesce(clean.result, l.result) END
    FROM unnest($4, $5, $6) clean (id, arguments, result)
    WHERE l.workspace_id = $1 AND l.at BETWEEN $2 AND $3 AND l.id = clean.id
    RETURNING l.at::date AS day, l.result_digest AS digest, clean.result AS body, l.quoted_page
)
UPDATE ledger_payloads p SET body = shared.body
FROM (
    -- Where rows disagree, the shortest is the one that keeps nothing.
    SELECT DISTINCT ON (digest) * FROM cleared WHERE body IS NOT NULL AND quoted_page IS NULL
    ORDER BY digest, length(body)
) shared
WHERE (p.workspace_id, p.day, p.digest) = ($1, shared.day, shared.digest) AND p.body <> shared.body
