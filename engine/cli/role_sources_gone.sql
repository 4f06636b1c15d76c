-- $1 this node's sources, of which Postgres may not have heard yet. Gives one source that no node
-- has, with up to $2 of its people. A directory that is put back is to give its roles afresh.
WITH gone AS (
    SELECT source FROM (SELECT DISTINCT source FROM group_roles OFFSET 0) givers
    WHERE source ~ '^(issuer|directory) ' AND NOT $1::jsonb ? source
      AND NOT is_present('role sources', source)
    LIMIT 1
), unmapped AS (
    UPDATE scim_directories SET mapping = NULL WHERE 'directory ' || name = (TABLE gone)
    RETURNING name
)
SELECT source, user_id FROM group_roles, (SELECT count(*) FROM unmapped) done
WHERE source = (TABLE gone) LIMIT $2
