INSERT INTO nodes (id, acknowledged, lease_until)
VALUES ($1, $2, clock_timestamp() + $3 * interval '1 millisecond')
ON CONFLICT (id) DO UPDATE
SET acknowledged = excluded.acknowledged, lease_until = excluded.lease_until
