-- $1 workspace, $2 path, $3 revision or 0, $4 bytes to skip, $5 bytes to take
SELECT p.revision, r.revision, r.digest, octet_length(r.body),
       substring(r.body FROM $4::int + 1 FOR $5::int)
FROM pages p
LEFT JOIN page_revisions r
    ON r.workspace_id = $1 AND r.page_id = p.id AND r.revision = coalesce(nullif($3, 0), p.revision)
WHERE p.workspace_id = $1 AND p.path = $2
