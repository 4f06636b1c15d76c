INSERT INTO account_links (user_id, digest, expires_at)
SELECT id, $2, now() + CASE WHEN password_hash IS NULL THEN interval '7 days' ELSE '1 day' END
FROM users WHERE id = $1 AND disabled_at IS NULL FOR SHARE
ON CONFLICT (user_id) DO UPDATE SET digest = excluded.digest, expires_at = excluded.expires_at
RETURNING expires_at
