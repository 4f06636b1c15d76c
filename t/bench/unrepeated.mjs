// get_page where no cache helps: many pages, workspaces and tokens, and no result twice.
import { createHash } from 'node:crypto';
import { rpcRequest } from '../lib/harness.mjs';
import { exchangesFile, rawRequest } from './load.mjs';
import { GET_PAGE } from './workloads.mjs';

const WORKSPACES = 1000;
const CALLS = 100_000;
const VERIFIED = 500;

const LOAD = `
    CREATE TABLE unrepeated AS
    WITH person AS (
        INSERT INTO users (email) SELECT 'reader-' || n || '@example.com'
        FROM generate_series(0, ${WORKSPACES - 1}) n RETURNING id, email),
    workspace AS (
        INSERT INTO workspaces (slug) SELECT split_part(email, '@', 1) FROM person RETURNING id, slug),
    member AS (
        INSERT INTO members SELECT w.id, p.id, 'owner' FROM workspace w
        JOIN person p ON split_part(email, '@', 1) = slug RETURNING workspace_id, user_id)
    SELECT n, gen_random_uuid() AS grant_id, workspace_id, user_id, 'page-' || n AS path
    FROM generate_series(0, ${CALLS - 1}) n
    JOIN workspace ON slug = 'reader-' || n % ${WORKSPACES} JOIN member ON workspace_id = id;
    INSERT INTO grants (id, user_id, app_id, scope, resource)
    SELECT grant_id, user_id, (SELECT id FROM apps WHERE client_id = 'ngx-mcp-cli'), 'mcp:read',
           (SELECT default_resource FROM settings) FROM unrepeated;
    INSERT INTO grant_workspaces SELECT grant_id, workspace_id, user_id FROM unrepeated;
    INSERT INTO access_tokens
    SELECT sha256(encode(sha384(('token ' || n)::bytea), 'hex')::bytea), grant_id, now() + '1 day'
    FROM unrepeated;
    INSERT INTO peer_pages
    SELECT u.workspace_id, u.path, overlay(body PLACING lpad(n::text, 6, '0') FROM 3)
    FROM unrepeated u JOIN peer_pages p ON p.path = 'guide/page-' || n % 2000;
    INSERT INTO pages (workspace_id, revision, updated_at, path, name, title, digest, body)
    SELECT workspace_id, 1, now(), path, path, path, sha256(body::bytea), body::bytea
    FROM peer_pages WHERE path LIKE 'page-%';
    INSERT INTO page_revisions (workspace_id, page_id, revision, at, action, path, digest, body)
    SELECT workspace_id, id, revision, updated_at, 'import', path, digest, body
    FROM pages WHERE path LIKE 'page-%'`;

function callOf({ pages }, n) {
    const { body } = pages[n % pages.length];
    return {
        token: createHash('sha384').update(`token ${n}`).digest('hex'),
        method: 'tools/call',
        params: {
            name: 'get_page',
            arguments: { workspace_id: `reader-${n % WORKSPACES}`, path: `page-${n}` },
        },
        body: `# ${String(n).padStart(6, '0')}${body.slice(8)}`,
    };
}

async function rehearse(site, workload, { client }) {
    const exchanges = [];
    for (let n = 0; n < CALLS; n++) {
        const call = callOf(site, n);
        const args = [call.token, call.method, call.params, { id: n }];
        if (n % (CALLS / VERIFIED) === 0) {
            workload.verify(await client.rpc(...args), call);
        }
        exchanges.push({ request: rawRequest(client.port, rpcRequest(...args)) });
    }
    return exchangesFile(exchanges);
}

export const UNREPEATED = {
    ...GET_PAGE,
    name: 'unrepeated',
    async prepare({ stack }) {
        await stack.sql(LOAD);
        await stack.sql('VACUUM ANALYZE');
    },
    rehearse,
    answersHave: 'END UNTRUSTED CONTENT',
    warmUpCalls: CALLS,
    mostCalls: CALLS,
    showsCeiling: true,
    against: ['peer'],
    goal: 2,
    p99Goal: undefined,
};
