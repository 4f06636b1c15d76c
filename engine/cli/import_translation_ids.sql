-- $1 workspace, $2 language, $3 pages. The collection, and the document of each one's approved text.
SELECT (SELECT id FROM translation_collections WHERE (workspace_id, language) = ($1, $2)),
       (SELECT id FROM translations
        WHERE (workspace_id, page_id, language, status) = ($1, page, $2, 'approved'))
FROM unnest($3) WITH ORDINALITY given (page, n)
ORDER BY n
