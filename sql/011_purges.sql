-- A stretch of a workspace's ledger that has yet to be cleared of purged text. It holds hashes of
-- that text's paths and words, and only until it is done.
CREATE TABLE ledger_scrubs (
    id           bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    workspace_id uuid NOT NULL,
    after_at     timestamptz NOT NULL, -- with after_id, the last row that was looked at
    after_id     bigint NOT NULL DEFAULT 0,
    until        timestamptz NOT NULL,
    quoted_from  timestamptz NOT NULL, -- no call before this can have read the text
    is_main      boolean NOT NULL,     -- or else it is for the calls that were under way
    traces       bytea NOT NULL
);
