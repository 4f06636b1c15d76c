-- $1 workspace, $2 pages, $3 a time, $4 how many rows of the ledger to go through from then.
-- Gives the calls that quote those pages a copy of the text. Returns how far it got.
WITH stretch AS (
    SELECT at, id, result IS NULL AS is_shared, result_digest, quoted_page, quoted_revision
    FROM ledger
    WHERE workspace_id = $1 AND at >= $3
    ORDER BY at
    LIMIT $4
), quoting AS (
    SELECT *, sha256(result_digest || int8send(quoted_page) || int8send(quoted_revision)) AS copy
    FROM stretch
    WHERE is_shared AND quoted_page = ANY ($2)
), copied AS (
    INSERT INTO ledger_payloads (workspace_id, day, digest, body)
    SELECT $1, q.day, q.copy, fill_frame(frame.body, $1, q.quoted_page, q.quoted_revision)
    FROM (SELECT DISTINCT at::date AS day, copy, result_digest, quoted_page, quoted_revision
          FROM quoting) q
    JOIN ledger_payloads frame
        ON (frame.workspace_id, frame.day, frame.digest) = ($1, q.day, q.result_digest)
    ON CONFLICT DO NOTHING
), pointed AS (
    UPDATE ledger l SET result_digest = q.copy, quoted_page = NULL, quoted_revision = NULL
    FROM quoting q
    WHERE (l.workspace_id, l.at, l.id) = ($1, q.at, q.id) AND l.result IS NULL
)
SELECT count(*), max(at) FROM stretch
