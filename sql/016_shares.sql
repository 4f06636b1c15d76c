-- Folders that are attached to workspaces, who reaches them, and which apps may change them.

CREATE TABLE shares (
    id             uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    workspace_id   uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name           text COLLATE "C" NOT NULL CHECK (name ~ '^[a-z0-9][a-z0-9._-]{0,62}$'),
    dir            text NOT NULL, -- absolute, and spelt from a root of the engine's file
    is_held        boolean NOT NULL DEFAULT false, -- to those in share_members
    is_read_only   boolean NOT NULL DEFAULT false,
    shows_dotfiles boolean NOT NULL DEFAULT false,
    max_file_bytes bigint NOT NULL DEFAULT 268435456, -- of a file that we write
    daily_bytes    bigint NOT NULL DEFAULT 1073741824, -- what we may add in a UTC day
    created_at     timestamptz NOT NULL DEFAULT now(),
    UNIQUE (workspace_id, name)
);

-- It goes with the membership. A held share whose last member has left is open to nobody.
CREATE TABLE share_members (
    share_id     uuid NOT NULL REFERENCES shares ON DELETE CASCADE,
    workspace_id uuid NOT NULL,
    user_id      uuid NOT NULL,
    PRIMARY KEY (share_id, user_id),
    FOREIGN KEY (workspace_id, user_id) REFERENCES members ON DELETE CASCADE
);
CREATE INDEX ON share_members (workspace_id, user_id);

-- The shares that an app's policy names.
CREATE TABLE app_shares (
    app_id   uuid NOT NULL REFERENCES apps ON DELETE CASCADE,
    share_id uuid NOT NULL REFERENCES shares ON DELETE CASCADE,
    PRIMARY KEY (app_id, share_id)
);
CREATE INDEX ON app_shares (share_id);

CREATE TABLE share_usage (
    share_id uuid PRIMARY KEY REFERENCES shares ON DELETE CASCADE,
    day      date NOT NULL,
    bytes    bigint NOT NULL
);

CREATE VIEW share_labels AS
SELECT s.id AS share_id, w.slug || '/' || s.name AS label
FROM shares s JOIN workspaces w ON w.id = s.workspace_id;

-- The one definition of who reaches a share.
CREATE VIEW share_readers AS
SELECT s.id AS share_id, s.workspace_id, m.user_id, m.role
FROM shares s JOIN members m USING (workspace_id)
WHERE NOT s.is_held
   OR EXISTS (SELECT FROM share_members held WHERE (held.share_id, held.user_id) = (s.id, m.user_id));

-- A command-line token is an administrator's act, and counts as a policy that names every share.
CREATE FUNCTION policy_names_share(app uuid, share uuid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM app_shares WHERE (app_id, share_id) = (app, share))
    OR EXISTS (SELECT FROM apps WHERE id = app AND client_id = 'ngx-mcp-cli');

CREATE VIEW grant_shares AS
SELECT consent.grant_id, reached.share_id
FROM grant_workspaces consent,
LATERAL (SELECT share_id FROM share_readers
         WHERE (workspace_id, user_id) = (consent.workspace_id, consent.user_id) OFFSET 0) reached;

-- Gains count too, and for each member: a cached token says whether it reaches a share.
CREATE FUNCTION record_share_revocation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM revoke_subject(user_id) FROM members
    WHERE workspace_id = coalesce(OLD.workspace_id, NEW.workspace_id);
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER revoke AFTER INSERT OR UPDATE OR DELETE ON shares
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record_share_revocation();

CREATE CONSTRAINT TRIGGER revoke AFTER INSERT OR UPDATE OR DELETE ON share_members
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record_revocation('user_id');

CREATE CONSTRAINT TRIGGER revoke AFTER INSERT OR UPDATE OR DELETE ON app_shares
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record_revocation('app_id');

-- A held share's calls stay withheld once it is gone, even if another takes its name.
CREATE TABLE removed_held_shares (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name         text COLLATE "C" NOT NULL,
    at           timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, name, at)
);

CREATE FUNCTION remember_held_share() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO removed_held_shares SELECT id, OLD.name FROM workspaces WHERE id = OLD.workspace_id;
    RETURN NULL;
END $$;

CREATE TRIGGER remember AFTER DELETE ON shares
    FOR EACH ROW WHEN (OLD.is_held) EXECUTE FUNCTION remember_held_share();

-- An owner reads the workspace's ledger, but must not read there a share that is held from them.
-- A call that names no share, such as a search, may have touched any. With no reader, the answer is
-- for whoever receives an event, from whom every held share is kept.
CREATE FUNCTION file_call_is_withheld(reader uuid, workspace uuid, called_at timestamptz,
                                      arguments text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    named text;
BEGIN
    named := lower(substring(arguments FROM '[{,]"share":"([^"]+)"'));
    RETURN EXISTS (SELECT FROM removed_held_shares
                   WHERE workspace_id = workspace AND name = coalesce(named, name) AND at > called_at)
        OR (SELECT coalesce(bool_or(r.user_id IS NULL AND (s.is_held OR reader IS NOT NULL)),
                            named IS NOT NULL)
            FROM shares s LEFT JOIN share_readers r ON (r.share_id, r.user_id) = (s.id, reader)
            WHERE s.workspace_id = workspace AND (named IS NULL OR s.name = named));
END $$;

-- Postgres inlines this, so the calls of other tools cost no function call.
CREATE FUNCTION call_is_withheld(reader uuid, workspace uuid, caller uuid, called_at timestamptz,
                                 tool text, arguments text)
RETURNS boolean LANGUAGE sql STABLE
RETURN CASE WHEN reader = caller OR tool NOT IN (
    'list_shares', 'list_folder', 'read_file', 'get_file_info', 'search_files',
    'list_share_requests', 'create_folder', 'create_file', 'append_file', 'rename_item',
    'copy_item', 'set_field', 'request_share', 'overwrite_file', 'move_item', 'delete_item'
) THEN false ELSE file_call_is_withheld(reader, workspace, called_at, arguments) END;
