-- $1 the workspace's name, $2 a node that is about to be told whether its site is public.
-- nginx remembers a yes for a day from when it asked. The minute is for the clocks' drift.
-- Returns the gate, if there is one that the node may not know of.
WITH site AS (
    SELECT w.id, (SELECT version FROM site_gates WHERE workspace_id = w.id)
    FROM site_workspace($1) w (id) WHERE w.id IS NOT NULL
), noted AS (
    INSERT INTO site_servers
    SELECT id, $2, now() + interval '24 hours 1 minute' FROM site WHERE version IS NULL
    ON CONFLICT (workspace_id, node) DO UPDATE SET until = excluded.until
)
SELECT id, version FROM site JOIN site_servers ON (workspace_id, node) = (id, $2)
WHERE version IS NOT NULL
