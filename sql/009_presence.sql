-- What each node has in its files. One node's reload must not stop what another still offers.
CREATE TABLE presence (
    kind    text NOT NULL,
    node    text NOT NULL, -- its host and socket, which outlast a restart
    things  jsonb NOT NULL, -- an object, with a member for each
    seen_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (kind, node)
);

-- NULL while no node has spoken of this kind for a minute.
CREATE FUNCTION is_present(of_kind text, thing text) RETURNS boolean LANGUAGE sql STABLE
RETURN (SELECT bool_or(things ? thing) FROM presence
        WHERE kind = of_kind AND seen_at > now() - interval '1 minute');
