-- Adds every row or, if the condition fails, none; it then names each caller.
-- A row with a digest keeps its result in ledger_payloads, and brings it only if it may be new.
WITH condition AS MATERIALIZED (
    SELECT true /* the condition */ AS holds
), shared AS (
    INSERT INTO ledger_payloads (workspace_id, day, digest, body)
    SELECT workspace_id, (at AT TIME ZONE 'UTC')::date, digest, body
    FROM unnest($1, $2, $12, $13) payloads (at, workspace_id, digest, body)
    WHERE cardinality($13) > 0 AND body IS NOT NULL
    ORDER BY digest -- so that two nodes cannot deadlock
    ON CONFLICT DO NOTHING
), added AS (
    INSERT INTO ledger (at, workspace_id, user_id, app_id, grant_id, duration_us, tool, initiator,
                        outcome, arguments, result, result_digest, request_id, traceparent,
                        found_nothing, billing_class, price, deducted, quoted_page, quoted_revision)
    SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7),
           unnest($8), unnest($9), unnest($10), unnest($11), unnest($12), unnest($14), unnest($15),
           unnest($16), unnest($17), unnest($18), unnest($19), unnest($20), unnest($21)
    -- Once for the whole batch, which costs far less than a trigger.
    WHERE (SELECT holds
              AND CASE WHEN 0 < ANY ($19) THEN deduct($2, $19) ELSE true END
              AND CASE WHEN holds AND EXISTS (SELECT FROM subscribers
                                              WHERE workspace_id = ANY ($2) AND hears_calls)
                       THEN emit_call_events($1, $2, $3, $4, $6, $7, $8, $9, $14, $16)
                       ELSE true END
           FROM condition)
)
SELECT generate_subscripts($1, 1) FROM condition WHERE NOT holds
