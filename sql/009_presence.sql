-- What each node has in its files. One node's reload must not stop what another still offers.
CREATE TABLE presence (
    kind    text NOT NULL,
    node    text NOT NULL, -- its host and socket, which outlast a restart
    things  jsonb NOT NULL, -- an object, with a member for each
    seen_at timestamptz NOT NULL DEFAULT now(),
    since   timestamptz NOT NULL DEFAULT now(), -- it has been in touch from then until seen_at
    missed  jsonb, -- for each thing that may have gone, since when nothing has named it
    told_at timestamptz NOT NULL DEFAULT now(), -- when its things last changed
    PRIMARY KEY (kind, node)
);

CREATE FUNCTION is_in_touch(seen_at timestamptz) RETURNS boolean LANGUAGE sql STABLE
RETURN seen_at > now() - interval '1 minute';

-- NULL while no node is in touch, or only silent ones have it: those may be on their way back.
CREATE FUNCTION is_present(of_kind text, thing text) RETURNS boolean LANGUAGE sql STABLE
RETURN (SELECT CASE WHEN bool_or(things ? thing AND is_in_touch(seen_at)) THEN true
                    WHEN bool_or(is_in_touch(seen_at)) AND NOT bool_or(things ? thing) THEN false END
        FROM presence WHERE kind = of_kind);
