-- What the filters offer: the tools, outcomes and apps of workspace $1's latest counts.
WITH latest AS (
    SELECT subject, tool, outcome FROM ledger_counts
    WHERE workspace_id = $1 AND is_daily AND subject = app_id AND bucket < $2
    ORDER BY bucket DESC LIMIT 5000
)
SELECT (SELECT json_agg(DISTINCT tool) FROM (SELECT DISTINCT tool FROM latest) t),
       (SELECT json_agg(DISTINCT outcome) FROM (SELECT DISTINCT outcome FROM latest) o),
       (SELECT json_agg(json_build_object('id', id, 'name', left(name, 40), 'is_chosen', id = $3)
                        ORDER BY name, id)
        FROM apps WHERE id = ANY (ARRAY(SELECT DISTINCT subject FROM latest LIMIT 200) || $3))
