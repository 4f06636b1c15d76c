-- $1 name, $2 the subject's digest, $3 the window in seconds.
INSERT INTO throttles AS t (name, slot, count, resets_at)
VALUES ($1, throttle_slot($2), 1, now() + $3 * interval '1 second')
ON CONFLICT (name, slot) DO UPDATE
SET count     = CASE WHEN t.resets_at > now() THEN t.count + 1 ELSE 1 END,
    resets_at = CASE WHEN t.resets_at > now() THEN t.resets_at ELSE excluded.resets_at END
