-- $1 workspace, and for each file $2 its page's path, $3 language, $4 status, $5 digest and $6 its
-- source's in hex. The pages are locked.
SELECT page_id, here IS NOT NULL, here = file, here IS DISTINCT FROM imported, imported = file
FROM (SELECT n, p.id, f.digest || decode(f.source, 'hex'),
             (SELECT digest || source_digest FROM translations
              WHERE (workspace_id, page_id, language, status) = ($1, p.id, f.language, f.status)),
             (SELECT digests FROM translation_files
              WHERE (workspace_id, path, language, status) = ($1, f.path, f.language, f.status))
      FROM unnest($2, $3, $4, $5, $6) WITH ORDINALITY f (path, language, status, digest, source, n)
      LEFT JOIN LATERAL (SELECT id FROM pages WHERE (workspace_id, path) = ($1, f.path) OFFSET 0) p ON true
      OFFSET 0) digests (n, page_id, file, here, imported)
ORDER BY n
