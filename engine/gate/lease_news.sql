-- The counter, and the subjects revoked since $1, packed, at most $2 of them.
-- Then the one setting that nginx must know.
SELECT value,
       (SELECT string_agg(uuid_send(subject), ''::bytea)
        FROM (SELECT subject FROM revocations WHERE number > $1 LIMIT $2) news),
       (SELECT NOT client_documents FROM settings)
FROM revocation_counter
