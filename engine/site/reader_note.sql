-- $1 the workspace's name, $2 a node that is about to be told whether its site is public.
-- nginx remembers a yes for a day from when it asked. The minute is for the clocks' drift.
WITH site AS (
    SELECT w.id, NOT EXISTS (SELECT FROM site_gates WHERE workspace_id = w.id) AS is_public
    FROM site_workspace($1) w (id) WHERE w.id IS NOT NULL
), closed AS (
    DELETE FROM site_servers USING site WHERE (workspace_id, node) = (site.id, $2) AND NOT is_public
)
INSERT INTO site_servers
SELECT id, $2, now() + interval '24 hours 1 minute' FROM site WHERE is_public
ON CONFLICT (workspace_id, node) DO UPDATE SET until = excluded.until
