-- Background runs, the agents that start them, and the hooks of ask_docs.

-- An endpoint, as nginx last announced it. A run is held both to this and to
-- what the endpoint allowed at its start.
CREATE TABLE run_doors (
    door       text PRIMARY KEY,
    toolsets   text NOT NULL,
    deny_tools text NOT NULL,
    audit_mode boolean NOT NULL
);

CREATE FUNCTION note_run_doors() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.things IS DISTINCT FROM OLD.things THEN
        INSERT INTO run_doors
        SELECT key, coalesce(value ->> 'toolsets', ''), coalesce(value ->> 'deny_tools', ''),
               (value -> 'audit_mode')::boolean
        FROM jsonb_each(NEW.things)
        ON CONFLICT (door) DO UPDATE
        SET (toolsets, deny_tools, audit_mode) =
            (excluded.toolsets, excluded.deny_tools, excluded.audit_mode);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER note_run_doors AFTER INSERT OR UPDATE ON presence FOR EACH ROW
    WHEN (NEW.kind = 'doors') EXECUTE FUNCTION note_run_doors();

-- Its subscriber has its events, and the grant under which it runs.
CREATE TABLE agents (
    workspace_id uuid NOT NULL,
    name         text COLLATE "C" NOT NULL,
    id           uuid NOT NULL UNIQUE REFERENCES subscribers ON DELETE CASCADE,
    door         text NOT NULL,
    toolsets     text NOT NULL,
    deny_tools   text NOT NULL,
    kind         text NOT NULL,
    orders       text NOT NULL, -- JSON: the arguments of enable_agent
    schedule     text,
    next_at      timestamptz,
    version      uuid NOT NULL DEFAULT gen_random_uuid(), -- an owner adopts the one that they saw
    PRIMARY KEY (workspace_id, name)
);

CREATE FUNCTION wake_agents() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO jobs (kind, subject)
    SELECT 'agent', id FROM agents WHERE id = ANY (ARRAY(SELECT DISTINCT subscriber_id FROM added));
    RETURN NULL;
END $$;

CREATE TRIGGER wake_agents AFTER INSERT ON outbox REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION wake_agents();

-- In the ledger, a run's id is the request_id of each of its steps.
CREATE TABLE runs (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id           uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    updated_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    reverted_at  timestamptz,
    grant_id     uuid NOT NULL,
    user_id      uuid NOT NULL,
    door         text NOT NULL,
    toolsets     text NOT NULL,
    deny_tools   text NOT NULL,
    kind         text NOT NULL, -- analyze, create, manage or automate
    initiator    text NOT NULL, -- as in the ledger
    agent_id     uuid,
    -- Its agent, and those whose runs led to it. What it does starts none of them.
    lineage      uuid[] NOT NULL,
    orders       text NOT NULL, -- JSON: the tool's arguments
    events       text,          -- JSON: what started it

    state        text NOT NULL DEFAULT 'working', -- completed, failed or cancelled
    note         text NOT NULL DEFAULT 'Waiting to start.', -- ours alone, never a tenant's text
    error        text,
    steps        bigint NOT NULL DEFAULT 0,
    tokens       bigint NOT NULL DEFAULT 0,
    failures     bigint NOT NULL DEFAULT 0, -- of the provider, since it last answered
    approval_id  uuid,
    may_use_model boolean NOT NULL DEFAULT false, -- a call of that billing class has passed the gate
    pages_read   bigint,
    pages_total  bigint,
    counts       text, -- JSON: the findings of each kind, once an analysis has them
    summary      text, -- the model's last word
    PRIMARY KEY (workspace_id, id)
);
CREATE INDEX ON runs (workspace_id, created_at, id);
CREATE INDEX ON runs (workspace_id) WHERE state = 'working';

-- The conversation with the model, until the run ends. A tool call that is yet to be made has no
-- message. One that writes gets it in the transaction of the write, so it is never repeated.
CREATE TABLE run_messages (
    run_id    uuid NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    id        bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    tool_call text,
    message   text COMPRESSION lz4,
    PRIMARY KEY (run_id, id)
);

CREATE TABLE run_findings (
    run_id  uuid NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    n       bigint NOT NULL,
    kind    text NOT NULL,
    finding text NOT NULL, -- JSON
    PRIMARY KEY (run_id, n)
);

CREATE TABLE run_pages (
    run_id        uuid NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    page_id       bigint NOT NULL,
    base_revision bigint, -- NULL if the run created it
    last_revision bigint NOT NULL,
    is_shared     boolean NOT NULL DEFAULT false, -- someone else wrote between those two
    PRIMARY KEY (run_id, page_id)
);

-- A transaction that works for a run, or reverts one, names it in the setting ngx_mcp.run.
ALTER TABLE page_revisions
    ADD run_id uuid DEFAULT nullif(current_setting('ngx_mcp.run', true), '')::uuid;

CREATE FUNCTION note_run_page() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO run_pages AS known
    SELECT id, NEW.page_id,
           (SELECT max(revision) FROM page_revisions WHERE workspace_id = NEW.workspace_id
              AND page_id = NEW.page_id AND revision < NEW.revision),
           NEW.revision
    FROM runs WHERE id = NEW.run_id AND reverted_at IS NULL
    ON CONFLICT (run_id, page_id) DO UPDATE
    SET last_revision = excluded.last_revision,
        is_shared = known.is_shared OR known.last_revision <> excluded.base_revision;
    RETURN NULL;
END $$;

CREATE TRIGGER note_run_page AFTER INSERT ON page_revisions FOR EACH ROW
    WHEN (NEW.run_id IS NOT NULL) EXECUTE FUNCTION note_run_page();

CREATE FUNCTION end_run() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM run_messages WHERE run_id = NEW.id;
    DELETE FROM approvals WHERE id = NEW.approval_id AND state = 'pending';
    INSERT INTO jobs (kind, subject) SELECT 'agent', NEW.agent_id WHERE NEW.agent_id IS NOT NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER end_run AFTER UPDATE OF state ON runs FOR EACH ROW
    WHEN (OLD.state = 'working' AND NEW.state <> 'working') EXECUTE FUNCTION end_run();

-- A report or a conversation may quote a purged text, and a model that has read it could write it
-- back.
CREATE FUNCTION purge_runs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE runs SET state = 'cancelled', error = 'purged', updated_at = now()
    WHERE workspace_id = NEW.workspace_id AND state = 'working';
    UPDATE runs SET orders = '{}', events = NULL, summary = NULL, counts = NULL,
                    note = 'Its report was erased when a page was purged.'
    WHERE workspace_id = NEW.workspace_id;
    DELETE FROM run_findings
    WHERE run_id IN (SELECT id FROM runs WHERE workspace_id = NEW.workspace_id);
    DELETE FROM outbox
    WHERE is_call AND subscriber_id IN (SELECT id FROM agents WHERE workspace_id = NEW.workspace_id);
    RETURN NULL;
END $$;

CREATE TRIGGER purge_runs AFTER INSERT ON ledger_scrubs FOR EACH ROW WHEN (NEW.is_main)
    EXECUTE FUNCTION purge_runs();

-- The tokens that a workspace has used on the last UTC day that it used any.
CREATE TABLE chat_spending (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    day          date NOT NULL,
    tokens       bigint NOT NULL
);

-- The same for a person, in all workspaces that have no key of their own.
CREATE TABLE chat_person_spending (
    user_id uuid PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    day     date NOT NULL,
    tokens  bigint NOT NULL
);

CREATE TABLE chat_hooks (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    grant_id     uuid REFERENCES grants ON DELETE SET NULL,
    adopter_id   uuid REFERENCES users ON DELETE SET NULL,
    fails_open   boolean NOT NULL,
    sealed       bytea NOT NULL, -- JSON: the URLs and the signing secret
    version      uuid NOT NULL DEFAULT gen_random_uuid() -- as an agent's
);
CREATE INDEX ON chat_hooks (grant_id);
