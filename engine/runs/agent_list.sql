-- $1 workspace, $2 a name or NULL.
SELECT a.name, a.kind, a.schedule, a.next_at, to_json(s.events),
       CASE WHEN is_backed($1, s.grant_id, NULL) AND is_present('doors', a.door) IS NOT FALSE
            THEN 'active' ELSE 'stopped' END,
       g.email, coalesce(g.client_id = 'ngx-mcp-agents', false),
       a.orders::json ->> 'instructions', a.version
FROM agents a JOIN subscribers s USING (id)
LEFT JOIN LATERAL (SELECT * FROM grant_states WHERE id = s.grant_id OFFSET 0) g ON true
WHERE a.workspace_id = $1 AND ($2 IS NULL OR a.name = $2)
ORDER BY a.name
