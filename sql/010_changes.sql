-- What has changed lately, for subscriptions. Nodes that have listeners poll it, so a writer pays
-- for a short row and takes no lock. It need not survive a crash: a node that was cut off tells
-- its listeners that everything may have changed.
CREATE UNLOGGED TABLE changes (
    xid   xid8 NOT NULL DEFAULT pg_current_xact_id(),
    at    timestamptz NOT NULL DEFAULT now(),
    topic bytea NOT NULL
);
CREATE INDEX ON changes (xid);

-- A page, or with an empty path a workspace's list of pages. topic_of() is its twin in C.
CREATE FUNCTION topic_of(workspace uuid, path text) RETURNS bytea LANGUAGE sql STABLE
RETURN sha256(uuid_send(workspace) || convert_to(path, 'UTF8'));

CREATE FUNCTION record_page_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (OLD.path, OLD.title) = (NEW.path, NEW.title) THEN
        INSERT INTO changes (topic) VALUES (topic_of(NEW.workspace_id, NEW.path));
    ELSE
        INSERT INTO changes (topic)
        SELECT topic_of(coalesce(NEW.workspace_id, OLD.workspace_id), path)
        FROM (VALUES (OLD.path), (NEW.path), ('')) touched (path) WHERE path IS NOT NULL;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER record_change AFTER INSERT OR UPDATE OF revision, path OR DELETE ON pages
    FOR EACH ROW EXECUTE FUNCTION record_page_change();
