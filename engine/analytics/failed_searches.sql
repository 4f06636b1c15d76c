-- $1 workspace, $2 since, $3 limit, $4 the person whose searches count, or NULL for everyone's.
-- People search for their own addresses too. Searches of shares are not for every viewer to see.
SELECT regexp_replace(without_emails(query),
                      '\m\d{1,3}(\.\d{1,3}){3}\M|\m[0-9a-f]{1,4}(:[0-9a-f]{0,4}){2,6}:[0-9a-f]{1,4}\M',
                      '[address]', 'g'),
       times, last_at
FROM (SELECT left(regexp_replace(btrim(lower(arguments::json ->> 'query')), '\s+', ' ', 'g'), 500) AS query,
             sum(times)::bigint AS times, max(last_at) AS last_at
      FROM (SELECT arguments, count(*) AS times, max(at) AS last_at FROM ledger
            WHERE workspace_id = $1 AND found_nothing AND tool = 'search' AND at >= $2
              AND ($4 IS NULL OR user_id = $4)
            GROUP BY arguments) calls
      GROUP BY 1 ORDER BY 2 DESC, 3 DESC LIMIT $3) searches
WHERE query IS NOT NULL
ORDER BY times DESC, last_at DESC
