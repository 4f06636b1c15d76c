-- Each share gives its newest from the index. Judging a request's state is slow, so that is left
-- until the list has been cut, and done once.
SELECT id, share_name, path, bytes, CASE WHEN people IS NULL THEN 'link' ELSE 'people' END,
       people::text, reason, days, state, requester, app_name, created_at, expires_at,
       (SELECT count(*) FROM share_downloads WHERE request_id = r.id),
       sealed_token,
       -- Another connection could keep a link that outlives its own access.
       state = 'approved' AND ($2 IS NULL OR grant_id = $2),
       (extract(epoch FROM created_at) * 1000000)::bigint::text,
       (SELECT email FROM users WHERE id = adopter_id)
FROM (
    SELECT newest.id AS listed_id FROM share_readers reader, LATERAL (
        SELECT id, created_at FROM share_request_states
        WHERE share_id = reader.share_id
          AND ($4 IS NULL OR id = $4)
          AND ($5 IS NULL OR user_id = $5)
          AND ($6 IS NULL OR (share_id, path, bytes, modified_ns) = ($6, $7, $8, $9)
                             AND state IN ('pending', 'approved'))
          -- The status is quicker.
          AND ($10 IS NULL OR ($10 IN (status, 'expired', 'suspended') AND state = $10))
          AND ($11 = 0 OR created_at < timestamptz 'epoch' + $11 * interval '1 microsecond')
        ORDER BY created_at DESC
        LIMIT $12) newest
    WHERE reader.user_id = $1 AND ($3 IS NULL OR reader.workspace_id = $3)
    ORDER BY newest.created_at DESC
    LIMIT $12
) listed, LATERAL (SELECT * FROM share_request_states WHERE id = listed_id OFFSET 0) r
ORDER BY created_at DESC
