WITH today AS (
    SELECT (now() AT TIME ZONE 'UTC')::date AS day
), of_workspace AS (
    INSERT INTO chat_spending AS spent SELECT id, day, $2 FROM workspaces, today WHERE id = $1
    ON CONFLICT (workspace_id) DO UPDATE
    SET day = excluded.day,
        tokens = excluded.tokens + CASE WHEN spent.day = excluded.day THEN spent.tokens ELSE 0 END
)
INSERT INTO chat_person_spending AS spent SELECT id, day, $2 FROM users, today WHERE id = $3
ON CONFLICT (user_id) DO UPDATE
SET day = excluded.day,
    tokens = excluded.tokens + CASE WHEN spent.day = excluded.day THEN spent.tokens ELSE 0 END
