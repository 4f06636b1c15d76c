SELECT id, at, kind, is_refusal, actor, email, client_id, app_name, grant_id, detail
FROM account_events
WHERE ($1 IS NULL OR kind = $1 OR starts_with(kind, $1 || '.'))
  AND ($2 IS NULL OR email = $2 OR actor = $2)
  AND ($3 IS NULL OR app_id = $3)
  AND at >= $4 AND id < $5
ORDER BY id DESC
LIMIT $6
