-- The values are known when a cursor is planned, so each filter that is NULL, and one of the two
-- branches, costs nothing.
DECLARE activity NO SCROLL CURSOR FOR
WITH calls AS NOT MATERIALIZED (
    SELECT at, id, workspace_id, workspace, user_id, email, app_id, client_id, app, grant_id,
           tool, initiator, outcome, duration_us, arguments, CASE WHEN $7 THEN result END AS result
    FROM ledger_calls
    WHERE ($1 IS NULL OR workspace_id = $1)
      AND ($2 IS NULL OR user_id = ANY (ARRAY(SELECT id FROM ledger_names WHERE name = $2)))
      AND ($3 IS NULL OR tool = $3)
      AND ($4 IS NULL OR outcome = $4)
      AND at >= $5
)
(SELECT * FROM calls WHERE $6 = 0 ORDER BY at, id)
UNION ALL
(SELECT * FROM (SELECT * FROM calls ORDER BY at DESC, id DESC LIMIT $6) newest
 WHERE $6 > 0 ORDER BY at, id)
ORDER BY at, id
