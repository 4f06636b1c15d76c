-- $1 workspace, $2 person, $3 the provider's origin. Today's tokens of each, and whether the
-- workspace has a key of its own.
SELECT (SELECT tokens FROM chat_spending WHERE workspace_id = $1 AND day = today),
       (SELECT tokens FROM chat_person_spending WHERE user_id = $2 AND day = today),
       EXISTS (SELECT FROM model_keys WHERE workspace_id = $1 AND origin = $3)
FROM (SELECT (now() AT TIME ZONE 'UTC')::date AS today) clock
