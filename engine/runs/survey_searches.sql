-- $1 workspace, $2 days, $3 limit, $4 whose searches, or NULL for everyone's.
-- The commonest first, each with the number of all of them.
SELECT query, count(*), count(*) OVER ()
FROM (SELECT arguments::json AS arguments FROM ledger
      WHERE workspace_id = $1 AND found_nothing AND at > now() - $2 * interval '1 day'
        AND tool IN ('search', 'ask_docs') AND ($4 IS NULL OR user_id = $4)
      ORDER BY at DESC LIMIT 100000) latest,
     lower(trim(coalesce(arguments ->> 'query', arguments ->> 'question'))) query
WHERE query IS NOT NULL
GROUP BY query ORDER BY 2 DESC, 1 LIMIT $3
