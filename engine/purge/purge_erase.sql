-- $1 workspace, $2 a deleted page, $3 the days for which it must have been so, or 0.
-- It does nothing to one that has just been restored.
WITH gone AS (
    DELETE FROM deleted_pages
    WHERE workspace_id = $1 AND id = $2 AND ($3 = 0 OR deleted_at < now() - $3 * interval '1 day')
    RETURNING id
), history AS (
    DELETE FROM page_revisions WHERE workspace_id = $1 AND page_id = (SELECT id FROM gone)
), translated AS (
    DELETE FROM translations WHERE workspace_id = $1 AND page_id = (SELECT id FROM gone)
)
DELETE FROM page_redirects WHERE workspace_id = $1 AND page_id = (SELECT id FROM gone)
