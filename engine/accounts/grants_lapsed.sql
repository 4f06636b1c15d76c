-- $1 a person, or NULL for everyone.
WITH ended AS (
    UPDATE grants g SET ended_at = s.ends_at, end_reason = s.end_reason
    FROM grant_states s
    WHERE s.id = g.id AND g.ended_at IS NULL AND s.end_reason IN ('expired', 'idle')
      AND ($1::uuid IS NULL OR g.user_id = $1)
    RETURNING s.*
)
INSERT INTO account_events (kind, user_id, email, app_id, client_id, app_name, grant_id, detail)
SELECT 'connection.ended', user_id, email, app_id, client_id, app_name, id, end_reason FROM ended
