-- Fills an installation around the workspace `home`, whose pages are imported. :scale is 1 or 10.

CREATE TEMP VIEW home AS
SELECT w.id, u.id AS owner FROM workspaces w, users u
WHERE w.slug = 'home' AND u.email = 'owner@example.com';
CREATE FUNCTION pg_temp.id_of(kind text, n bigint) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN md5(kind || n)::uuid;

-- People, other tenants and apps. Every fifth person is in `home`, and its owner in every tenth tenant.
INSERT INTO users (id, email, name)
SELECT pg_temp.id_of('person', n), 'person' || n || '@example.com', 'Person ' || n
FROM generate_series(0, 1000 * :scale - 1) n;
INSERT INTO workspaces (id, slug)
SELECT pg_temp.id_of('tenant', n), 'tenant-' || n FROM generate_series(0, 200 * :scale - 1) n;
INSERT INTO members
SELECT pg_temp.id_of('tenant', n / 5), pg_temp.id_of('person', n),
       CASE n % 5 WHEN 1 THEN 'owner' ELSE 'editor' END::member_role
FROM generate_series(0, 1000 * :scale - 1) n
UNION ALL
SELECT id, pg_temp.id_of('person', n), 'editor' FROM home, generate_series(0, 1000 * :scale - 1, 5) n
UNION ALL
SELECT pg_temp.id_of('tenant', n), owner, 'owner' FROM home, generate_series(0, 200 * :scale - 1, 10) n;
INSERT INTO balances SELECT id, 1000 FROM workspaces;
INSERT INTO apps (id, client_id, name, redirect_uris)
SELECT pg_temp.id_of('app', n), 'app-' || n, 'App ' || n, '{http://127.0.0.1/callback}'
FROM generate_series(0, 200 * :scale - 1) n;

-- Three connections each, and a history of them for the owner. Half of all are to the first app.
INSERT INTO grants (id, user_id, app_id, scope, resource, created_at, last_used_at, ended_at)
SELECT pg_temp.id_of('grant', n),
       CASE WHEN n < 3000 * :scale THEN pg_temp.id_of('person', n / 3) ELSE owner END,
       pg_temp.id_of('app', n % 2 * (n / 2 % (200 * :scale))), 'mcp:use mcp:read mcp:write',
       'http://127.0.0.1/mcp', now() - n * interval '1 minute', now(),
       CASE WHEN n % 3 = 2 THEN now() - interval '1 hour' END
FROM home, generate_series(0, 3030 * :scale - 1) n;
INSERT INTO grant_workspaces
SELECT g.id, m.workspace_id, user_id FROM home, grants g JOIN members m USING (user_id)
WHERE g.resource = 'http://127.0.0.1/mcp' AND (user_id <> owner OR m.workspace_id = home.id);
INSERT INTO access_tokens
SELECT sha256(uuid_send(id)), id, now() + interval '1 hour' FROM grants WHERE ended_at IS NULL;
INSERT INTO refresh_tokens SELECT sha256(uuid_send(id)), id FROM grants WHERE ended_at IS NULL;
INSERT INTO browser_sessions (digest, user_id, expires_at)
SELECT sha256(uuid_send(id)), id, now() + interval '1 hour' FROM users;
INSERT INTO approvals (grant_id, workspace_id, approver, tool, digest, arguments, state, life, expires_at)
SELECT pg_temp.id_of('grant', n), pg_temp.id_of('tenant', n / 15), 'person', 'delete_page', '', '',
       CASE n % 20 WHEN 0 THEN 'pending' ELSE 'used' END, '1 day', now() + interval '1 day'
FROM generate_series(0, 3000 * :scale - 1, 6) n;
INSERT INTO account_events (at, kind, user_id, email, app_id, client_id, app_name)
SELECT now() - (10000 * :scale - n) * interval '1 minute', 'connection.made',
       pg_temp.id_of('person', person), 'person' || person || '@example.com',
       pg_temp.id_of('app', app), 'app-' || app, 'App ' || app
FROM generate_series(1, 10000 * :scale) n,
     LATERAL (VALUES (n % (1000 * :scale), n % (200 * :scale))) whose (person, app);

-- A toolset that another engine's file adds.
WITH toolset AS (INSERT INTO added_toolsets (workspace, name) VALUES ('home', 'crm') RETURNING id),
claim AS (INSERT INTO toolset_claims SELECT id, gen_random_uuid(), 'infinity' FROM toolset)
INSERT INTO added_tools
SELECT id, 'find_' || n, '{"description":"Finds.","inputSchema":{"type":"object"}}'
FROM toolset, generate_series(1, 10 * :scale) n;

-- Five revisions of each page, a long history for the hub, deleted pages, and the tenants' pages.
UPDATE pages SET revision = CASE path WHEN 'hub' THEN 100 * :scale ELSE 5 END;
INSERT INTO page_revisions (workspace_id, page_id, revision, at, user_id, action, path, digest, body)
SELECT workspace_id, id, n, updated_at + n * interval '1 microsecond', pg_temp.id_of('person', 0),
       'put_page', path, sha256(saved), saved
FROM pages, generate_series(2, revision) n,
     LATERAL (VALUES (CASE n WHEN revision THEN body ELSE substr(body, 1, 300 + n::int) END)) old (saved);
WITH deleted AS (
    INSERT INTO deleted_pages
    SELECT id, nextval('page_ids'), 1, now() - n * interval '1 minute', 'old/page-' || n, 'Old ' || n
    FROM home, generate_series(1, 200 * :scale) n RETURNING *
), redirects AS (INSERT INTO page_redirects SELECT workspace_id, id, revision, path FROM deleted)
INSERT INTO page_revisions (workspace_id, page_id, revision, at, action, path, digest, body)
SELECT workspace_id, id, 1, deleted_at, 'delete_page', path, sha256('# Old'), '# Old' FROM deleted;
WITH added AS (
    INSERT INTO pages (workspace_id, revision, updated_at, path, name, title, digest, body)
    SELECT w.id, 1, now(), 'part-0/page-' || n, 'page-' || n, 'Page', sha256('# Page'), '# Page'
    FROM workspaces w, generate_series(1, 10) n WHERE slug <> 'home' RETURNING *
), links AS (INSERT INTO page_links SELECT workspace_id, id, 'hub', '', '', '' FROM added)
INSERT INTO page_revisions (workspace_id, page_id, revision, at, action, path, digest, body)
SELECT workspace_id, id, 1, updated_at, 'import', path, digest, body FROM added;

-- The tenants' calls, and the owner's own.
INSERT INTO ledger (at, workspace_id, user_id, app_id, grant_id, duration_us, tool, initiator, outcome,
                    arguments, result)
SELECT now() - interval '1 minute' - n % 29 * interval '1 day', pg_temp.id_of('tenant', n % 200),
       pg_temp.id_of('person', n % 200 * 5), pg_temp.id_of('app', 0), NULL, 300, 'get_page', 'agent',
       'ok', '{}', '""'
FROM generate_series(1, 10000 * :scale) n
UNION ALL
SELECT now() - interval '1 minute' - n * interval '28 days' / (1000 * :scale), home.id, owner, app_id,
       g.id, 300, 'get_page', 'agent', 'ok', '{}', '""'
FROM home JOIN grants g ON user_id = owner AND resource <> 'http://127.0.0.1/mcp',
     generate_series(1, 1000 * :scale) n;

-- Deliveries, requests to share, and a mirror's items.
INSERT INTO outbox (workspace_id, subscriber_id, created_at, event, at, data, is_call, state, attempts)
SELECT workspace_id, id, now() - n * interval '1 second', 'page.changed', now(), '{"path":"hub"}',
       false, CASE n % 500 WHEN 0 THEN 'failed' ELSE 'delivered' END, 1
FROM subscribers, generate_series(1, 5000 * :scale) n;
INSERT INTO share_requests (share_id, path, bytes, modified_ns, people, days, user_id, adopter_id,
                            requester, app_name, created_at, status, expires_at)
SELECT s.id, 'old/file-' || n, 1, 1, jsonb_build_array('person' || n || '@example.com'), 7,
       pg_temp.id_of('person', n % 100 * 5), owner, 'person0@example.com', 'App 0',
       now() - n * interval '1 hour', CASE n % 10 WHEN 0 THEN 'denied' ELSE 'approved' END,
       now() + interval '7 days' - n * interval '1 hour' / :scale
FROM home, shares s, generate_series(1, 500 * :scale) n;
INSERT INTO file_values
SELECT s.id, 'old/file-' || n, f.id, '2027-01-01'
FROM shares s, file_fields f, generate_series(1, 500 * :scale) n;
INSERT INTO sources (workspace_id, id, name, url, scope, adopted_by, mirror_to, run, found)
SELECT id, pg_temp.id_of('source', n), 'site-' || n, 'http://127.0.0.1/' || n, 'http://127.0.0.1/' || n,
       owner, 'mirror-' || n, 1, 500 * :scale
FROM home, generate_series(1, 3) n;
INSERT INTO source_items (source_id, key, run, place, is_listing, is_pending, path, problem)
SELECT id, url || '/' || n, 1, n, false, false, mirror_to || '/' || n,
       CASE n % 100 WHEN 0 THEN 'It answered 404.' END
FROM sources, generate_series(1, found) n;

-- Every page has a translation and a draft. The runs have ended.
INSERT INTO translations (workspace_id, page_id, language, status, source_revision, source_digest,
                          digest, body)
SELECT workspace_id, p.id, 'de', status, revision, digest, sha256('# Seite'), '# Seite'
FROM home JOIN pages p ON workspace_id = home.id, unnest('{approved,draft}'::text[]) status;
INSERT INTO runs (workspace_id, id, created_at, grant_id, user_id, door, toolsets, deny_tools, kind,
                  initiator, lineage, orders, state)
SELECT home.id, pg_temp.id_of('run', n), now() - n * interval '1 hour' / :scale, g.id, owner, '', '', '',
       'analyze', 'agent', '{}', '{}', 'completed'
FROM home JOIN grants g ON user_id = owner AND resource ~ ':\d+/mcp$', generate_series(1, 300 * :scale) n;
