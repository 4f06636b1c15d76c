-- $1 workspace, $2 traces, $3 when the text was saved, $4 when the revision before it was, $5 kind.
-- The day before $3 has the attempts that were refused. A call that is under way now is recorded
-- later, so a second scrub comes back for those.
WITH booked AS (
    INSERT INTO ledger_scrubs (workspace_id, traces, quoted_from, is_main, after_at, until)
    VALUES ($1, $2, $4, true, $3 - interval '1 day', statement_timestamp()),
           ($1, $2, $4, false, statement_timestamp() - interval '2 minutes',
            statement_timestamp() + interval '100 milliseconds')
    RETURNING id, is_main
), queued AS (
    INSERT INTO jobs (kind, subject, run_at)
    SELECT $5, id, now() + CASE WHEN is_main THEN interval '0' ELSE interval '1 minute' END
    FROM booked
)
SELECT id FROM booked WHERE is_main
