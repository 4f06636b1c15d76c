-- $1 workspace, $2 path, $3 digest, $4 the file's name, $5 the path's name, $6 body
INSERT INTO media (workspace_id, path, digest, file_name, name, body, updated_at)
VALUES ($1, $2, $3, $4, $5, $6, statement_timestamp())
ON CONFLICT (workspace_id, path) DO UPDATE
SET digest = excluded.digest, file_name = excluded.file_name, body = excluded.body,
    updated_at = excluded.updated_at
