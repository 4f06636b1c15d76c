-- $1 session, $2 to $7 the request, $8 its life in seconds, $9 the most that a session keeps.
WITH dropped AS (
    DELETE FROM authorization_requests
    WHERE id IN (SELECT id FROM authorization_requests WHERE session_id = $1
                 ORDER BY expires_at DESC OFFSET $9 - 1)
)
INSERT INTO authorization_requests (session_id, app_id, redirect_uri, redirect_uri_given, state,
                                    code_challenge, resource, expires_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, now() + $8 * interval '1 second')
RETURNING id
