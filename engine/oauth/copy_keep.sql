-- $1 app, $2 kind, $3 URL, $4 body, $5 seconds for which it is fresh, $6 and then still usable.
UPDATE app_copies
SET body         = $4,
    fresh_until  = now() + $5 * interval '1 second',
    usable_until = now() + ($5 + $6) * interval '1 second'
WHERE app_id = $1 AND kind = $2 AND url = $3
