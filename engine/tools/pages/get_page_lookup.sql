-- $1 workspaces, $2 paths. LIMIT keeps the subquery apart, so the plan is one probe for each call
-- however many there are. A long body is not fetched: it would hold up the other calls.
SELECT wanted.caller, page.revision, page.body
FROM unnest($1, $2) WITH ORDINALITY AS wanted (workspace_id, path, caller),
LATERAL (
    SELECT revision, body FROM pages
    WHERE workspace_id = wanted.workspace_id AND path = wanted.path
      AND octet_length(body) <= 65536
    LIMIT 1
) page
