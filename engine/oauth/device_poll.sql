-- $1 digest, $2 app. A poll may be a second early, since the last one may have been delayed.
SELECT id, expires_at <= now(), is_denied, user_id, scope, resource, workspace_ids,
       polled_at > now() - make_interval(secs => interval_s - 1)
FROM device_codes
WHERE digest = $1 AND app_id = $2
FOR UPDATE
