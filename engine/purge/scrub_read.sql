-- $1 scrub, $2 limit. Its next rows. A shared result comes only with the first that has it.
-- One that quotes a revision comes filled in, and if it must be masked it gets a result of its own.
-- The console's rows quote nothing, and are the log of purges.
SELECT l.id, l.at >= s.quoted_from AND l.initiator <> 'console', l.arguments,
       CASE WHEN l.result IS NOT NULL THEN l.result
            WHEN l.quoted_page IS NOT NULL
                 OR row_number() OVER (PARTITION BY l.result_digest ORDER BY l.at) = 1 THEN (
                SELECT CASE WHEN l.quoted_page IS NULL THEN body
                            ELSE fill_frame(body, s.workspace_id, l.quoted_page, l.quoted_revision) END
                FROM ledger_payloads p
                WHERE (p.workspace_id, p.day, p.digest) = (s.workspace_id, l.at::date, l.result_digest))
       END,
       (extract(epoch FROM l.at) * 1000000)::bigint
FROM ledger_scrubs s, LATERAL (
    SELECT * FROM ledger
    WHERE workspace_id = s.workspace_id AND at BETWEEN s.after_at AND s.until
      AND (at, id) > (s.after_at, s.after_id)
    ORDER BY at, id
    LIMIT $2
) l
WHERE s.id = $1
ORDER BY l.at, l.id
