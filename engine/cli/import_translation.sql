-- $1 to $7 are those of import_find_translation.sql, and $8 is the text.
WITH recorded AS (
    INSERT INTO translation_files VALUES ($1, $3, $4, $5, $6 || decode($7, 'hex'))
    ON CONFLICT (workspace_id, path, language, status) DO UPDATE SET digests = excluded.digests
), collection AS (
    INSERT INTO translation_collections (workspace_id, language) SELECT $1, $4 WHERE $5 = 'approved'
    ON CONFLICT DO NOTHING
)
INSERT INTO translations AS t
    (workspace_id, page_id, language, status, source_revision, source_digest, digest, body)
SELECT $1, $2, $4, $5, coalesce(max(revision), 0), decode($7, 'hex'), $6, $8
FROM page_revisions
WHERE workspace_id = $1 AND page_id = $2 AND digest = decode($7, 'hex')
ON CONFLICT (workspace_id, page_id, language, status) DO UPDATE
SET updated_at = excluded.updated_at, source_revision = excluded.source_revision,
    source_digest = excluded.source_digest, digest = excluded.digest, body = excluded.body
WHERE (t.digest, t.source_digest) <> (excluded.digest, excluded.source_digest)
