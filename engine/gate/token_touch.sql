-- It never waits: a grant that is locked is being touched by another node, or being changed.
UPDATE grants SET last_used_at = now()
WHERE id = ANY (ARRAY(SELECT id FROM grants WHERE id = ANY ($1) FOR NO KEY UPDATE SKIP LOCKED))
