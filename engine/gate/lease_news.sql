-- The counter, and the subjects revoked since $1, packed, at most $2 of them.
SELECT value,
       (SELECT string_agg(uuid_send(subject), ''::bytea)
        FROM (SELECT subject FROM revocations WHERE number > $1 LIMIT $2) news)
FROM revocation_counter
