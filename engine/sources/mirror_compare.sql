-- $1 source, $2 workspace, $3 the problem to note. One answer for three pages that differ, or for
-- both of two, is the site's answer and not theirs. So are offers that would cost as many pages
-- their text, and have no word that most such offers lack. Returns how many answers were compared,
-- and whether most pages got such a one.
WITH mirror AS (
    SELECT count(*) AS pages, least(3, greatest(2, count(*))) AS several FROM pages WHERE source_id = $1
), same AS (
    SELECT answer FROM source_items i,
    LATERAL (SELECT md5(body) AS text FROM pages WHERE workspace_id = $2 AND path = i.path OFFSET 0) p
    WHERE i.source_id = $1 AND answer IS NOT NULL
    GROUP BY answer HAVING count(DISTINCT text) >= (SELECT several FROM mirror)
), lossy AS (
    SELECT answer, words, loss FROM source_items
    WHERE source_id = $1 AND answer IS NOT NULL AND offer IS NOT NULL AND loss IS NOT NULL
), common AS (
    SELECT word COLLATE "C" FROM lossy, string_to_table(words, ' ') word
    GROUP BY 1 HAVING count(*) > 1 AND 2 * count(*) >= (SELECT count(*) FROM lossy)
), hollow AS (
    SELECT answer, loss FROM lossy
    WHERE NOT EXISTS (SELECT FROM string_to_table(words, ' ') word
                      WHERE word COLLATE "C" NOT IN (TABLE common))
), blanket AS (
    TABLE same
    UNION
    SELECT answer FROM hollow
    WHERE (SELECT count(DISTINCT loss) FROM hollow) >= (SELECT several FROM mirror)
), refused AS (
    UPDATE source_items
    SET answer = NULL, words = NULL, offer = NULL, is_gone = false, saved_version = NULL,
        validator = NULL, problem = $3
    WHERE source_id = $1 AND answer IN (SELECT answer FROM blanket) RETURNING 1
), passed AS (
    UPDATE source_items SET answer = NULL, words = NULL
    WHERE source_id = $1 AND answer IS NOT NULL AND answer NOT IN (SELECT answer FROM blanket) RETURNING 1
)
SELECT (SELECT count(*) FROM refused) + (SELECT count(*) FROM passed),
       (SELECT count(*) FROM refused) * 2 > pages
FROM mirror
