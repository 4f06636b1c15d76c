-- Pages, their history, and the search index.

-- A live page as it is now, so that a read is one probe of the key. Bodies are UTF-8 kept as
-- bytes, which Postgres can slice without counting characters. A small one stays in its row.
CREATE TABLE pages (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    -- It stays when the path changes. It counts across tenants, so it is never shown.
    id           bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    revision     bigint NOT NULL,
    updated_at   timestamptz NOT NULL,
    path         text COLLATE "C" NOT NULL,
    title        text NOT NULL,
    digest       bytea NOT NULL, -- SHA-256 of the body
    body         bytea COMPRESSION lz4 NOT NULL,
    PRIMARY KEY (workspace_id, path),
    UNIQUE (workspace_id, id)
) WITH (toast_tuple_target = 8160);

-- Every version, the current one too. History outlives the page, the person and the app.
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
CREATE INDEX ON page_revisions (workspace_id, at);

-- The file that a page was last imported from.
CREATE TABLE page_files (
    workspace_id uuid NOT NULL,
    page_id      bigint NOT NULL,
    has_bom      boolean NOT NULL, -- the body leaves it out
    name         text NOT NULL,    -- below the imported folder, spelled as on disk
    digest       bytea NOT NULL,   -- of the body that it gave
    PRIMARY KEY (workspace_id, page_id),
    FOREIGN KEY (workspace_id, page_id) REFERENCES pages (workspace_id, id) ON DELETE CASCADE
);

CREATE TABLE page_chunks (
    workspace_id uuid NOT NULL,
    page_id      bigint NOT NULL,
    ordinal      bigint NOT NULL,
    words        tsvector NOT NULL,
    heading_path text NOT NULL,
    body         text COMPRESSION lz4 NOT NULL,
    PRIMARY KEY (workspace_id, page_id, ordinal),
    FOREIGN KEY (workspace_id, page_id) REFERENCES pages (workspace_id, id) ON DELETE CASCADE
) WITH (toast_tuple_target = 8160);
-- A search reads the whole pending list once for each word, so the list is kept short.
CREATE INDEX ON page_chunks USING gin (words) WITH (gin_pending_list_limit = 512);
