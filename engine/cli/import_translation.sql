-- $1 to $6 are those of import_find_translation.sql, $7 the pages and $8 the texts.
WITH f AS (
    SELECT path, language, status, digest, decode(source, 'hex') AS source, page_id, body
    FROM unnest($2, $3, $4, $5, $6, $7, $8) f (path, language, status, digest, source, page_id, body)
), recorded AS (
    INSERT INTO translation_files SELECT $1, path, language, status, digest || source FROM f
    ON CONFLICT (workspace_id, path, language, status) DO UPDATE SET digests = excluded.digests
), collection AS (
    INSERT INTO translation_collections (workspace_id, language)
    SELECT DISTINCT $1, language FROM f WHERE status = 'approved'
    ON CONFLICT DO NOTHING
)
INSERT INTO translations AS t
    (workspace_id, page_id, language, status, source_revision, source_digest, digest, body)
SELECT $1, page_id, language, status,
       (SELECT coalesce(max(revision), 0) FROM page_revisions r
        WHERE (r.workspace_id, r.page_id) = ($1, f.page_id) AND r.digest = f.source),
       source, digest, body
FROM f
ON CONFLICT (workspace_id, page_id, language, status) DO UPDATE
SET updated_at = excluded.updated_at, source_revision = excluded.source_revision,
    source_digest = excluded.source_digest, digest = excluded.digest, body = excluded.body
WHERE (t.digest, t.source_digest) <> (excluded.digest, excluded.source_digest)
