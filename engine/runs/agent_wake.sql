-- $1 an agent with no run under way, $2 whether its time has come. It takes all the agent's events.
-- Embeddings are made later, by a job, so their event is put down to the last change before it.
WITH taken AS (
    DELETE FROM outbox WHERE subscriber_id = $1
    RETURNING workspace_id, event, at, data,
              coalesce(run_id, (data ->> 'request_id')::uuid,
                       (SELECT r.run_id FROM page_revisions r
                        WHERE outbox.data ->> 'cause' = 'embeddings'
                          AND r.workspace_id = outbox.workspace_id AND r.at <= outbox.at
                        ORDER BY r.at DESC LIMIT 1)) AS cause
), news AS (
    SELECT taken.*, lineage FROM taken LEFT JOIN runs ON runs.id = cause
    WHERE NOT coalesce($1 = ANY (lineage), false)
), shown AS (
    SELECT string_agg((jsonb_build_object('event', event, 'at', at) || data)::text
                      || CASE WHEN event = 'search.no_result' AND data ->> 'tool' IN ('search', 'ask_docs')
                              THEN coalesce(' ' || left(arguments_of(workspace_id, at, data), 500), '')
                              ELSE '' END, E'\n' ORDER BY at) AS lines
    FROM (SELECT * FROM news ORDER BY at DESC LIMIT 100) latest
), begun AS (
    INSERT INTO runs (workspace_id, grant_id, user_id, door, toolsets, deny_tools, kind, orders,
                      agent_id, initiator, events, lineage)
    SELECT a.workspace_id, g.id, g.user_id, a.door, a.toolsets, a.deny_tools, a.kind, a.orders,
           a.id, CASE WHEN $2 THEN 'schedule' ELSE 'event' END,
           (SELECT count(*) FROM news) || E' in all. The latest:\n' || lines,
           a.id || ARRAY(SELECT DISTINCT unnest(lineage) FROM news)
    FROM shown, agents a JOIN subscribers s USING (id) JOIN grants g ON g.id = s.grant_id
    WHERE a.id = $1 AND ($2 OR lines IS NOT NULL) AND is_backed(a.workspace_id, g.id, NULL)
      AND is_present('doors', a.door) IS NOT FALSE
    RETURNING id
)
INSERT INTO jobs (kind, subject) SELECT 'run', id FROM begun
