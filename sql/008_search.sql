-- The search index. A collection is a workspace's pages. Terms are 64-bit hashes, never text.

CREATE TABLE search_chunks (
    collection   uuid NOT NULL,
    id           bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    document     bigint NOT NULL,
    digest       bigint NOT NULL, -- of the four texts; an edit keeps the chunks that it spares
    path         text NOT NULL,
    title        text NOT NULL,
    heading_path text NOT NULL,
    body         text COMPRESSION lz4 NOT NULL,
    PRIMARY KEY (collection, id)
) WITH (toast_tuple_target = 8160);
CREATE INDEX ON search_chunks (document);

-- Changes that are in no segment yet. Writers only ever add to it, so they never wait.
CREATE TABLE search_pending (
    collection uuid NOT NULL,
    chunk      bigint NOT NULL,
    -- Each a term and its impact. It is empty if a load left the weighing to the fold, and NULL
    -- records that the chunk was removed.
    terms      bytea
) WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0,
        autovacuum_vacuum_threshold = 2000);
CREATE INDEX ON search_pending (collection, chunk);

CREATE TABLE search_segments (
    collection  uuid NOT NULL,
    id          bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    size        bigint NOT NULL, -- in chunks, 65,535 at most
    removed     bigint NOT NULL DEFAULT 0, -- how many of them may be gone
    weeded      bigint NOT NULL DEFAULT 0, -- what `removed` was when a purge cleared its postings
    bytes       bigint NOT NULL DEFAULT 0, -- of its postings
    made_at     timestamptz NOT NULL DEFAULT now(),
    first_chunk bigint NOT NULL,
    last_chunk  bigint NOT NULL,
    is_run      boolean NOT NULL, -- its chunks are first_chunk, first_chunk + 1...
    chunks      bytea NOT NULL, -- their ids, 8 bytes each; a posting names a place in this list
    PRIMARY KEY (collection, id)
);

CREATE TABLE search_postings (
    collection uuid NOT NULL,
    term       bigint NOT NULL,
    segment    bigint NOT NULL,
    postings   bytea NOT NULL, -- 3 bytes each, a place and an impact, the highest impact first
    PRIMARY KEY (collection, term, segment)
) WITH (toast_tuple_target = 8160);
CREATE INDEX ON search_postings (segment, term);

-- Left uncompressed, so that a query can read just a part.
ALTER TABLE search_segments ALTER chunks SET STORAGE EXTERNAL;
ALTER TABLE search_postings ALTER postings SET STORAGE EXTERNAL;
ALTER TABLE search_pending ALTER terms SET STORAGE EXTERNAL;

CREATE FUNCTION unindex_page() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH gone AS (
        DELETE FROM search_chunks WHERE document = OLD.id RETURNING collection, id
    ), to_embed AS (
        INSERT INTO vector_work SELECT s.id, gone.id FROM gone JOIN vector_spaces s USING (collection))
    INSERT INTO search_pending SELECT collection, id FROM gone;
    INSERT INTO jobs (kind, subject) VALUES ('search', OLD.workspace_id);
    INSERT INTO jobs (kind, subject)
    SELECT 'embed', collection FROM vector_spaces WHERE collection = OLD.workspace_id;
    RETURN NULL;
END $$;

CREATE TRIGGER unindex AFTER DELETE ON pages FOR EACH ROW EXECUTE FUNCTION unindex_page();
