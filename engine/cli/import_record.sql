-- The values are those of import_find.sql.
INSERT INTO page_files (workspace_id, path, digest, name, has_bom)
SELECT $1, * FROM unnest($2, $3, $4, $5)
ON CONFLICT (workspace_id, path) DO UPDATE
SET digest = excluded.digest, name = excluded.name, has_bom = excluded.has_bom
