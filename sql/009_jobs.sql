-- Background work. Nothing here is unique, so writers that ask for the same job never wait for
-- each other: the node that claims a job folds its duplicates into it.
CREATE TABLE jobs (
    id         bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    kind       text NOT NULL,
    subject    text NOT NULL DEFAULT '',
    run_at     timestamptz NOT NULL DEFAULT now(),
    attempts   integer NOT NULL DEFAULT 0, -- begun since it last succeeded
    last_error text
);
CREATE INDEX ON jobs (run_at);
CREATE INDEX ON jobs (kind, subject, run_at);
