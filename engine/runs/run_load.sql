SELECT r.workspace_id, r.kind, r.initiator, r.orders, r.events, r.counts, r.steps, r.tokens,
       r.failures, r.approval_id, r.may_use_model, r.grant_id, g.user_id, g.app_id, g.scope,
       g.audit_mode OR d.audit_mode, g.state,
       (SELECT m.role::text FROM grant_workspaces consent JOIN members m USING (workspace_id, user_id)
        WHERE (consent.grant_id, consent.workspace_id) = (r.grant_id, r.workspace_id)),
       is_present('doors', door)::text, r.toolsets, r.deny_tools, d.toolsets, d.deny_tools
FROM runs r
JOIN run_doors d USING (door)
LEFT JOIN LATERAL (SELECT * FROM grant_states WHERE id = r.grant_id OFFSET 0) g ON true
WHERE r.id = $1 AND r.state = 'working'
