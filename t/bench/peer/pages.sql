-- The peer's copy of the pages, kept uncompressed in the row, which is the fastest way to read them.
CREATE TABLE peer_pages (
    workspace_id uuid NOT NULL,
    path         text COLLATE "C" NOT NULL,
    body         text NOT NULL,
    PRIMARY KEY (workspace_id, path)
) WITH (toast_tuple_target = 8160);
GRANT SELECT ON peer_pages TO ngx_mcp;
