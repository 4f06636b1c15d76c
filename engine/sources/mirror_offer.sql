-- $1 source, $2 item, $3 its page's path, $4 the new text, $5 workspace, $6 and $7 its gist. A row if
-- the page is the mirror's.
UPDATE source_items SET offer = $4, answer = sha256(convert_to($4, 'UTF8')), words = $6, loss = $7
WHERE source_id = $1 AND key = $2
  AND (SELECT source_id FROM pages WHERE workspace_id = $5 AND path = $3) = $1
RETURNING true
