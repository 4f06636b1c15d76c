-- Takes the job that has been due longest, of the kinds $1, of which $2 are periodic.
-- The advisory lock marks a kind and subject as running, and dies with the connection. The next
-- attempt is booked before this one starts, so a job that kills its engine backs off too.
WITH due AS (
    SELECT id, kind, subject, attempts FROM jobs
    WHERE run_at <= now() AND kind = ANY ($1)
    ORDER BY run_at LIMIT 1 FOR UPDATE SKIP LOCKED
), claim AS MATERIALIZED (
    SELECT *, pg_try_advisory_lock(hashtext(kind), hashtext(subject)) AS is_ours FROM due
), folded AS (
    -- While one is running, only jobs that have not begun may stand for each other.
    DELETE FROM jobs WHERE id IN (
        SELECT j.id FROM claim c JOIN jobs j USING (kind, subject)
        WHERE j.id <> c.id
          AND CASE WHEN c.is_ours THEN j.run_at <= now() OR j.attempts > 0 OR kind = ANY ($2)
                   ELSE j.run_at <= now() AND j.attempts = 0 AND c.attempts = 0 END
        FOR UPDATE OF j SKIP LOCKED)
)
UPDATE jobs j
SET attempts = j.attempts + c.is_ours::int,
    run_at = now() + interval '1 second'
                     * CASE WHEN c.is_ours THEN least(2 << least(j.attempts, 11), 3600) ELSE 1 END
FROM claim c WHERE j.id = c.id
RETURNING c.is_ours, j.id, j.kind, j.subject
