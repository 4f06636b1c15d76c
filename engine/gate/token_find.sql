SELECT asked.n, (SELECT value FROM revocation_counter), found.*
FROM unnest($1) WITH ORDINALITY asked (digest, n),
LATERAL (
    SELECT g.id, g.user_id, g.app_id, g.scope, g.audit_mode,
           (SELECT max(m.role)::text
            FROM grant_workspaces consent JOIN members m USING (workspace_id, user_id)
            WHERE consent.grant_id = g.id),
           g.resource, g.email, g.client_id,
           (1000 * date_part('epoch', least(t.expires_at, g.ends_at) - now()))::bigint,
           g.state = 'paused'
    FROM access_tokens t JOIN grant_states g ON g.id = t.grant_id
    WHERE t.digest = asked.digest AND t.expires_at > now() AND g.end_reason IS NULL
    LIMIT 1
) found
