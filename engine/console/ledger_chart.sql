-- $1 to $7 as in activity.h, $8 the length of a bar, $9 the time from which calls are not counted.
SELECT (unix_us(bucket) - unix_us($6)) / $8, sum(calls)::bigint,
       sum(calls) FILTER (WHERE outcome <> 'ok')::bigint
FROM (SELECT bucket, outcome, sum(calls) AS calls FROM matching_counts($1, $2, $3, $4, $5)
      WHERE is_daily = ($8 >= 86400000000) AND bucket >= $6 AND bucket < $7
      GROUP BY 1, 2
      UNION ALL
      SELECT date_bin('1 hour', at, 'epoch'), outcome, count(*) FROM ledger
      WHERE workspace_id = $1 AND at >= greatest($6, $9) AND at < $7
        AND call_matches(user_id, app_id, tool, outcome, $2, $3, $4, $5)
      GROUP BY 1, 2) counts
GROUP BY 1
