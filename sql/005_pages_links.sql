-- Where links lead. The functions keep their plans, so they are told not to scan a table just
-- because it was small when they first ran.

-- The pages that a link to a folder means, the preferred one first.
CREATE FUNCTION index_pages_of(folder text) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE folder
        WHEN '' THEN ARRAY['index', '_index', 'README', 'readme']
        ELSE ARRAY[folder || '/index', folder || '/_index', folder || '/README', folder || '/readme']
    END
$$;

-- With a slash at each end, and in lower case.
CREATE FUNCTION folder_of(path text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT '/' || lower(coalesce(substring(path FROM '^.*/'), '') COLLATE "C")
$$;

-- The last segment, roughly as path_link_name() gives it.
CREATE FUNCTION leaf_of(path text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN translate(lower(split_part(path, '/', -1) COLLATE "C"), ' ', '-');

-- For the links that lead nowhere here, but that a site generator may know by a page's name.
CREATE INDEX ON page_links (workspace_id, leaf_of(target));

-- The live page or the media file that a row of page_links leads to; NULL if there is none.
-- `way` is the column that found it, from 1 for target to 4 for label, or 5 for a redirect.
CREATE FUNCTION link_target(workspace uuid, target text, fallback text, wiki_name text, label text,
                            OUT path text, OUT way int, OUT is_media boolean,
                            OUT is_by_folder boolean)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    paths text[] := CASE fallback WHEN '' THEN ARRAY[target] ELSE ARRAY[target, fallback] END;
    asked text;
    candidate text;
BEGIN
    way := 0;
    is_media := false;
    is_by_folder := false;
    FOREACH asked IN ARRAY paths LOOP
        way := way + 1;
        SELECT p.path INTO path FROM pages p WHERE p.workspace_id = workspace AND p.path = asked;
        IF FOUND THEN RETURN; END IF;
        SELECT m.path INTO path FROM media m WHERE m.workspace_id = workspace AND m.path = asked;
        is_media := FOUND;
        IF FOUND THEN RETURN; END IF;
        FOREACH candidate IN ARRAY index_pages_of(asked) LOOP
            SELECT p.path INTO path FROM pages p
            WHERE p.workspace_id = workspace AND p.path = candidate;
            is_by_folder := FOUND;
            IF FOUND THEN RETURN; END IF;
        END LOOP;
    END LOOP;

    way := 2;
    FOREACH asked IN ARRAY ARRAY[wiki_name, label] LOOP
        way := way + 1;
        EXIT WHEN asked = '';
        -- Only a GitHub wiki, which has a page named Home, writes [[label|page]].
        EXIT WHEN way = 4 AND NOT EXISTS (
            SELECT FROM pages p WHERE p.workspace_id = workspace AND p.path = 'Home'
            UNION ALL
            SELECT FROM page_redirects r WHERE r.workspace_id = workspace AND r.path = 'Home');
        SELECT named.path, named.is_media INTO path, is_media
        FROM (
            SELECT p.path, false FROM pages p WHERE p.workspace_id = workspace AND p.name = asked
            UNION ALL
            SELECT m.path, true FROM media m WHERE m.workspace_id = workspace AND m.name = asked
        ) named (path, is_media)
        WHERE way = 4
           OR right(folder_of(named.path), length(folder_of(fallback))) = folder_of(fallback)
        ORDER BY folder_of(named.path) <> folder_of(target), length(named.path), named.path
        LIMIT 1;
        IF FOUND THEN RETURN; END IF;
    END LOOP;

    way := 5;
    FOREACH asked IN ARRAY paths LOOP
        SELECT moved.path, moved.is_media INTO path, is_media
        FROM (
            SELECT (SELECT p.path FROM pages p
                    WHERE p.workspace_id = workspace AND p.id = r.page_id), false
            FROM page_redirects r WHERE r.workspace_id = workspace AND r.path = asked
            UNION ALL
            SELECT (SELECT m.path FROM media m WHERE m.id = r.media_id), true
            FROM media_redirects r WHERE r.workspace_id = workspace AND r.path = asked
        ) moved (path, is_media)
        WHERE moved.path IS NOT NULL;
        IF FOUND THEN RETURN; END IF;
    END LOOP;
    way := 0;
END $$;

-- Every link that could lead to this path, whose path_link_name() is given; link_target() says which
-- of them do. A link may come more than once.
CREATE FUNCTION links_toward(workspace uuid, wanted text, wanted_name text)
RETURNS SETOF page_links
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    folder text := coalesce(substring(wanted FROM '^(.*)/'), '');
    asked text;
BEGIN
    FOR asked IN
        SELECT wanted
        UNION
        SELECT folder WHERE wanted = ANY (index_pages_of(folder))
        UNION
        SELECT path FROM page_redirects
        WHERE page_id = (SELECT id FROM pages WHERE workspace_id = workspace AND path = wanted)
        UNION
        SELECT path FROM media_redirects
        WHERE media_id = (SELECT id FROM media WHERE workspace_id = workspace AND path = wanted)
    LOOP
        RETURN QUERY
        SELECT * FROM page_links WHERE workspace_id = workspace AND target = asked
        UNION ALL
        SELECT * FROM page_links
        WHERE workspace_id = workspace AND fallback = asked AND fallback <> '';
    END LOOP;
    RETURN QUERY
    SELECT * FROM page_links WHERE workspace_id = workspace AND name = wanted_name AND name <> ''
    UNION ALL
    SELECT * FROM page_links WHERE workspace_id = workspace AND label = wanted_name AND label <> '';
END $$;

-- The paths of the other pages that link to a page or a media file.
CREATE FUNCTION back_links(workspace uuid, wanted text, wanted_name text) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT holder.path
    FROM links_toward(workspace, wanted, wanted_name) link,
    LATERAL (SELECT path FROM pages WHERE workspace_id = workspace AND id = link.page_id LIMIT 1) holder
    WHERE holder.path <> wanted
      AND (link_target(workspace, link.target, link.fallback, link.name, link.label)).path = wanted
$$;
