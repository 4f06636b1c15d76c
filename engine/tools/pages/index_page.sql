-- $1 workspace, $2 page, $3 the title's words, $4 to $7 the chunks
INSERT INTO page_chunks (workspace_id, page_id, ordinal, heading_path, body, words)
SELECT $1, $2, ordinal, heading_path, body,
       (SELECT setweight(to_tsvector('english', $3), 'A'))
       || setweight(to_tsvector('english', heading_words), 'B')
       || to_tsvector('english', body_words)
FROM unnest($4, $5, $6, $7) WITH ORDINALITY
     AS chunk (heading_path, body, heading_words, body_words, ordinal)
