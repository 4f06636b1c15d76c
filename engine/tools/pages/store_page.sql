-- $1 workspace, $2 path, $3 the revision to replace or 0, $4 title, $5 digest, $6 body,
-- $7 person, $8 app, $9 action, $10 summary. Returns no row if the page is at another revision.
WITH saved AS (
    INSERT INTO pages (workspace_id, path, revision, updated_at, title, digest, body)
    VALUES ($1, $2, $3 + 1, clock_timestamp(), $4, $5, $6)
    ON CONFLICT (workspace_id, path) DO UPDATE
    SET revision = excluded.revision, updated_at = excluded.updated_at, title = excluded.title,
        digest = excluded.digest, body = excluded.body
    WHERE pages.revision = $3
    RETURNING id, revision, updated_at
)
INSERT INTO page_revisions
    (workspace_id, page_id, revision, at, user_id, app_id, action, summary, path, digest, body)
SELECT $1, id, revision, updated_at, $7, $8, $9, $10, $2, $5, $6 FROM saved
RETURNING page_id, revision
