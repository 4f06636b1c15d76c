-- Pages, their history and links, media, and the search index.

CREATE SEQUENCE page_ids;

-- A live page as it is now, so that a read is one probe of the key. Bodies are UTF-8 kept as
-- bytes, which Postgres can slice without counting characters. A small one stays in its row.
CREATE TABLE pages (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    -- It stays when the path changes. It counts across tenants, so it is never shown.
    id           bigint NOT NULL DEFAULT nextval('page_ids'),
    revision     bigint NOT NULL,
    updated_at   timestamptz NOT NULL,
    path         text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL, -- from path_link_name(), for wiki links and suggestions
    title        text NOT NULL,
    digest       bytea NOT NULL, -- SHA-256 of the body
    body         bytea COMPRESSION lz4 NOT NULL,
    -- What an engine remembers of the page holds while this does. The key alone can tell.
    version      bytea GENERATED ALWAYS AS
                 (int8send(id) || int8send(revision) || substr(digest, 1, 16)) STORED,
    PRIMARY KEY (workspace_id, path) INCLUDE (version),
    -- Only the key may serve a search by workspace alone. While workspaces look small, a plan
    -- would take any such index to find a path, and then read a large workspace whole.
    UNIQUE (id, workspace_id)
) WITH (toast_tuple_target = 8160);
CREATE INDEX ON pages (workspace_id, name) WHERE name IS NOT NULL;

-- Every version, the current one too. History outlives the page, the person and the app. A move
-- and a deletion are revisions as well. The numbers rise, but may skip.
CREATE TABLE page_revisions (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    page_id      bigint NOT NULL,
    revision     bigint NOT NULL,
    at           timestamptz NOT NULL,
    user_id      uuid, -- both are NULL for the command line
    app_id       uuid,
    action       text NOT NULL, -- the tool or command
    summary      text,
    path         text COLLATE "C" NOT NULL,
    digest       bytea NOT NULL,
    body         bytea COMPRESSION lz4 NOT NULL,
    PRIMARY KEY (workspace_id, page_id, revision)
);
-- Compressed in its row if it fits there, which spares a write the TOAST table and its index.
ALTER TABLE page_revisions ALTER body SET STORAGE MAIN;
CREATE INDEX ON page_revisions (workspace_id, at, path) WHERE at IS NOT NULL; -- as for names

-- A deleted page has left `pages`, so no tool can come upon it. Its body is its last revision.
CREATE TABLE deleted_pages (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id           bigint NOT NULL,
    revision     bigint NOT NULL, -- the deletion's
    deleted_at   timestamptz NOT NULL,
    path         text COLLATE "C" NOT NULL,
    title        text NOT NULL,
    PRIMARY KEY (workspace_id, id)
);
CREATE INDEX ON deleted_pages (workspace_id, deleted_at);

-- The last page to have left a path, by a move or a deletion. While that page lives, the path
-- leads to it, unless another has taken the path. That one counts on from this revision, so a
-- writer who read the old page cannot replace the new one.
CREATE TABLE page_redirects (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    page_id      bigint NOT NULL,
    revision     bigint NOT NULL,
    path         text COLLATE "C" NOT NULL,
    PRIMARY KEY (workspace_id, path)
);
CREATE INDEX ON page_redirects (page_id);

-- The file that was last imported at a path. It stays when the page leaves, so that an import
-- does not bring the page back.
CREATE TABLE page_files (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    has_bom      boolean NOT NULL, -- the body leaves it out
    path         text COLLATE "C" NOT NULL,
    name         text NOT NULL,    -- below the imported folder, spelled as on disk
    digest       bytea,            -- of the body that it gave; NULL if a move made the name up
    PRIMARY KEY (workspace_id, path)
);

-- Images and other files that pages refer to. A path keeps its extension.
CREATE TABLE media (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id           bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE,
    updated_at   timestamptz NOT NULL,
    path         text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    file_name    text, -- as on disk; NULL once it has been moved
    digest       bytea NOT NULL,
    body         bytea COMPRESSION lz4 NOT NULL,
    PRIMARY KEY (workspace_id, path)
);
CREATE INDEX ON media (workspace_id, name);

CREATE TABLE media_redirects (
    workspace_id uuid NOT NULL,
    media_id     bigint NOT NULL REFERENCES media (id) ON DELETE CASCADE,
    path         text COLLATE "C" NOT NULL,
    PRIMARY KEY (workspace_id, path)
);
CREATE INDEX ON media_redirects (media_id);

-- What a live page's links ask for, once each. What they get depends on which pages and media
-- there are at the time: see link_target(). A column that does not apply is empty.
CREATE TABLE page_links (
    workspace_id uuid NOT NULL,
    page_id      bigint NOT NULL,
    target       text COLLATE "C" NOT NULL, -- the path as seen from the page's folder
    fallback     text COLLATE "C" NOT NULL, -- as a site generator or a wiki would see it
    name         text COLLATE "C" NOT NULL, -- a wiki link's, which may lie in any folder
    label        text COLLATE "C" NOT NULL, -- the name after its |, where GitHub puts the page
    FOREIGN KEY (workspace_id, page_id) REFERENCES pages (workspace_id, id) ON DELETE CASCADE
);
CREATE INDEX ON page_links (page_id);
CREATE INDEX ON page_links (workspace_id, target);
CREATE INDEX ON page_links (fallback, workspace_id) WHERE fallback <> '';
CREATE INDEX ON page_links (name, workspace_id) WHERE name <> '';
CREATE INDEX ON page_links (label, workspace_id) WHERE label <> '';
