-- $1 is the first day to keep. The inner query has an index, so finding nothing costs nothing.
DELETE FROM ledger_counts
WHERE bucket < $1 AND workspace_id = ANY (ARRAY(
    SELECT DISTINCT workspace_id FROM ledger_counts
    WHERE is_daily AND subject = workspace_id AND bucket < $1))
