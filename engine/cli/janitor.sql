DELETE FROM access_tokens WHERE digest IN (
    SELECT digest FROM access_tokens WHERE expires_at < now() FOR UPDATE SKIP LOCKED);
-- A node that finds a gap in the numbers empties its caches.
DELETE FROM revocations WHERE at < now() - interval '1 hour';
DELETE FROM nodes WHERE lease_until < now() - interval '1 hour';
