-- $1 kind, $2 node, $3 things, $4 whether they are news. Another process of the node may know better.
INSERT INTO presence VALUES ($1, $2, $3::jsonb)
ON CONFLICT (kind, node) DO UPDATE
SET seen_at = now(), things = CASE WHEN $4 THEN excluded.things ELSE presence.things END,
    told_at = CASE WHEN $4 AND excluded.things <> presence.things THEN now() ELSE presence.told_at END,
    since = CASE WHEN is_in_touch(presence.seen_at) THEN presence.since ELSE now() END
