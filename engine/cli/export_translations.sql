-- $1 workspace
DECLARE translated NO SCROLL CURSOR FOR
SELECT p.path, t.language, t.status, encode(t.source_digest, 'hex'), t.body
FROM translations t JOIN pages p ON (p.workspace_id, p.id) = (t.workspace_id, t.page_id)
WHERE t.workspace_id = $1
ORDER BY p.path, t.language, t.status
