-- A page that was read whole is already in its history, so the ledger does not store it again.
-- chr(1), which JSON never has, marks its place in the frame. A revision that is gone was purged:
-- before a deleted page expires, the ledger gets its own copy.
CREATE FUNCTION fill_frame(frame text, workspace uuid, page bigint, number bigint) RETURNS text
LANGUAGE sql STABLE
RETURN coalesce(
    (SELECT replace(frame, chr(1), left(right(to_json(convert_from(body, 'UTF8'))::text, -1), -1))
     FROM page_revisions WHERE (workspace_id, page_id, revision) = (workspace, page, number)),
    '{"purged":true}');

-- The ledger as people read it. Arguments and result are JSON.
CREATE VIEW ledger_calls AS
SELECT l.id, l.at, l.workspace_id, w.slug AS workspace, l.user_id, n.name AS email,
       l.app_id, a.client_id, a.name AS app, l.grant_id, l.tool, l.initiator, l.outcome,
       l.duration_us, l.arguments,
       coalesce(l.result, (
           SELECT CASE WHEN l.quoted_page IS NULL THEN p.body
                       ELSE fill_frame(p.body, l.workspace_id, l.quoted_page, l.quoted_revision) END
           FROM ledger_payloads p
           WHERE (p.workspace_id, p.day, p.digest) =
                 (l.workspace_id, (l.at AT TIME ZONE 'UTC')::date, l.result_digest))
       ) AS result, l.request_id, l.traceparent, l.billing_class, l.price, l.deducted
FROM ledger l
LEFT JOIN workspaces w ON w.id = l.workspace_id
LEFT JOIN ledger_names n ON n.id = l.user_id
LEFT JOIN apps a ON a.id = l.app_id;
