-- $1 workspace, $2 a node that has heard of the gate $3. If that is no longer the gate, the site
-- may have been public since.
DELETE FROM site_servers USING site_gates g
WHERE (site_servers.workspace_id, node) = ($1, $2) AND (g.workspace_id, g.version) = ($1, $3)
