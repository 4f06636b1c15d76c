-- $1 workspace, $2 a path, $3 its name, $4 whether it is media. Its neighbours by path and by
-- name: as many in a large workspace as in a small one.
(SELECT path, name FROM pages WHERE NOT $4 AND workspace_id = $1 AND path >= $2
 ORDER BY path LIMIT 100)
UNION
(SELECT path, name FROM pages WHERE NOT $4 AND workspace_id = $1 AND path < $2
 ORDER BY path DESC LIMIT 100)
UNION
(SELECT path, name FROM pages WHERE NOT $4 AND workspace_id = $1 AND name >= $3
 ORDER BY name LIMIT 100)
UNION
(SELECT path, name FROM pages WHERE NOT $4 AND workspace_id = $1 AND name < $3
 ORDER BY name DESC LIMIT 100)
UNION
(SELECT path, name FROM media WHERE $4 AND workspace_id = $1 AND path >= $2
 ORDER BY path LIMIT 100)
UNION
(SELECT path, name FROM media WHERE $4 AND workspace_id = $1 AND path < $2
 ORDER BY path DESC LIMIT 100)
UNION
(SELECT path, name FROM media WHERE $4 AND workspace_id = $1 AND name >= $3
 ORDER BY name LIMIT 100)
UNION
(SELECT path, name FROM media WHERE $4 AND workspace_id = $1 AND name < $3
 ORDER BY name DESC LIMIT 100)
