-- $1 the most unused apps to keep. The oldest make way, so a flood cannot close the door.
DELETE FROM apps WHERE id IN (
    SELECT id FROM apps
    WHERE unused_since <= (SELECT unused_since FROM apps WHERE unused_since IS NOT NULL
                           ORDER BY unused_since DESC OFFSET $1 - 1 LIMIT 1)
    FOR UPDATE SKIP LOCKED)
