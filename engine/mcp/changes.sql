-- This snapshot, and the topics, packed, of the transactions that snapshot $1 could not see.
SELECT pg_current_snapshot()::text, string_agg(DISTINCT topic, ''::bytea)
FROM changes
WHERE xid >= pg_snapshot_xmax($1::pg_snapshot) AND xid < pg_snapshot_xmax(pg_current_snapshot())
   OR xid = ANY (ARRAY(SELECT pg_snapshot_xip($1::pg_snapshot)))
