-- People, workspaces, apps, and what each person has granted each app.

CREATE TABLE users (
    id            uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    email         text NOT NULL UNIQUE, -- normalised by the engine
    name          text,
    password_hash text,
    is_admin      boolean NOT NULL DEFAULT false,
    may_connect   boolean NOT NULL DEFAULT true, -- the "connect apps" right
    created_at    timestamptz NOT NULL DEFAULT now(),
    disabled_at   timestamptz
);

CREATE TABLE workspaces (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    -- A slug never looks like a UUID, so one argument can take either.
    slug       text COLLATE "C" NOT NULL UNIQUE
               CHECK (slug ~ '^[a-z0-9][a-z0-9_-]{0,62}$'
                      AND slug !~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$'),
    is_public  boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TYPE member_role AS ENUM ('viewer', 'editor', 'owner');

CREATE TABLE members (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    user_id      uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    role         member_role NOT NULL,
    PRIMARY KEY (workspace_id, user_id)
);
CREATE INDEX ON members (user_id);

CREATE TYPE app_kind AS ENUM ('built-in', 'registered', 'document', 'pre-registered');
CREATE TYPE app_status AS ENUM ('pending', 'approved', 'revoked');

CREATE TABLE apps (
    id            uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    client_id     text COLLATE "C" NOT NULL UNIQUE,
    name          text NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    redirect_uris text[], -- NULL for an app that is no OAuth client
    secret_digest bytea, -- NULL for a public client
    fingerprint   bytea UNIQUE, -- of a public registration, so that the same one gets the same app
    unused_since  timestamptz, -- the last registration; NULL once someone has consented
    kind          app_kind NOT NULL DEFAULT 'registered',
    status        app_status NOT NULL DEFAULT 'approved',

    -- Its policy. NULL is the default: what any app may have, and what `settings` says.
    policy_scope       text,
    destructive_scope  text, -- agreed separately
    default_resource   text,
    refresh_grace_s    integer,
    may_use_device     boolean NOT NULL DEFAULT false
);
CREATE INDEX ON apps (unused_since) WHERE unused_since IS NOT NULL;
INSERT INTO apps (client_id, name, kind, may_use_device) VALUES
    ('ngx-mcp-cli', 'Command-line token', 'built-in', false),
    ('ngx-mcp-personal', 'Personal token', 'built-in', false),
    ('ngx-mcp-device', 'Device sign-in', 'built-in', true);

CREATE TABLE grants (
    id           uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    user_id      uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    app_id       uuid NOT NULL REFERENCES apps ON DELETE CASCADE,
    scope        text NOT NULL,
    resource     text NOT NULL,
    audit_mode   boolean NOT NULL DEFAULT false,
    created_at   timestamptz NOT NULL DEFAULT now(),
    expires_at   timestamptz NOT NULL,
    last_used_at timestamptz,
    ended_at     timestamptz,
    end_reason   text
) WITH (fillfactor = 80);
CREATE INDEX ON grants (user_id);
CREATE INDEX ON grants (app_id);

-- Consent goes with the membership, so rejoining a workspace takes fresh consent.
CREATE TABLE grant_workspaces (
    grant_id     uuid NOT NULL REFERENCES grants ON DELETE CASCADE,
    workspace_id uuid NOT NULL,
    user_id      uuid NOT NULL,
    PRIMARY KEY (grant_id, workspace_id),
    FOREIGN KEY (workspace_id, user_id) REFERENCES members ON DELETE CASCADE
);
CREATE INDEX ON grant_workspaces (workspace_id, user_id);

CREATE TABLE access_tokens (
    digest     bytea PRIMARY KEY, -- SHA-256 of the token's text
    grant_id   uuid NOT NULL REFERENCES grants ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON access_tokens (grant_id);
CREATE INDEX ON access_tokens (expires_at);

-- One row.
CREATE TABLE settings (
    only_row         boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    default_resource text, -- as nginx last announced it, for the command line

    connected_apps   boolean NOT NULL DEFAULT true,
    registration     text NOT NULL DEFAULT 'trusted'
                     CHECK (registration IN ('trusted', 'approve-all', 'closed')),
    -- The lists are space-separated.
    trusted_hosts    text NOT NULL
                     DEFAULT 'claude.ai claude.com chatgpt.com vscode.dev insiders.vscode.dev www.cursor.com',
    editor_schemes   text NOT NULL DEFAULT 'cursor vscode vscode-insiders windsurf zed',
    client_documents boolean NOT NULL DEFAULT true,
    document_domains text NOT NULL DEFAULT 'claude.ai chatgpt.com vscode.dev zed.dev',
    connection_days  integer NOT NULL DEFAULT 90,
    idle_days        integer NOT NULL DEFAULT 30,
    refresh_grace_s  integer NOT NULL DEFAULT 60
);
INSERT INTO settings DEFAULT VALUES;

-- What happened to accounts. It has no foreign keys, so it outlives what it names.
CREATE TABLE account_events (
    id       bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    at       timestamptz NOT NULL DEFAULT now(),
    kind     text NOT NULL,
    actor_id uuid, -- NULL for the command line, an app or the engine
    user_id  uuid,
    app_id   uuid,
    grant_id uuid,
    detail   text
);
