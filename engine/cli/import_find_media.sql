-- $1 workspace, $2 path, $3 the file's digest, $4 its name
SELECT here.id IS NOT NULL, here.digest = $3, here.file_name = $4,
       CASE WHEN here.id IS NULL THEN moved.id IS NOT NULL ELSE here.file_name IS NULL END,
       here.id IS NULL AND moved.digest = $3
FROM (SELECT) one
LEFT JOIN media here ON here.workspace_id = $1 AND here.path = $2
LEFT JOIN media moved
    ON moved.id = (SELECT media_id FROM media_redirects WHERE workspace_id = $1 AND path = $2)
