-- Browser sessions, throttles, the steps between a sign-in and a grant, and refresh tokens.

CREATE TABLE browser_sessions (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    digest     bytea NOT NULL UNIQUE, -- SHA-256 of the cookie
    user_id    uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON browser_sessions (user_id);
CREATE INDEX ON browser_sessions (created_at);

CREATE TABLE throttles (
    name      text NOT NULL,
    slot      integer NOT NULL,
    count     integer NOT NULL,
    resets_at timestamptz NOT NULL,
    PRIMARY KEY (name, slot)
);

ALTER TABLE settings ADD throttle_salt uuid NOT NULL DEFAULT gen_random_uuid();

-- 16,384 IPv4 addresses share each slot. The salt keeps anyone from aiming at another's slot.
CREATE FUNCTION throttle_slot(subject bytea) RETURNS integer LANGUAGE sql STABLE
RETURN (SELECT ('x' || encode(sha256(uuid_send(throttle_salt) || subject), 'hex'))::bit(18)::integer
        FROM settings);

-- A consent page that is waiting for its click. Only someone who is signed in can make one.
CREATE TABLE authorization_requests (
    id                 uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    session_id         uuid NOT NULL REFERENCES browser_sessions ON DELETE CASCADE,
    app_id             uuid NOT NULL REFERENCES apps ON DELETE CASCADE,
    redirect_uri       text NOT NULL,
    redirect_uri_given boolean NOT NULL,
    state              text,
    code_challenge     text NOT NULL,
    resource           text NOT NULL,
    expires_at         timestamptz NOT NULL
);
CREATE INDEX ON authorization_requests (session_id);
CREATE INDEX ON authorization_requests (app_id);

-- A code that has been used stays as long as its grant, which a replay ends.
CREATE TABLE authorization_codes (
    digest             bytea PRIMARY KEY, -- SHA-256 of the code
    user_id            uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    app_id             uuid NOT NULL REFERENCES apps ON DELETE CASCADE,
    redirect_uri       text NOT NULL,
    redirect_uri_given boolean NOT NULL,
    code_challenge     text NOT NULL,
    resource           text NOT NULL,
    scope              text NOT NULL,
    workspace_ids      bytea NOT NULL, -- packed UUIDs
    expires_at         timestamptz NOT NULL,
    grant_id           uuid UNIQUE REFERENCES grants ON DELETE CASCADE,
    followed_up        boolean NOT NULL DEFAULT false -- we have looked whether its token was used
);
CREATE INDEX ON authorization_codes (user_id);
CREATE INDEX ON authorization_codes (app_id);
CREATE INDEX ON authorization_codes (expires_at) WHERE NOT followed_up;

-- A device's request. It has a person once it has been answered, and goes when it is redeemed.
CREATE TABLE device_codes (
    number        bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY, -- the oldest make way
    id            uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(), -- in the consent form
    digest        bytea NOT NULL UNIQUE, -- SHA-256 of the device code
    user_code     text NOT NULL UNIQUE,
    app_id        uuid NOT NULL REFERENCES apps ON DELETE CASCADE,
    resource      text NOT NULL,
    scope         text NOT NULL, -- as asked for, and then as agreed
    expires_at    timestamptz NOT NULL,
    interval_s    integer NOT NULL,
    polled_at     timestamptz,
    user_id       uuid REFERENCES users ON DELETE CASCADE,
    is_denied     boolean NOT NULL DEFAULT false,
    workspace_ids bytea -- packed UUIDs
);
CREATE INDEX ON device_codes (user_id);
CREATE INDEX ON device_codes (app_id);

-- Each connection's newest, and those that it used within the grace.
CREATE TABLE refresh_tokens (
    digest      bytea PRIMARY KEY, -- SHA-256 of the token's text
    grant_id    uuid NOT NULL REFERENCES grants ON DELETE CASCADE,
    successor   bytea, -- sealed; NULL until it is used
    grace_until timestamptz
);
CREATE INDEX ON refresh_tokens (grant_id);
CREATE INDEX ON refresh_tokens (grace_until) WHERE grace_until IS NOT NULL;

-- They are deleted, so enabling the person again brings none of them back.
CREATE FUNCTION end_sessions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM browser_sessions WHERE user_id = NEW.id;
    DELETE FROM authorization_codes WHERE user_id = NEW.id AND grant_id IS NULL;
    DELETE FROM device_codes WHERE user_id = NEW.id;
    RETURN NULL;
END $$;

CREATE TRIGGER end_sessions AFTER UPDATE OF disabled_at, password_hash ON users FOR EACH ROW
    WHEN (NEW.disabled_at IS NOT NULL OR NEW.password_hash IS DISTINCT FROM OLD.password_hash)
    EXECUTE FUNCTION end_sessions();
