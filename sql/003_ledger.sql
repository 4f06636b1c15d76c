-- One row for each tool call, in a partition for each UTC day. There are no foreign keys: a
-- record outlives the person, app and workspace that it names.

CREATE TABLE ledger (
    at            timestamptz NOT NULL,
    id            bigint NOT NULL GENERATED ALWAYS AS IDENTITY (CACHE 1000),
    workspace_id  uuid, -- NULL unless the caller is a member of the workspace that was named
    user_id       uuid,
    app_id        uuid,
    grant_id      uuid,
    request_id    uuid, -- $mcp_request_id
    duration_us   bigint NOT NULL,
    tool          text NOT NULL,
    initiator     text NOT NULL, -- agent, console, schedule or event
    outcome       text NOT NULL, -- ok, or the refusal's error; outcome_unknown while it acts outside
    arguments     text COMPRESSION lz4 NOT NULL,
    result        text COMPRESSION lz4, -- NULL when it is in ledger_payloads
    result_digest bytea,
    quoted_page   bigint, -- with these two, the payload is a frame around that revision's text
    quoted_revision bigint,
    traceparent   text,
    found_nothing boolean NOT NULL DEFAULT false, -- it is a search that had no result
    billing_class text, -- these three are NULL unless the call was metered
    price         bigint,
    deducted      bigint
) PARTITION BY RANGE (at);
CREATE INDEX ON ledger (workspace_id, at);
CREATE INDEX ON ledger (user_id, grant_id, at);
CREATE INDEX ON ledger (at) WHERE outcome = 'outcome_unknown';
CREATE INDEX ON ledger (workspace_id, at) WHERE found_nothing;

-- Agents read the same things again and again, so a large result is kept once a day.
CREATE TABLE ledger_payloads (
    workspace_id uuid NOT NULL,
    day          date NOT NULL,
    digest       bytea NOT NULL,
    body         text COMPRESSION lz4 NOT NULL,
    PRIMARY KEY (workspace_id, day, digest)
) PARTITION BY RANGE (day);

ALTER TABLE settings ADD ledger_days integer NOT NULL DEFAULT 90 CHECK (ledger_days > 0);

-- Who the ledger's ids stood for. It stays when a person is removed.
CREATE TABLE ledger_names (
    id   uuid PRIMARY KEY,
    name text NOT NULL
);

CREATE FUNCTION remember_name() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ledger_names VALUES (NEW.id, NEW.email)
    ON CONFLICT (id) DO UPDATE SET name = excluded.name;
    RETURN NULL;
END $$;

CREATE TRIGGER remember_name AFTER INSERT OR UPDATE OF email ON users
    FOR EACH ROW EXECUTE FUNCTION remember_name();

-- Makes the partitions from the day before `around` to a week after it. Attaching a finished
-- table, unlike CREATE ... PARTITION OF, does not hold up the calls that are being recorded.
CREATE FUNCTION prepare_ledger(around timestamptz) RETURNS void
LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
    day date;
    parent text;
    child text;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('ngx_mcp ledger partitions'));
    FOR day IN SELECT around::date + n FROM generate_series(-1, 7) n LOOP
        FOREACH parent IN ARRAY ARRAY['ledger', 'ledger_payloads'] LOOP
            child := parent || to_char(day, '_YYYYMMDD');
            CONTINUE WHEN to_regclass(child) IS NOT NULL;
            EXECUTE format('CREATE TABLE %I (LIKE %I INCLUDING COMPRESSION)', child, parent);
            EXECUTE format('ALTER TABLE %I ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                           parent, child, day, day + 1);
        END LOOP;
    END LOOP;
END $$;
