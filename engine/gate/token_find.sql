SELECT asked.n, (SELECT value FROM revocation_counter), found.*
FROM unnest($1) WITH ORDINALITY asked (digest, n),
LATERAL (
    SELECT g.id, g.user_id, g.app_id, g.scope, g.audit_mode,
           (SELECT max(m.role)::text
            FROM grant_workspaces consent JOIN members m USING (workspace_id, user_id)
            WHERE consent.grant_id = g.id),
           g.resource, u.email, a.client_id,
           (1000 * extract(epoch FROM least(t.expires_at, g.expires_at) - now()))::bigint
    FROM access_tokens t
    JOIN grants g ON g.id = t.grant_id
    JOIN users u ON u.id = g.user_id
    JOIN apps a ON a.id = g.app_id
    WHERE t.digest = asked.digest AND t.expires_at > now()
      AND g.expires_at > now() AND g.ended_at IS NULL AND u.disabled_at IS NULL
    LIMIT 1
) found
