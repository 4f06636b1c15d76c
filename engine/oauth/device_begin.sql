-- $1 digest, $2 user code, $3 app, $4 resource, $5 the scope asked for, $6 its life and $7 the
-- polling interval in seconds, $8 the most to keep. No row comes back if the user code is taken.
WITH made AS (
    INSERT INTO device_codes (digest, user_code, app_id, resource, scope, expires_at, interval_s)
    VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6), $7)
    ON CONFLICT (user_code) DO NOTHING
    RETURNING number
), dropped AS (
    DELETE FROM device_codes WHERE number <= (SELECT number FROM made) - $8
)
SELECT FROM made
