SELECT g.id, g.app_id, g.user_id, g.email, u.name, g.resource, g.scope, g.state, g.end_reason,
       floor(date_part('epoch', g.ends_at))::bigint,
       floor(date_part('epoch', g.expires_at - now()))::bigint, g.refresh_grace_s
FROM grant_states g JOIN users u ON u.id = g.user_id
WHERE g.id = $1
