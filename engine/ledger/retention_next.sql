-- The next partition to drop, and the statement, if any, that detaches it first. They are found by
-- name, because a run may have ended between the two. Postgres begins no other detachment while
-- one is pending, so that one is finished, but dropped only if the last column says so.
-- $1 is the first day to keep.
SELECT c.relname::text,
       'ALTER TABLE ' || i.inhparent::regclass || ' DETACH PARTITION ' || c.relname ||
           CASE WHEN i.inhdetachpending THEN ' FINALIZE' ELSE ' CONCURRENTLY' END,
       right(c.relname, 8) < to_char($1, 'YYYYMMDD')
FROM pg_class c
LEFT JOIN pg_inherits i ON i.inhrelid = c.oid
WHERE c.relkind = 'r' AND c.relname ~ '^ledger(_payloads)?_\d{8}$'
  AND c.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'ledger'::regclass)
  AND (right(c.relname, 8) < to_char($1, 'YYYYMMDD') OR i.inhdetachpending)
ORDER BY i.inhdetachpending IS NOT TRUE, right(c.relname, 8), c.relname
LIMIT 1
