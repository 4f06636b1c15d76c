-- $1 workspace, whose counter is held, $2 sender, $3 batch, $4 its bytes. How many were stored before.
WITH noted AS (
    INSERT INTO view_receipts SELECT $1, $2, $3, $4, now() WHERE $1 IS NOT NULL
    ON CONFLICT (workspace_id, sender) DO UPDATE SET batch = $3, bytes = $4, at = now()
)
SELECT bytes FROM view_receipts WHERE (workspace_id, sender, batch) = ($1, $2, $3)
