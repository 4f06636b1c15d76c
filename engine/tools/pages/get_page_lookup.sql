-- $1 workspaces, $2 paths, $3 remembered versions. LIMIT keeps the subquery apart, so the plan is
-- one probe for each call. A long body is not fetched: it would hold up the other calls.
SELECT wanted.caller, page.version, page.id, page.revision,
       CASE WHEN page.version IS DISTINCT FROM wanted.version AND octet_length(page.body) <= 65536
            THEN page.body END
FROM unnest($1, $2, $3) WITH ORDINALITY AS wanted (workspace_id, path, version, caller),
LATERAL (
    SELECT version, id, revision, body FROM pages
    WHERE workspace_id = wanted.workspace_id AND path = wanted.path
    LIMIT 1
) page
