-- $1 person, $2 grant, $3 workspace, $4 and $5 the time and tie to start below, $6 limit. A row's
-- id counts across tenants, so ties are broken by its digest.
SELECT at, tool, outcome, duration_us, arguments,
       (extract(epoch FROM at) * 1000000)::bigint || ':' || tie
FROM ledger, encode(substring(sha256(int8send(id) || uuid_send($2)) FOR 4), 'hex') tie
WHERE user_id = $1 AND grant_id = $2 AND workspace_id = $3 AND at <= $4 AND (at < $4 OR tie < $5)
ORDER BY at DESC, tie DESC
LIMIT $6
