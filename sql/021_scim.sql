-- What directories have sent over SCIM.

-- One for each [directory NAME] that has had a token.
CREATE TABLE scim_directories (
    name          text PRIMARY KEY,
    digest        bytea UNIQUE, -- of its token, by directory_digest(); NULL once that is revoked
    changed_at    timestamptz,
    mapping       bytea, -- a digest of the role lines that were last applied
    unmapped_from uuid -- the people from here on have yet to get them
);

CREATE TABLE scim_resources (
    id           uuid PRIMARY KEY DEFAULT gen_random_uuid(), -- a person's is their account's
    number       bigint NOT NULL GENERATED ALWAYS AS IDENTITY, -- orders the pages of a list
    directory    text NOT NULL REFERENCES scim_directories ON DELETE CASCADE,
    type         text NOT NULL CHECK (type IN ('User', 'Group')),
    user_id      uuid UNIQUE REFERENCES users ON DELETE CASCADE,
    made_account boolean NOT NULL DEFAULT false,
    name_key     bytea NOT NULL, -- the term of its userName or displayName
    terms        bytea[] NOT NULL, -- see engine/scim/filter.h
    document     text NOT NULL, -- JSON, without id, meta and members
    created_at   timestamptz NOT NULL DEFAULT now(),
    modified_at  timestamptz NOT NULL DEFAULT now(),
    UNIQUE (name_key)
);
CREATE INDEX ON scim_resources (directory, type, number);
CREATE INDEX ON scim_resources USING gin (terms) WITH (fastupdate = off);

CREATE TABLE scim_members (
    group_id uuid NOT NULL REFERENCES scim_resources ON DELETE CASCADE,
    user_id  uuid NOT NULL REFERENCES scim_resources ON DELETE CASCADE,
    PRIMARY KEY (group_id, user_id)
);
CREATE INDEX ON scim_members (user_id);

-- A directory may enable only those whom it disabled. An administrator's act clears this.
ALTER TABLE users ADD disabled_by_directory boolean NOT NULL DEFAULT false;

-- Roles follow at once when their lines change. A lost role takes with it what people shared with
-- their apps, so the old file counts as a silent node's: that leaves an hour to undo a typo.
CREATE FUNCTION review_roles() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO presence
    VALUES (OLD.kind, gen_random_uuid(), OLD.things, now() - interval '1 minute');
    INSERT INTO jobs (kind) VALUES ('issuer roles'), ('directory roles');
    RETURN NULL;
END $$;

CREATE TRIGGER review_roles AFTER UPDATE ON presence FOR EACH ROW
    WHEN (NEW.kind = 'role sources' AND NEW.things <> OLD.things) EXECUTE FUNCTION review_roles();
