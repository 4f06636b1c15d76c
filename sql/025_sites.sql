-- Who may read a workspace's site. A workspace with no row here has a public one.

CREATE TABLE site_gates (
    workspace_id  uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    version       uuid NOT NULL DEFAULT gen_random_uuid(), -- new with every change
    password_hash text,
    issuer        text,
    client_id     text,
    sealed_secret bytea,
    readers       text NOT NULL, -- a JSON array of rules: see engine/site/gate.h
    CHECK ((password_hash IS NULL) <> (issuer IS NULL))
);

CREATE CONSTRAINT TRIGGER revoke AFTER INSERT OR UPDATE OF version OR DELETE ON site_gates
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record_revocation('workspace_id');

-- A pass names the gate that it was earned at, so a sign-in that races with a change is void too.
CREATE TABLE site_passes (
    digest     bytea PRIMARY KEY,
    version    uuid NOT NULL,
    expires_at timestamptz NOT NULL,
    id         uuid NOT NULL DEFAULT gen_random_uuid() -- caches take it for a grant's
);
CREATE INDEX ON site_passes (expires_at);

CREATE CONSTRAINT TRIGGER revoke AFTER DELETE ON site_passes INITIALLY DEFERRED
    FOR EACH ROW WHEN (OLD.expires_at > now()) EXECUTE FUNCTION record_revocation('id');

-- The workspace that mcp_site names, by its slug or its id.
CREATE FUNCTION site_workspace(name text) RETURNS uuid LANGUAGE sql STABLE
RETURN CASE WHEN name ~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$'
            THEN (SELECT id FROM workspaces WHERE id = name::uuid)
            ELSE (SELECT id FROM workspaces WHERE slug = name) END;

-- The nodes whose nginx takes a site for public, and would go on serving it through an outage.
CREATE TABLE site_servers (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    node         text NOT NULL, -- its engine's host and socket, which outlast a restart
    until        timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, node)
);
