-- Page views, in blocks of packed columns that the engine reads whole. A workspace numbers its
-- views, visits and pages densely, so a report needs arrays and no joins.

ALTER TABLE settings ADD analytics_days integer NOT NULL DEFAULT 400 CHECK (analytics_days > 0);

-- Its row lock puts the batches of all nodes in one order.
CREATE TABLE view_counters (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    views        bigint NOT NULL DEFAULT 0,
    visits       bigint NOT NULL DEFAULT 0,
    day          date NOT NULL DEFAULT '-infinity', -- of the last block
    merged_views bigint NOT NULL DEFAULT 0          -- the blocks after these may still be merged
);

-- Each engine process's last batch, so that one which is sent again is counted once.
CREATE TABLE view_receipts (
    workspace_id uuid NOT NULL REFERENCES view_counters ON DELETE CASCADE,
    sender       uuid NOT NULL,
    batch        bigint NOT NULL,
    bytes        bigint NOT NULL,
    at           timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, sender)
);

-- Number 0 stands for the paths beyond the limit.
CREATE TABLE site_pages (
    workspace_id uuid NOT NULL REFERENCES view_counters ON DELETE CASCADE,
    path         text COLLATE "C" NOT NULL,
    number       integer NOT NULL,
    last_day     date NOT NULL,
    PRIMARY KEY (workspace_id, path),
    UNIQUE (workspace_id, number)
);
CREATE INDEX ON site_pages (workspace_id, reverse(path));

-- The numbers of pages that retention has deleted.
CREATE TABLE free_page_numbers (
    workspace_id uuid NOT NULL REFERENCES view_counters ON DELETE CASCADE,
    number       integer NOT NULL,
    PRIMARY KEY (workspace_id, number)
);

CREATE TABLE open_visits (
    workspace_id uuid NOT NULL,
    visitor      bigint NOT NULL,
    visit        bigint NOT NULL,
    last_second  bigint NOT NULL, -- since 1970
    PRIMARY KEY (workspace_id, visitor)
) WITH (fillfactor = 50);

-- A run of one UTC day's views. Numbers are big-endian.
CREATE TABLE view_blocks (
    workspace_id uuid NOT NULL REFERENCES view_counters ON DELETE CASCADE,
    first_view   bigint NOT NULL,
    end_view     bigint NOT NULL, -- one past the last
    first_visit  bigint NOT NULL,
    day          date NOT NULL,
    -- Four bytes for each view.
    pages        bytea NOT NULL,
    visits       bytea NOT NULL, -- modulo 2^32
    seconds      bytea NOT NULL, -- since 1970
    -- For each visit that begins here: eight bytes, and two.
    visitors     bytea NOT NULL,
    countries    bytea NOT NULL,
    PRIMARY KEY (workspace_id, end_view)
);
CREATE INDEX ON view_blocks (workspace_id, day, end_view);
ALTER TABLE view_blocks ALTER pages SET STORAGE EXTERNAL, ALTER visits SET STORAGE EXTERNAL,
    ALTER seconds SET STORAGE EXTERNAL, ALTER visitors SET STORAGE EXTERNAL,
    ALTER countries SET STORAGE EXTERNAL;

-- A goal has a path, and a funnel the names of its goals.
CREATE TABLE site_goals (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name         text NOT NULL,
    path         text,
    steps        text[],
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, name),
    CHECK ((path IS NULL) <> (steps IS NULL))
);
CREATE UNIQUE INDEX ON site_goals (workspace_id, lower(name));

CREATE FUNCTION without_emails(words text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN regexp_replace(words, '[^\s/@<>"(),;:]+@[^\s/@<>"(),;:]+\.[[:alpha:]]{2,}', '[email]', 'g');

-- Gives each path its number, in their order. The caller holds the workspace's counter.
CREATE FUNCTION number_pages(workspace uuid, paths text[], today date, most integer)
RETURNS SETOF integer LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    fresh text[];
    highest integer;
    free integer[];
BEGIN
    paths := ARRAY(SELECT CASE WHEN strpos(path, '@') > 0 THEN without_emails(path) ELSE path END
                   FROM unnest(paths) path);
    UPDATE site_pages SET last_day = today
    WHERE workspace_id = workspace AND path = ANY (paths) AND last_day < today;
    fresh := ARRAY(SELECT DISTINCT seen FROM unnest(paths) seen
                   WHERE NOT EXISTS (SELECT FROM site_pages
                                     WHERE workspace_id = workspace AND path = seen OFFSET 0));
    IF fresh <> '{}' THEN
        WITH taken AS (
            DELETE FROM free_page_numbers WHERE workspace_id = workspace AND number = ANY (ARRAY(
                SELECT number FROM free_page_numbers WHERE workspace_id = workspace
                ORDER BY number LIMIT cardinality(fresh)))
            RETURNING number)
        SELECT coalesce(array_agg(number), '{}'),
               greatest(0, max(number), (SELECT max(number) FROM site_pages WHERE workspace_id = workspace))
        INTO free, highest FROM taken;
        free := free || ARRAY(SELECT generate_series(
            highest + 1, least(most, highest + cardinality(fresh) - cardinality(free))));
        INSERT INTO site_pages
        SELECT workspace, path, number, today FROM unnest(fresh, free) f (path, number)
        WHERE number IS NOT NULL;
    END IF;
    RETURN QUERY
    SELECT coalesce((SELECT number FROM site_pages WHERE workspace_id = workspace AND path = seen), 0)
    FROM unnest(paths) seen;
END $$;

-- Small blocks are merged 64 at a time, until they are large or their day is over.
CREATE FUNCTION add_view_block(workspace uuid, of_day date, pages bytea, visits bytea,
                               seconds bytea, visitors bytea, countries bytea)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    counter view_counters := (SELECT c FROM view_counters c WHERE workspace_id = workspace);
    is_full boolean := of_day > counter.day OR counter.views - counter.merged_views >= 32768;
    loose integer := (SELECT count(*) FROM view_blocks
                      WHERE workspace_id = workspace AND end_view > counter.merged_views);
BEGIN
    IF loose >= 64 OR (is_full AND loose > 1) THEN
        WITH gone AS (DELETE FROM view_blocks b
                      WHERE workspace_id = workspace AND end_view > counter.merged_views RETURNING b.*)
        INSERT INTO view_blocks
        SELECT workspace, min(first_view), max(end_view), min(first_visit), counter.day,
               string_agg(g.pages, ''), string_agg(g.visits, ''), string_agg(g.seconds, ''),
               string_agg(g.visitors, ''), string_agg(g.countries, '')
        FROM (SELECT * FROM gone ORDER BY end_view) g;
    END IF;
    INSERT INTO view_blocks
    VALUES (workspace, counter.views, counter.views + length(pages) / 4, counter.visits,
            greatest(of_day, counter.day), pages, visits, seconds, visitors, countries);
    UPDATE view_counters c
    SET views = c.views + length(pages) / 4, visits = c.visits + length(visitors) / 8,
        day = greatest(of_day, c.day),
        merged_views = CASE WHEN is_full THEN c.views ELSE c.merged_views END
    WHERE workspace_id = workspace;
END $$;
