SELECT asked.n, (SELECT value FROM revocation_counter), w.id, w.slug, 'viewer'::text, true
FROM unnest($1, $2) WITH ORDINALITY asked (id, slug, n)
JOIN workspaces w ON w.id = coalesce(asked.id, (SELECT id FROM workspaces WHERE slug = asked.slug))
WHERE w.is_public
