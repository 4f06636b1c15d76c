-- $1 app, $2 person or NULL.
SELECT a.client_id, a.name, a.kind, a.status, a.default_resource, a.may_use_device,
       s.connected_apps, s.connection_days, s.idle_days,
       (SELECT may_connect FROM users WHERE id = $2),
       EXISTS (SELECT FROM members WHERE user_id = $2 AND role = 'owner')
FROM apps a, settings s
WHERE a.id = $1
