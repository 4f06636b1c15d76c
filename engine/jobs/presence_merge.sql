-- $1 kind, $2 node, $3 the things of one of its processes, $4 whether they are news.
-- What it lacks, another process may have, or an nginx that is about to link again. So that is
-- marked, and goes if none names it in 5 s. After a silence the 5 s begin anew.
INSERT INTO presence AS known VALUES ($1, $2, $3::jsonb)
ON CONFLICT (kind, node) DO UPDATE
SET seen_at = now(),
    since = CASE WHEN is_in_touch(known.seen_at) THEN known.since ELSE now() END,
    (things, missed) = (
        SELECT coalesce(jsonb_object_agg(key, value), '{}'),
               jsonb_object_agg(key, missed_at) FILTER (WHERE missed_at IS NOT NULL)
        FROM jsonb_each(CASE WHEN $4 THEN known.things || excluded.things
                             ELSE excluded.things || known.things END),
             LATERAL (SELECT CASE WHEN excluded.things ? key THEN NULL
                                  WHEN known.seen_at < now() - interval '3 seconds' THEN now()
                                  ELSE coalesce((known.missed ->> key)::timestamptz, now())
                             END) mark (missed_at)
        WHERE missed_at IS NULL OR missed_at > now() - interval '5 seconds')
