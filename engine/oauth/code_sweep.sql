-- Returns the client of each code, and of each token, that was never used, and whether it is a token.
WITH abandoned AS (
    DELETE FROM authorization_codes
    WHERE NOT followed_up AND expires_at < now() AND grant_id IS NULL
    RETURNING app_id
), redeemed AS (
    UPDATE authorization_codes SET followed_up = true
    WHERE NOT followed_up AND expires_at < now() - interval '5 minutes' AND grant_id IS NOT NULL
    RETURNING grant_id
)
SELECT client_id, false FROM abandoned JOIN apps ON id = app_id
UNION ALL
SELECT client_id, true FROM redeemed JOIN grants g ON g.id = grant_id JOIN apps a ON a.id = g.app_id
WHERE last_used_at IS NULL AND ended_at IS NULL
