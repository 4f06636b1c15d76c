WITH kept AS (SELECT (now() AT TIME ZONE 'UTC')::date - analytics_days AS day FROM settings),
-- A workspace that is storing views just now is left for the next round.
held AS (SELECT workspace_id FROM view_counters FOR UPDATE SKIP LOCKED),
blocks AS (
    DELETE FROM view_blocks WHERE ctid = ANY (ARRAY(
        SELECT b.ctid FROM held JOIN view_blocks b USING (workspace_id)
        WHERE day < (SELECT day FROM kept) ORDER BY end_view LIMIT 200))
    RETURNING 1
), pages AS (
    -- A number may be given out again only when no block holds it.
    DELETE FROM site_pages p USING held
    WHERE p.workspace_id = held.workspace_id AND last_day < (SELECT day FROM kept)
      AND NOT EXISTS (SELECT FROM view_blocks b
                      WHERE b.workspace_id = p.workspace_id AND b.day <= p.last_day)
    RETURNING p.workspace_id, number
), freed AS (
    INSERT INTO free_page_numbers TABLE pages
), receipts AS (
    DELETE FROM view_receipts r USING held
    WHERE r.workspace_id = held.workspace_id AND at < now() - interval '30 days'
), visits AS (
    -- Late views may still join a visit, so it is kept a while after its end.
    DELETE FROM open_visits WHERE last_second < extract(epoch FROM now()) - 4 * $1
)
SELECT count(*) FROM blocks
