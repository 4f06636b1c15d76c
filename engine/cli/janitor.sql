DELETE FROM access_tokens WHERE digest IN (
    SELECT digest FROM access_tokens WHERE expires_at < now() FOR UPDATE SKIP LOCKED);
-- A node that finds a gap in the numbers empties its caches.
DELETE FROM revocations WHERE at < now() - interval '1 hour';
DELETE FROM nodes WHERE lease_until < now() - interval '1 hour';
-- An hour in which every node was out of touch says nothing about any one of them.
DELETE FROM presence silent WHERE seen_at < now() - interval '1 hour' AND EXISTS (
    SELECT FROM presence
    WHERE kind = silent.kind AND is_in_touch(seen_at) AND since < now() - interval '1 hour');
DELETE FROM grants WHERE id IN (
    SELECT id FROM grants WHERE ended_at < now() - interval '30 days' AND issuer_scope IS NULL
    LIMIT 10000 FOR UPDATE SKIP LOCKED);
DELETE FROM account_links WHERE expires_at < now();
DELETE FROM account_events WHERE is_refusal AND at < now() - interval '90 days';
DELETE FROM changes WHERE at < now() - interval '15 minutes';
DELETE FROM site_servers WHERE until < now();
DELETE FROM site_passes WHERE expires_at < now();
DELETE FROM approvals WHERE expires_at < now();
DELETE FROM upstream_sessions WHERE expires_at < now() - interval '1 hour';
DELETE FROM share_requests WHERE expires_at < now() - interval '1 year';
