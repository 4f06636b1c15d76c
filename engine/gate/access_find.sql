SELECT asked.n, (SELECT value FROM revocation_counter), found.*
FROM unnest($1, $2, $3, $4) WITH ORDINALITY asked (user_id, grant_id, id, slug, n),
LATERAL (
    SELECT w.id, w.slug, m.role::text,
           EXISTS (SELECT FROM grant_workspaces consent
                   WHERE (consent.grant_id, consent.workspace_id) = (asked.grant_id, w.id) OFFSET 0)
    FROM members m JOIN workspaces w ON w.id = m.workspace_id
    WHERE m.user_id = asked.user_id
      AND m.workspace_id = coalesce(asked.id, (SELECT id FROM workspaces WHERE slug = asked.slug))
    LIMIT 1
) found
