-- $1 workspace. A row if its site is private and some nodes may still serve it to anyone.
SELECT string_agg(node, ', '), ceil(extract(epoch FROM max(until)))::bigint
FROM site_servers JOIN site_gates USING (workspace_id)
WHERE workspace_id = $1 AND until > now()
GROUP BY workspace_id
