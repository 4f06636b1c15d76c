-- Each loss of rights gets a number, in commit order. Nodes hold leases and acknowledge numbers.

-- One row. Its lock is what puts the numbers in commit order.
CREATE TABLE revocation_counter (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    value    bigint NOT NULL DEFAULT 0
);
INSERT INTO revocation_counter DEFAULT VALUES;

CREATE TABLE revocations (
    number  bigint PRIMARY KEY,
    subject uuid NOT NULL, -- a grant, person, app or workspace; the nil UUID is everything
    at      timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE nodes (
    id           uuid PRIMARY KEY,
    acknowledged bigint NOT NULL,
    lease_until  timestamptz NOT NULL
);

-- The trigger's argument names the column that holds the subject; without one it is everything.
-- The triggers are deferred, so the counter is the last lock that a transaction takes.
CREATE FUNCTION record_revocation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH counted AS (UPDATE revocation_counter SET value = value + 1 RETURNING value)
    INSERT INTO revocations (number, subject)
    SELECT value, coalesce(to_jsonb(coalesce(OLD, NEW)) ->> TG_ARGV[0], repeat('0', 32))::uuid
    FROM counted;
    NOTIFY ngx_mcp_revoked;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER revoke AFTER UPDATE OF disabled_at, email OR DELETE ON users
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record_revocation('id');

CREATE CONSTRAINT TRIGGER revoke AFTER UPDATE OF slug, is_public OR DELETE ON workspaces
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record_revocation('id');

CREATE CONSTRAINT TRIGGER revoke AFTER UPDATE OR DELETE ON members
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record_revocation('user_id');

CREATE CONSTRAINT TRIGGER revoke
    AFTER UPDATE OF scope, resource, audit_mode, expires_at, ended_at OR DELETE ON grants
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record_revocation('id');

CREATE CONSTRAINT TRIGGER revoke AFTER UPDATE OR DELETE ON grant_workspaces
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record_revocation('grant_id');

CREATE CONSTRAINT TRIGGER revoke AFTER UPDATE OR DELETE ON access_tokens
    INITIALLY DEFERRED FOR EACH ROW WHEN (OLD.expires_at > now())
    EXECUTE FUNCTION record_revocation('grant_id');
