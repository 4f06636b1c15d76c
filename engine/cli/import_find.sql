-- $1 workspace, $2 path, $3 the digest of the file's text, $4 its name, $5 whether it has a BOM
SELECT p.id, p.revision,
       p.digest = $3 AS page_matches_file,
       p.digest = f.digest AS page_is_as_imported,
       f.digest = $3 AS file_is_as_imported,
       (f.digest, f.name, f.has_bom) = ($3, $4, $5) AS file_is_recorded
FROM pages p
LEFT JOIN page_files f ON f.workspace_id = $1 AND f.path = $2
WHERE p.workspace_id = $1 AND p.path = $2
