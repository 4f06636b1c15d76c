-- Second factors, and the counts behind the ledger's page.

CREATE TABLE second_factors (
    user_id    uuid PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    sealed_key bytea NOT NULL,
    last_step  bigint NOT NULL -- of the last code that was accepted; no earlier one works
);

CREATE TABLE recovery_codes (
    user_id uuid NOT NULL REFERENCES second_factors ON DELETE CASCADE,
    digest  bytea NOT NULL, -- SHA-256 of the code
    PRIMARY KEY (user_id, digest)
);

-- A key that this browser has been shown, and has yet to confirm with a code.
ALTER TABLE browser_sessions ADD offered_key bytea, ADD offered_until timestamptz;

-- A browser that has given the password or been to a provider, and owes a code.
CREATE TABLE pending_sign_ins (
    digest        bytea PRIMARY KEY, -- SHA-256 of the cookie
    user_id       uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    password_hash text, -- NULL if it came through an identity provider
    next_url      text NOT NULL,
    expires_at    timestamptz NOT NULL
);

-- Counts of the ledger's calls, so that a chart or a filter need not read the calls themselves.
-- They are made afterwards: recording a call does no work for them.
-- Each call is counted for its hour and for its day, under its workspace, its person and its app.
CREATE TABLE ledger_counts (
    workspace_id uuid NOT NULL,
    subject      uuid NOT NULL,
    is_daily     boolean NOT NULL,
    bucket       timestamptz NOT NULL,
    app_id       uuid NOT NULL, -- the workspace's id where that is the subject
    tool         text COLLATE "C" NOT NULL,
    outcome      text COLLATE "C" NOT NULL,
    calls        bigint NOT NULL,
    first_at     timestamptz NOT NULL,
    last_at      timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, subject, is_daily, bucket, app_id, tool, outcome)
) WITH (fillfactor = 90);
CREATE INDEX ON ledger_counts (workspace_id, bucket) WHERE is_daily AND subject = app_id;
CREATE INDEX ON ledger_counts (bucket) WHERE is_daily AND subject = workspace_id;

-- One row. A reader adds the calls from `counted_until` on.
CREATE TABLE ledger_counting (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    counted_until timestamptz NOT NULL DEFAULT now(),
    next_check_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO ledger_counting DEFAULT VALUES;

-- How each day's partition looked when its counts were last checked.
CREATE TABLE ledger_checks (
    day       timestamptz PRIMARY KEY,
    footprint text NOT NULL
);

CREATE FUNCTION unix_us(at timestamptz) RETURNS bigint LANGUAGE sql STABLE
RETURN (extract(epoch FROM at) * 1000000)::bigint;

-- The ledger's filters. No people, or a NULL, narrows nothing.
CREATE FUNCTION call_matches(call_user uuid, call_app uuid, call_tool text, call_outcome text,
                             people uuid[], app uuid, tool text, outcome text)
RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN (cardinality(people) = 0 OR call_user = ANY (people))
   AND (app IS NULL OR call_app = app)
   AND (tool IS NULL OR call_tool = tool)
   AND (outcome IS NULL OR call_outcome = outcome OR outcome = 'not-ok' AND call_outcome <> 'ok');

CREATE FUNCTION matching_counts(workspace uuid, people uuid[], app uuid, tool text, outcome text)
RETURNS SETOF ledger_counts LANGUAGE sql STABLE AS $$
    SELECT * FROM ledger_counts c
    WHERE workspace_id = $1 AND (cardinality($2) > 0 OR subject = coalesce($3, $1))
      AND call_matches(subject, app_id, c.tool, c.outcome, $2, $3, $4, $5)
$$;

-- The workspaces that have calls from `since` to the end of the day of `until`. Each that has any
-- on those days costs one index probe, which finds its last.
CREATE FUNCTION ledger_workspaces(since timestamptz, until timestamptz) RETURNS uuid[]
LANGUAGE plpgsql STABLE SET enable_sort = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    first_day timestamptz := date_trunc('day', since, 'UTC');
    end_day timestamptz := date_trunc('day', until - interval '1 microsecond', 'UTC') + '24 hours';
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE last_calls (id, at) AS (
            VALUES (repeat('f', 32)::uuid, NULL::timestamptz)
            UNION ALL
            SELECT latest.* FROM last_calls,
            LATERAL (SELECT workspace_id, l.at FROM ledger l
                     WHERE workspace_id < last_calls.id AND l.at >= first_day AND l.at < end_day
                     ORDER BY workspace_id DESC, l.at DESC LIMIT 1) latest)
        SELECT id FROM last_calls WHERE at >= since);
END $$;

-- Statistics that know only one workspace would have it scan the whole day for each. The order
-- holds it to the one index.
CREATE FUNCTION add_ledger_counts(workspaces uuid[], since timestamptz, until timestamptz)
RETURNS void LANGUAGE plpgsql SET work_mem = '32MB' SET plan_cache_mode = force_custom_plan
SET enable_sort = off AS $$
BEGIN
    INSERT INTO ledger_counts AS c
    SELECT workspace, subject, is_daily, bucket, app, left(tool, 200), outcome,
           sum(calls), min(first_at), max(last_at)
    FROM unnest(workspaces) workspace,
         LATERAL (SELECT date_bin('1 hour', at, 'epoch') AS hour, user_id, app_id, tool, outcome,
                         count(*) AS calls, min(at) AS first_at, max(at) AS last_at
                  FROM (SELECT at, user_id, app_id, tool, outcome FROM ledger
                        WHERE workspace_id = workspace AND at >= since AND at < until
                        ORDER BY at OFFSET 0) calls
                  GROUP BY 1, 2, 3, 4, 5) hours,
         LATERAL (VALUES (workspace, workspace), (user_id, coalesce(app_id, workspace)),
                         (app_id, app_id)) subjects (subject, app),
         LATERAL (VALUES (false, hour), (true, date_bin('24 hours', hour, 'epoch')))
             buckets (is_daily, bucket)
    WHERE subject IS NOT NULL
    GROUP BY 1, 2, 3, 4, 5, 6, 7
    ON CONFLICT ON CONSTRAINT ledger_counts_pkey DO UPDATE
    SET calls = c.calls + excluded.calls, last_at = excluded.last_at;
END $$;

-- Returns how long the recounting took, which is needed only where the sums differ.
CREATE FUNCTION check_ledger_day(day timestamptz, counted_until timestamptz) RETURNS interval
LANGUAGE plpgsql AS $$
DECLARE
    until timestamptz := least(day + '24 hours', counted_until);
    wrong uuid[] := ARRAY(
        SELECT id
        FROM (SELECT workspace_id AS id, count(*) AS calls FROM ledger
              WHERE workspace_id IS NOT NULL AND at >= day AND at < until GROUP BY 1) recorded
        FULL JOIN (SELECT workspace_id AS id, sum(calls) AS calls FROM ledger_counts
                   WHERE is_daily AND subject = workspace_id AND bucket = day GROUP BY 1) counted
            USING (id)
        WHERE coalesce(recorded.calls, 0) <> coalesce(counted.calls, 0)
        UNION -- a row that was counted before it was completed
        SELECT workspace_id FROM ledger_counts c
        WHERE is_daily AND subject = workspace_id AND bucket = day AND outcome = 'outcome_unknown'
        GROUP BY 1
        HAVING sum(calls) <> (SELECT count(*) FROM ledger
                              WHERE outcome = 'outcome_unknown' AND workspace_id = c.workspace_id
                                AND at >= day AND at < until));
    began timestamptz := clock_timestamp();
BEGIN
    DELETE FROM ledger_counts
    WHERE workspace_id = ANY (wrong) AND bucket >= day AND bucket < day + '24 hours';
    PERFORM add_ledger_counts(wrong, day, until);
    RETURN clock_timestamp() - began;
END $$;

-- A slow call's row arrives after its time was counted, and old days get dropped or restored.
-- So each day whose partition has changed is checked, in at most a hundredth of the time.
CREATE FUNCTION check_ledger_counts(counted_until timestamptz) RETURNS void
LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
    began timestamptz := clock_timestamp();
    changed record;
BEGIN
    FOR changed IN
        SELECT day, present.footprint
        FROM (SELECT to_timestamp(right(inhrelid::regclass::text, 8), 'YYYYMMDD') AS day,
                     concat_ws(' ', pg_relation_size(inhrelid),
                               pg_stat_get_tuples_inserted(inhrelid),
                               pg_stat_get_tuples_updated(inhrelid),
                               pg_stat_get_tuples_deleted(inhrelid)) AS footprint
              FROM pg_inherits WHERE inhparent = 'ledger'::regclass) present
        FULL JOIN ledger_checks checked USING (day)
        WHERE day < counted_until AND present.footprint IS DISTINCT FROM checked.footprint
    LOOP
        began := began + check_ledger_day(changed.day, counted_until);
        DELETE FROM ledger_checks WHERE day = changed.day;
        INSERT INTO ledger_checks
        SELECT changed.day, changed.footprint WHERE changed.footprint IS NOT NULL;
    END LOOP;
    UPDATE ledger_counting SET next_check_at = clock_timestamp() + 100 * (clock_timestamp() - began);
END $$;

-- Every node calls this every few seconds, and one of them does the work.
CREATE FUNCTION count_ledger() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    state ledger_counting;
    until timestamptz;
BEGIN
    SELECT * INTO state FROM ledger_counting FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    until := greatest(state.counted_until, now() - interval '5 seconds');
    PERFORM add_ledger_counts(ledger_workspaces(state.counted_until, until), state.counted_until, until);
    UPDATE ledger_counting SET counted_until = until;
    IF state.next_check_at <= now() THEN
        PERFORM check_ledger_counts(until);
    END IF;
END $$;

CREATE INDEX ON ledger_names (name);

-- It names an address and no account, so that an owner does not learn which addresses have one.
CREATE TABLE invitations (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    email        text NOT NULL,
    role         member_role NOT NULL,
    sender_id    uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    sent_at      timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, email)
);
CREATE INDEX ON invitations (email);
CREATE INDEX ON invitations (sender_id);

CREATE FUNCTION is_open(i invitations) RETURNS boolean LANGUAGE sql STABLE
RETURN i.sent_at > now() - interval '30 days' AND is_backed(i.workspace_id, NULL, i.sender_id);

-- One that outlived a membership would let someone who was removed back in.
CREATE FUNCTION void_invitation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM invitations
    WHERE workspace_id = NEW.workspace_id AND email = (SELECT email FROM users WHERE id = NEW.user_id);
    RETURN NULL;
END $$;

CREATE TRIGGER void_invitation AFTER INSERT ON members FOR EACH ROW EXECUTE FUNCTION void_invitation();
