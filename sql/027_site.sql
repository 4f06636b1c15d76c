-- A workspace's settings, its translations, and the copy of a remote catalogue of skills.

ALTER TABLE workspaces
    ADD display_name     text NOT NULL DEFAULT '',
    ADD purpose          text NOT NULL DEFAULT '',
    ADD default_language text NOT NULL DEFAULT '', -- of its pages; empty if nobody has said
    ADD languages        text[] NOT NULL DEFAULT '{}', -- of its translations; empty for any
    ADD serve_outdated   boolean NOT NULL DEFAULT true,
    ADD approver_role    member_role NOT NULL DEFAULT 'editor',
    ADD skills_folder    text NOT NULL DEFAULT 'skills',
    ADD widgets_folder   text NOT NULL DEFAULT 'widgets',
    ADD creator_id       uuid REFERENCES users ON DELETE SET NULL; -- if a tool made it
CREATE INDEX ON workspaces (creator_id) WHERE creator_id IS NOT NULL;

-- A page has a draft and an approved text at most in each language. They go by the page's id, so
-- they follow a move, and wait with a deleted page.
CREATE TABLE translations (
    workspace_id    uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    page_id         bigint NOT NULL,
    language        text COLLATE "C" NOT NULL,
    status          text COLLATE "C" NOT NULL CHECK (status IN ('approved', 'draft')),
    id              bigint NOT NULL DEFAULT nextval('page_ids'), -- its document in the search index
    updated_at      timestamptz NOT NULL DEFAULT now(),
    source_revision bigint NOT NULL, -- 0 if it was imported, and the page never had that text here
    source_digest   bytea NOT NULL, -- it is outdated while the page has another
    digest          bytea NOT NULL,
    body            bytea COMPRESSION lz4 NOT NULL,
    PRIMARY KEY (workspace_id, page_id, language, status)
);
-- With the page, since a plan that was made for an empty table may look for one row here.
CREATE INDEX ON translations (language, status, workspace_id, page_id);

-- What an import last took, so that the next can tell a changed file from a change made here.
CREATE TABLE translation_files (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    path         text COLLATE "C" NOT NULL,
    language     text COLLATE "C" NOT NULL,
    status       text COLLATE "C" NOT NULL,
    digests      bytea NOT NULL, -- its digest, then its source_digest
    PRIMARY KEY (workspace_id, path, language, status)
);

-- A language's search collection. It outlives its translations, so that a purge can clear it.
CREATE TABLE translation_collections (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    language     text COLLATE "C" NOT NULL,
    id           uuid NOT NULL DEFAULT gen_random_uuid(),
    PRIMARY KEY (workspace_id, language)
);

CREATE FUNCTION unindex_translation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH gone AS (
        DELETE FROM search_chunks WHERE document = OLD.id RETURNING collection, id
    ), upkeep AS (
        INSERT INTO jobs (kind, subject) SELECT 'search', collection FROM gone LIMIT 1)
    INSERT INTO search_pending TABLE gone;
    RETURN NULL;
END $$;

CREATE TRIGGER unindex AFTER DELETE ON translations
    FOR EACH ROW EXECUTE FUNCTION unindex_translation();

-- The one definition of which translations readers get. OFFSET 0 makes it a probe for each page,
-- even in a plan that was made while the tables were tiny.
CREATE VIEW translation_states AS
SELECT p.workspace_id, p.path, t.language, t.status, t.updated_at, t.source_revision, t.digest, t.body,
       t.source_digest <> p.digest AS is_outdated,
       t.status = 'approved' AND t.language <> w.default_language
           AND (w.languages = '{}' OR t.language = ANY (w.languages))
           AND (w.serve_outdated OR t.source_digest = p.digest) AS is_served
FROM pages p,
LATERAL (SELECT * FROM translations WHERE (workspace_id, page_id) = (p.workspace_id, p.id) OFFSET 0) t,
LATERAL (SELECT * FROM workspaces WHERE id = t.workspace_id OFFSET 0) w;

-- What the engine last fetched. Rows of another catalogue than the file names are not read.
CREATE TABLE catalogue_files (
    catalogue text NOT NULL,
    kind      text NOT NULL,
    name      text COLLATE "C" NOT NULL,
    url       text NOT NULL,
    is_due    boolean NOT NULL DEFAULT true,
    body      text,
    PRIMARY KEY (catalogue, kind, name)
);
