-- Who people are at outside issuers, and the roles that their groups there give them.

CREATE TABLE identities (
    id            uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    issuer        text COLLATE "C" NOT NULL,
    subject       text COLLATE "C" NOT NULL,
    user_id       uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    created_at    timestamptz NOT NULL DEFAULT now(),
    -- The account has its address on the word of this issuer, which is not trusted for the domain.
    is_claimant   boolean NOT NULL DEFAULT false,

    -- The rest is NULL until they sign in here through a provider.
    sealed_token  bytea, -- with which the provider is asked about them again
    confirmed_at  timestamptz, -- when it last answered, and the rules admitted them
    check_at      timestamptz, -- NULL once it has refused them
    refused_at    timestamptz,
    claim         uuid, -- of the one check that may use the token, which may rotate
    claimed_until timestamptz,
    unanswered_at timestamptz, -- since then the token may be one that the provider has replaced
    UNIQUE (issuer, subject),
    UNIQUE (user_id, issuer)
);
CREATE INDEX ON identities (issuer, check_at) WHERE check_at IS NOT NULL;

-- A few minutes short of a day, since the job that acts on it runs once a minute.
CREATE FUNCTION is_overdue(confirmed_at timestamptz) RETURNS boolean LANGUAGE sql STABLE
RETURN confirmed_at < now() - interval '23 hours 55 minutes';

CREATE FUNCTION has_way_in(person uuid, password_hash text) RETURNS boolean LANGUAGE sql STABLE
RETURN password_hash IS NOT NULL OR EXISTS (SELECT FROM identities WHERE user_id = person);

-- The rules under which each provider's people were last put up for a check, and the role
-- lines that were last applied to each outside issuer's.
CREATE TABLE provider_rules (
    issuer text COLLATE "C" PRIMARY KEY,
    digest bytea NOT NULL
);

-- A browser that has been sent to a provider. Strangers can make these, so the oldest make way.
CREATE TABLE provider_sign_ins (
    number      bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    digest      bytea NOT NULL UNIQUE, -- SHA-256 of the browser's cookie and the state
    provider    text NOT NULL,
    next_url    text NOT NULL,
    link_digest bytea, -- of the invitation that it is taking up
    expires_at  timestamptz NOT NULL
);

-- What a provider said of someone whom it will be linked to once they have given their code.
ALTER TABLE pending_sign_ins ADD sealed_link bytea;

-- Nobody invited this person: an admission rule made the account.
ALTER TABLE users ADD made_by_rule boolean NOT NULL DEFAULT false;

-- What each source's groups give a person. A source is a provider, an issuer or a directory.
CREATE TABLE group_roles (
    user_id      uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    source       text NOT NULL,
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    role         member_role NOT NULL,
    PRIMARY KEY (user_id, source, workspace_id)
);
CREATE INDEX ON group_roles (workspace_id);

-- While a group gives more, `own_role` keeps any role that was given by hand.
ALTER TABLE members ADD is_by_group boolean NOT NULL DEFAULT false, ADD own_role member_role;

-- Replaces what one source gives some people; the last three arrays are read side by side. Returns
-- whether a membership has changed. Every table is probed by key, and no two lists are joined, so
-- no plan makes a large group quadratic.
CREATE FUNCTION set_group_roles(people uuid[], giver text, holders uuid[], slugs text[], roles text[])
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    due record;
    has_changed boolean := false;
    lost_owner uuid[] := '{}';
BEGIN
    PERFORM FROM users WHERE id = ANY (people) ORDER BY id FOR NO KEY UPDATE;
    PERFORM FROM members WHERE user_id = ANY (people) FOR NO KEY UPDATE;
    DELETE FROM group_roles WHERE user_id = ANY (people) AND source = giver;
    INSERT INTO group_roles
    SELECT holder, giver, w.id, max(role::member_role)
    FROM unnest(holders, slugs, roles) given (holder, slug, role),
         LATERAL (SELECT id FROM workspaces WHERE slug = given.slug OFFSET 0) w
    GROUP BY holder, w.id;

    FOR due IN
        SELECT *, (SELECT email FROM users WHERE id = user_id),
               (SELECT slug FROM workspaces WHERE id = workspace_id)
        FROM (SELECT user_id, workspace_id, max(held) AS old_role, max(own) AS own,
                     greatest(max(own), max(given)) AS role
              FROM (SELECT user_id, workspace_id, role, CASE WHEN is_by_group THEN own_role ELSE role END, NULL
                    FROM members WHERE user_id = ANY (people)
                    UNION ALL
                    SELECT user_id, workspace_id, NULL, NULL, role
                    FROM group_roles WHERE user_id = ANY (people)) facts (user_id, workspace_id, held, own, given)
              GROUP BY 1, 2) summed
        WHERE role IS DISTINCT FROM old_role
    LOOP
        IF due.role IS NULL THEN
            DELETE FROM members WHERE workspace_id = due.workspace_id AND user_id = due.user_id;
        ELSE
            INSERT INTO members (workspace_id, user_id, role, is_by_group, own_role)
            VALUES (due.workspace_id, due.user_id, due.role, due.role IS DISTINCT FROM due.own, due.own)
            ON CONFLICT (workspace_id, user_id) DO UPDATE
            SET role = excluded.role, is_by_group = excluded.is_by_group, own_role = excluded.own_role
            WHERE due.old_role IS NOT NULL;
        END IF;
        INSERT INTO account_events (kind, user_id, email, detail)
        VALUES ('person.membership', due.user_id, due.email,
                format('%s of %s, by %s', coalesce(due.role::text, 'no member'), due.slug, giver));
        has_changed := true;
        IF due.old_role = 'owner' AND due.workspace_id <> ALL (lost_owner) THEN
            lost_owner := lost_owner || due.workspace_id;
        END IF;
    END LOOP;

    -- A leaver must lose the role even so. An administrator can name another owner.
    INSERT INTO account_events (kind, detail)
    SELECT 'workspace.ownerless', slug FROM workspaces w
    WHERE id = ANY (lost_owner) AND NOT EXISTS (
        SELECT FROM members WHERE workspace_id = w.id AND role = 'owner'
          AND (SELECT disabled_at IS NULL AND service_app_id IS NULL FROM users WHERE id = user_id));
    RETURN has_changed;
END $$;
