-- $1 scrub, $2 limit. Its next rows. A shared result comes only with the first that has it.
-- One that quotes a revision comes filled in, and if it must be masked it gets a result of its own:
-- so each row ends with the place of the one that brings its result.
-- The console's rows quote nothing, and are the log of purges.
SELECT l.id, l.at >= s.quoted_from AND l.initiator <> 'console', l.arguments,
       CASE WHEN l.result IS NOT NULL THEN l.result
            WHEN l.place = first_value(l.place) OVER alike THEN (
                SELECT CASE WHEN l.quoted_page IS NULL THEN body
                            ELSE fill_frame(body, s.workspace_id, l.quoted_page, l.quoted_revision) END
                FROM ledger_payloads p
                WHERE (p.workspace_id, p.day, p.digest) = (s.workspace_id, l.at::date, l.result_digest))
       END,
       (extract(epoch FROM l.at) * 1000000)::bigint,
       CASE WHEN l.result IS NULL AND l.quoted_page IS NOT NULL
            THEN first_value(l.place) OVER alike ELSE l.place END
FROM ledger_scrubs s, LATERAL (
    SELECT *, row_number() OVER (ORDER BY at, id) - 1 AS place FROM ledger
    WHERE workspace_id = s.workspace_id AND at BETWEEN s.after_at AND s.until
      AND (at, id) > (s.after_at, s.after_id)
    ORDER BY at, id
    LIMIT $2
) l
WHERE s.id = $1
WINDOW alike AS (PARTITION BY l.result_digest, l.quoted_page, l.quoted_revision, l.result IS NULL
                 ORDER BY l.place)
ORDER BY l.at, l.id
