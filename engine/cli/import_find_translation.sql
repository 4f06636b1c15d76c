-- $1 workspace, $2 page, $3 its path, $4 language, $5 status, $6 the file's digest, $7 its source's
-- in hex, $8 the most languages that a workspace may have
SELECT here IS NOT NULL, here = file, here IS DISTINCT FROM imported, imported = file,
       EXISTS (SELECT FROM translations WHERE workspace_id = $1 AND language = $4)
           OR (SELECT count(DISTINCT language) FROM translations WHERE workspace_id = $1) < $8
FROM (SELECT $6 || decode($7, 'hex'),
             (SELECT digest || source_digest FROM translations
              WHERE (workspace_id, page_id, language, status) = ($1, $2, $4, $5)),
             (SELECT digests FROM translation_files
              WHERE (workspace_id, path, language, status) = ($1, $3, $4, $5))
      OFFSET 0) digests (file, here, imported)
