-- $1 app, $2 kind, $3 URL, $4 seconds until the next try. A copy from another URL is dropped.
INSERT INTO app_copies AS c (app_id, kind, url, retry_at)
SELECT id, $2, $3, now() + $4 * interval '1 second' FROM apps WHERE id = $1
ON CONFLICT (app_id, kind) DO UPDATE
SET url = $3, body = CASE WHEN c.url = $3 THEN c.body END, retry_at = excluded.retry_at
WHERE c.retry_at <= now() OR c.url <> $3
RETURNING true
