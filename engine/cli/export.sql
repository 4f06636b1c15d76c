-- $1 workspace. A large body is left to be fetched by itself, so that a batch of rows stays small.
DECLARE files NO SCROLL CURSOR FOR
SELECT false AS is_media, p.path, coalesce(f.name, p.path || '.md'), coalesce(f.has_bom, false),
       CASE WHEN octet_length(body) <= 65536 THEN body END
FROM pages p
LEFT JOIN page_files f USING (workspace_id, path)
WHERE workspace_id = $1
UNION ALL
SELECT true, path, coalesce(file_name, path), false,
       CASE WHEN octet_length(body) <= 65536 THEN body END
FROM media
WHERE workspace_id = $1
