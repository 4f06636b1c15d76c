-- Repositories and sites that a workspace has connected, and the state of their mirrors.

CREATE TABLE sources (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id           uuid PRIMARY KEY,
    name         text COLLATE "C" NOT NULL,
    url          text NOT NULL,
    scope        text NOT NULL, -- the address below which it lies, with no closing slash

    -- A site's.
    sitemaps text, -- space-separated; NULL if it is crawled

    -- A repository's.
    api          text, -- the token is for this address alone
    repository   text,
    ref          text, -- NULL for the default branch
    folder       text,
    sealed_token bytea,
    is_private   boolean NOT NULL DEFAULT false, -- as GitHub last said; also a site on an intranet
    may_publish  boolean NOT NULL DEFAULT false, -- an owner lets a public workspace mirror it anyway

    -- For is_backed(): who last set it up, and who stands behind its token.
    grant_id         uuid REFERENCES grants ON DELETE SET NULL,
    adopted_by       uuid REFERENCES users ON DELETE SET NULL,
    token_grant_id   uuid REFERENCES grants ON DELETE SET NULL,
    token_adopted_by uuid REFERENCES users ON DELETE SET NULL,

    mirror_to text,   -- a folder of pages; NULL if it is not mirrored
    period_s  bigint, -- NULL if it syncs only on demand
    due_at    timestamptz, -- of the next sync, or the next step of this one

    -- The latest sync. A step that finds another number here throws its work away.
    run          bigint NOT NULL DEFAULT 0,
    is_syncing   boolean NOT NULL DEFAULT false,
    wants_again  boolean NOT NULL DEFAULT false, -- one was asked for after this began
    found        bigint NOT NULL DEFAULT 0,
    waits        integer NOT NULL DEFAULT 0, -- times in a row that it was told to come back later
    error        text,
    finished_at  timestamptz,
    succeeded_at timestamptz,
    UNIQUE (workspace_id, name),
    UNIQUE (workspace_id, url)
);
CREATE INDEX ON sources (due_at);
CREATE INDEX ON sources (grant_id);
CREATE INDEX ON sources (token_grant_id);

CREATE FUNCTION source_is_backed(s sources) RETURNS boolean LANGUAGE sql STABLE
RETURN is_backed(s.workspace_id, s.grant_id, s.adopted_by)
   AND (s.sealed_token IS NULL OR is_backed(s.workspace_id, s.token_grant_id, s.token_adopted_by));

-- A sync writes pages, which a connection in audit mode may not.
CREATE FUNCTION source_may_sync(s sources) RETURNS boolean LANGUAGE sql STABLE
RETURN source_is_backed(s) AND (is_backed(s.workspace_id, NULL, s.adopted_by)
                                OR NOT (SELECT audit_mode FROM grant_states WHERE id = s.grant_id));

-- What a sync has come upon: files and web pages, and the trees and sitemaps that list them.
CREATE TABLE source_items (
    source_id     uuid NOT NULL REFERENCES sources ON DELETE CASCADE,
    key           text COLLATE "C" NOT NULL, -- a file's path or a URL; empty for where a sync begins
    run           bigint NOT NULL,           -- the last sync that found it
    place         bigint NOT NULL,           -- in that sync's order
    is_listing    boolean NOT NULL,
    is_pending    boolean NOT NULL,
    version       text, -- as it is listed: a git id, or a sitemap's lastmod
    saved_version text,
    validator     text, -- the header that asks whether it has changed
    links         text, -- space-separated, so that a crawl can pass through an unchanged page
    path          text COLLATE "C", -- of its page
    problem       text,
    is_gone       boolean NOT NULL DEFAULT false, -- its page goes if the sync is complete
    offer         text,  -- a site's new text for its page, which waits for the other answers
    answer        bytea, -- a digest of that text or of a redirect, until they have been compared
    words         text,  -- these two are the offer's gist (engine/sources/gist.h), for as long
    loss          text,
    PRIMARY KEY (source_id, key)
);
CREATE INDEX ON source_items (source_id, place) WHERE is_pending;
CREATE INDEX ON source_items (source_id, place) WHERE problem IS NOT NULL;
CREATE INDEX ON source_items (source_id, path);
CREATE INDEX ON source_items (source_id) WHERE offer IS NOT NULL AND answer IS NULL;

-- Only that source's sync can change the page.
ALTER TABLE pages ADD source_id uuid REFERENCES sources ON DELETE SET NULL;
CREATE INDEX ON pages (source_id) WHERE source_id IS NOT NULL;
