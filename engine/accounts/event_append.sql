-- $1 kind, $2 whether it is a refusal, $3 actor, $4 person, $5 app, $6 grant, $7 detail.
INSERT INTO account_events
    (kind, is_refusal, actor_id, actor, user_id, email, app_id, client_id, app_name, grant_id, detail)
SELECT $1, $2, actor.id,
       CASE WHEN acting.id = repeat('0', 32)::uuid THEN 'command line' ELSE actor.email END,
       u.id, u.email, a.id, a.client_id, a.name, $6,
       CASE WHEN recent.count = 19 THEN concat_ws(' ', $7, '(more within the hour are left out)')
            ELSE $7 END
FROM coalesce($3, nullif(current_setting('ngx_mcp.actor', true), '')::uuid) acting (id)
LEFT JOIN users actor ON actor.id = acting.id
LEFT JOIN grants g ON g.id = $6
LEFT JOIN users u ON u.id = coalesce($4, g.user_id)
LEFT JOIN apps a ON a.id = coalesce($5, g.app_id),
LATERAL (SELECT count(*) FROM account_events
         WHERE $2 AND is_refusal AND kind = $1 AND coalesce(email, '') = coalesce(u.email, '')
           AND at > now() - interval '1 hour') recent
WHERE recent.count < 20
