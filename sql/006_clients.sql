-- How apps prove who they are, and our copies of what they publish.

ALTER TABLE apps
    -- For private_key_jwt: the key set itself, or where it is published.
    ADD jwks             text,
    ADD jwks_uri         text,
    ADD key_is_optional  boolean NOT NULL DEFAULT false, -- its document offers `none` as well
    -- The settings approved it, not an administrator, so it is judged again at each authorization.
    ADD approved_by_rule boolean NOT NULL DEFAULT false,
    ADD is_pinned        boolean NOT NULL DEFAULT false; -- its document is not fetched

-- An app about which an administrator has decided never expires, so the decision is not forgotten.
CREATE FUNCTION keep_app() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.unused_since := NULL;
    RETURN NEW;
END $$;

CREATE TRIGGER keep_app BEFORE UPDATE ON apps FOR EACH ROW
    WHEN (NEW.status = 'revoked' OR (NEW.status = 'approved' AND NOT NEW.approved_by_rule)
          OR NEW.may_use_device
          OR num_nonnulls(NEW.policy_scope, NEW.destructive_scope, NEW.default_resource,
                          NEW.refresh_grace_s) > 0)
    EXECUTE FUNCTION keep_app();

CREATE TABLE app_copies (
    app_id       uuid NOT NULL REFERENCES apps ON DELETE CASCADE,
    kind         text NOT NULL CHECK (kind IN ('document', 'keys')),
    url          text NOT NULL,
    body         text, -- NULL until a fetch has succeeded
    fresh_until  timestamptz,
    usable_until timestamptz, -- while fetches fail
    retry_at     timestamptz NOT NULL, -- no node fetches it before then
    PRIMARY KEY (app_id, kind)
);

-- The jti of each client assertion that could still be replayed.
CREATE TABLE used_assertions (
    app_id     uuid NOT NULL REFERENCES apps ON DELETE CASCADE,
    digest     bytea NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (app_id, digest)
);
CREATE INDEX ON used_assertions (expires_at);
