// The matrix is made from the tool declarations, so a new tool joins it by being declared.
import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { after, before, describe, test } from 'node:test';
import { startChat } from './lib/chat.mjs';
import { declarations as everyDeclaration, isRestOnly, toolsets } from './lib/declarations.mjs';
import { rpcRequest, startStack } from './lib/harness.mjs';
import { rest } from './lib/rest.mjs';
import { addShare, filesIn, SHARES_INI, SHARES_ROOT } from './lib/shares.mjs';
import { startExamples } from './lib/sources.mjs';

const declarations = everyDeclaration.filter((tool) => !isRestOnly(tool));
const FILES = {
    'reports/q1.csv': 'Month,Total\n',
    'reports/q3.pdf': '',
    'contracts/lease.pdf': '',
};
const PAGES = {
    'guides/install.md': '# Install\n\nRun the installer.\n',
    'images/logo.png': 'a logo',
};
const LADDER = ['profile', 'mcp:use', 'mcp:read', 'mcp:write', 'mcp:admin'];
const EVERY_SCOPE = [...new Set(['mcp:admin', ...declarations.map((tool) => tool.scope)])];
const BOOKKEEPING = /^(ledger|search_|index|run|chat_.*spending$|nodes$|presence$|grants$|jobs$)/;

let stack, chat, outside, owner, home, foreign, unconsented;
const tokens = {};
const twins = {};
const STATUSES = { invalid_arguments: 400, workspace_not_found: 404 };

/** As `token create` does, but many times faster. */
async function mint(user, scope, { resource = stack.resource, workspaces } = {}) {
    const token = randomBytes(48).toString('hex');
    await stack.sql(
        `WITH g AS (INSERT INTO grants (user_id, app_id, scope, resource)
                    SELECT u.id, a.id, $3, $4 FROM users u, apps a
                    WHERE email = $2 AND client_id = 'ngx-mcp-cli' RETURNING id, user_id),
        consent AS (INSERT INTO grant_workspaces
                    SELECT id, workspace_id, user_id FROM g JOIN members USING (user_id)
                    WHERE workspace_id = ANY ($5) IS NOT false)
        INSERT INTO access_tokens SELECT sha256($1), id, now() + '1h' FROM g`,
        [
            Buffer.from(token),
            user.email,
            [scope].flat().join(' '),
            resource,
            workspaces?.map(({ id }) => id),
        ],
    );
    return token;
}

const argumentsFor = (tool, workspace_id) => ({
    ...tool.example,
    ...outside.arguments[tool.name],
    ...(tool.workspace !== false && { workspace_id }),
});

const listed = async (token, options) =>
    (await stack.rpc(token, 'tools/list', {}, options)).result.tools.map((tool) => tool.name);

/** Everything short of the scope, and of what implies it. */
function scopesBelow(scope) {
    const rung = LADDER.indexOf(scope);
    return rung < 0 ? EVERY_SCOPE.filter((other) => other !== scope) : [LADDER[rung - 1]];
}

let everyTable;

/** A digest of each table, and the files. */
async function tenantData() {
    everyTable ??= (await stack.sql(`SELECT tablename FROM pg_tables WHERE schemaname = 'public'`))
        .filter(({ tablename }) => !BOOKKEEPING.test(tablename))
        .map(({ tablename }) => `(SELECT sum(hashtext(t::text)) FROM ${tablename} t) ${tablename}`);
    const [tables] = await stack.sql({ name: 'digests', text: `SELECT ${everyTable}` });
    return { ...tables, files: filesIn(SHARES_ROOT) };
}

/** A new workspace of the owner's. */
async function freshWorkspace() {
    const [workspace] = await stack.sql(
        `WITH w AS (INSERT INTO workspaces (slug) VALUES ($1) RETURNING id, slug),
        m AS (INSERT INTO members SELECT w.id, u.id, 'owner' FROM w, users u WHERE email = $2)
        TABLE w`,
        [`w${randomBytes(6).toString('hex')}`, owner.email],
    );
    return workspace;
}

/** Whatever an example names. Its URL does not open, so nothing is ever sent. */
async function standInWebhook(workspace, { webhook_id, delivery_id }) {
    if (webhook_id || delivery_id) {
        await stack.sql(
            `WITH s AS (INSERT INTO subscribers (id, workspace_id, events, adopter_id)
                        SELECT $1, $2, '{}', user_id FROM members WHERE workspace_id = $2),
            w AS (INSERT INTO webhooks VALUES ($1, 'json', '', '', ''))
            INSERT INTO outbox (workspace_id, id, subscriber_id, event, at, data, is_call, state)
            VALUES ($2, $3, $1, 'page.changed', now(), '{}', false, 'failed')`,
            [webhook_id ?? randomUUID(), workspace.id, delivery_id ?? randomUUID()],
        );
    }
}

async function standInRun(workspace, { run_id }) {
    if (run_id) {
        await stack.sql(
            `INSERT INTO runs (workspace_id, id, grant_id, user_id, door, toolsets, deny_tools,
                               kind, initiator, lineage, orders)
             VALUES ($1, $2, $2, $2, '', '', '', 'analyze', 'agent', '{}', '{}')
             ON CONFLICT (id) DO UPDATE SET workspace_id = $1`,
            [workspace.id, run_id],
        );
    }
}

async function standInDraft(workspace, tool) {
    if (/^(approve|delete)_translation$/.test(tool.name)) {
        await stack.sql(
            `INSERT INTO translations (workspace_id, page_id, language, status, source_revision,
                                       source_digest, digest, body)
             SELECT $1, id, $2, 'draft', revision, digest, digest, body
             FROM pages WHERE workspace_id = $1`,
            [workspace.id, tool.example.language],
        );
    }
}

async function standInGoals(workspace, { name, example }) {
    const token = await mint(owner, 'mcp:admin', { workspaces: [workspace] });
    for (const goal of { create_funnel: example.goals, delete_goal: [example.name] }[name] ?? []) {
        const args = { workspace_id: workspace.id, name: goal, path: `/${goal}` };
        assert.ok(!(await stack.call(token, 'create_goal', args)).isError);
    }
}

/** A token with the same rights, for the API that stands beside the token's endpoint. */
async function makeTwin(token) {
    const twin = randomBytes(48).toString('hex');
    await stack.sql(
        `WITH old AS (SELECT grant_id AS id FROM access_tokens WHERE digest = sha256($1)),
        new AS (INSERT INTO grants (user_id, app_id, scope, resource)
                SELECT user_id, app_id, scope, replace(resource, $3, $3 || '/api')
                FROM grants JOIN old USING (id) RETURNING id),
        consent AS (INSERT INTO grant_workspaces
                    SELECT new.id, workspace_id, user_id
                    FROM new, old JOIN grant_workspaces ON grant_id = old.id)
        INSERT INTO access_tokens SELECT sha256($2), id, now() + '1h' FROM new`,
        [Buffer.from(token), Buffer.from(twin), stack.url],
    );
    return twin;
}

const twinOf = (token) => (twins[token] ??= makeTwin(token));

async function assertRefused(error, token, tool, workspace, options) {
    const twin = await twinOf(token);
    const untouched = await tenantData();
    const result = await stack.call(token, tool.name, argumentsFor(tool, workspace.slug), options);
    assert.equal(result.isError, true);
    assert.equal(result.json.error, error);
    const args = argumentsFor(tool, workspace.slug);
    const plain = await rest(stack, twin, tool.name, args, `/api${options?.path ?? '/mcp'}`);
    assert.deepEqual([plain.status, plain.json], [STATUSES[error] ?? 403, result.json]);
    assert.deepEqual(await tenantData(), untouched);
    const rows = await stack.sql(`SELECT tool, outcome FROM ledger
         WHERE request_id NOT IN (SELECT id FROM runs) ORDER BY at DESC LIMIT 2`);
    assert.deepEqual(rows, Array(2).fill({ tool: tool.name, outcome: error }));
    return result.json;
}

before(async () => {
    [outside, chat] = await Promise.all([startExamples(), startChat()]);
    stack = await startStack({
        ini: `${SHARES_INI}\n${outside.ini}\n${chat.ini}`,
        server: `mcp_toolsets ${toolsets.join(' ')};
            location = /audit { mcp; mcp_audit_mode on; }
            location /api/mcp/ { mcp_api; }
            location /api/audit/ { mcp_api; mcp_audit_mode on; }
            location = /public { mcp; mcp_workspace $arg_at; mcp_anonymous on; }
            location /api/public/ { mcp_api; mcp_workspace $arg_at; mcp_anonymous on; }
            location = /narrow { mcp; mcp_toolsets pages; mcp_deny_tools search; }`,
    });
    ({ user: owner, workspace: home } = await stack.addTenant({ pages: PAGES }));
    ({ workspace: foreign } = await stack.addTenant({ pages: PAGES }));
    await addShare(stack, home, 'team', FILES);
    tokens.owner = await mint(owner, EVERY_SCOPE);
    await outside.addTo(stack, home, tokens.owner);
    for (const endpoint of ['audit', 'narrow']) {
        tokens[endpoint] = await mint(owner, EVERY_SCOPE, { resource: `${stack.url}/${endpoint}` });
    }
    for (const role of ['viewer', 'editor']) {
        const member = await stack.addUser();
        await stack.addMember(home, member, role);
        tokens[role] = await mint(member, EVERY_SCOPE);
    }
    await stack.cli('workspace', 'set', home.slug, '--public');
    unconsented = await stack.addWorkspace(owner);
});
after(() => {
    outside.close();
    chat.stop();
    return stack.stop();
});

for (const tool of declarations) {
    describe(tool.name, () => {
        const reads = tool.effect === 'read';

        test('works with its scope and role', async () => {
            const workspace = await freshWorkspace();
            if (tool.toolset === 'files') {
                await addShare(stack, workspace, 'team', FILES);
                await stack.sql(
                    `INSERT INTO file_fields (workspace_id, name, type) VALUES ($1, 'renews', 'date')`,
                    [workspace.id],
                );
            } else if (tool.toolset === 'sources') {
                await outside.addTo(
                    stack,
                    workspace,
                    await mint(owner, 'mcp:admin', { workspaces: [workspace] }),
                );
            } else if (tool.toolset === 'pages' || tool.example.path) {
                await stack.addPages(workspace, PAGES);
            }
            await standInWebhook(workspace, tool.example);
            await standInDraft(workspace, tool);
            await standInGoals(workspace, tool);
            await standInRun(workspace, tool.example);
            const token = await mint(owner, ['mcp:use', tool.scope], { workspaces: [workspace] });
            const untouched = await tenantData();
            const result = await stack.call(token, tool.name, argumentsFor(tool, workspace.id));
            assert.equal(result.isError, undefined, result.text);
            if (reads) {
                assert.deepEqual(await tenantData(), untouched);
            }
            await stack.sql('DELETE FROM subscribers; DELETE FROM outbox');
            await standInRun(home, tool.example);
        });

        test('is listed as it is declared', async () => {
            const { tools } = (await stack.rpc(tokens.owner, 'tools/list')).result;
            const { name, description, annotations, inputSchema } = tools.find(
                (entry) => entry.name === tool.name,
            );
            assert.match(name, /^[a-z0-9_]{1,40}$/);
            assert.equal(inputSchema.type, 'object');
            assert.equal(annotations.readOnlyHint, reads);
            assert.equal(annotations.destructiveHint, tool.effect === 'destructive');
            assert.equal(/confirmation/.test(description), !reads);
        });

        test('is refused without its scope', async () => {
            const token = await mint(owner, scopesBelow(tool.scope), { workspaces: [home] });
            if (tool.scope === 'mcp:use') {
                const response = await stack.rpc(token, 'tools/call', { name: tool.name });
                assert.equal(response.status, 403);
                return;
            }
            const refusal = await assertRefused('insufficient_scope', token, tool, home);
            assert.equal(refusal.tool, tool.name);
            assert.equal(refusal.scope_required, tool.scope);
            assert.ok(!(await listed(token)).includes(tool.name));
        });

        test(`is ${reads ? 'allowed' : 'refused'} in audit mode`, async () => {
            const audit = { path: '/audit' };
            assert.equal((await listed(tokens.audit, audit)).includes(tool.name), reads);
            if (reads) {
                const args = argumentsFor(tool, home.slug);
                assert.ok(!(await stack.call(tokens.audit, tool.name, args, audit)).isError);
            } else {
                await assertRefused('audit_mode', tokens.audit, tool, home, audit);
            }
        });

        if (reads) {
            test('works over REST', async () => {
                const args = argumentsFor(tool, home.slug);
                const twin = await twinOf(tokens.owner);
                const { status, text } = await rest(stack, twin, tool.name, args, '/api/mcp');
                assert.equal(status, 200, text);
            });
        }

        test(`is ${tool.anonymous ? 'served' : 'refused'} without a token`, async () => {
            const isPublic = tool.anonymous ?? false;
            const options = { path: `/public?at=${home.slug}` };
            const overRest = ({ slug }) =>
                rest(stack, undefined, `${tool.name}?at=${slug}`, tool.example, '/api/public');
            const untouched = await tenantData();
            assert.equal((await listed(undefined, options)).includes(tool.name), isPublic);
            const result = await stack.call(undefined, tool.name, tool.example, options);
            assert.equal(result.json?.error, isPublic ? undefined : 'insufficient_scope');
            assert.equal((await overRest(home)).status, isPublic ? 200 : 401);
            assert.equal((await overRest(foreign)).status, 401);
            assert.deepEqual(await tenantData(), untouched);
        });

        if (tool.workspace === false) {
            return;
        }

        test('answers the same for a foreign workspace as for a missing one', async () => {
            await assertRefused('workspace_not_found', tokens.owner, tool, foreign);
            const answers = new Set();
            for (const name of [foreign.id, foreign.slug, randomUUID(), 'no-such-workspace', '']) {
                const params = { name: tool.name, arguments: argumentsFor(tool, name) };
                const { status, text } = await stack.rpc(tokens.owner, 'tools/call', params, {
                    id: 1,
                });
                answers.add(`${status} ${text}`);
            }
            assert.equal(answers.size, 1);
            assert.deepEqual(await stack.ledger(foreign), []);
        });

        test('is refused without a workspace, or outside the consented set', async () => {
            await assertRefused('invalid_arguments', tokens.owner, tool, {});
            await assertRefused('insufficient_scope', tokens.owner, tool, unconsented);
        });

        // The role that a read needs is any, and lacking that is the foreign case.
        if (!reads || tool.scope === 'mcp:admin') {
            test('is refused without its role', async () => {
                const token = tool.scope === 'mcp:admin' ? tokens.editor : tokens.viewer;
                await assertRefused('forbidden', token, tool, home);
                assert.ok(!(await listed(token)).includes(tool.name));
            });
        }
    });
}

describe('the gate', () => {
    test('lists every declared tool and no other', async () => {
        assert.deepEqual(
            (await listed(tokens.owner)).sort(),
            declarations.map((t) => t.name).sort(),
        );
    });

    test('serves five tools without a token', async () => {
        const options = { path: `/public?at=${home.slug}` };
        assert.deepEqual(await listed(undefined, options), [
            'get_info',
            'search',
            'find_skill',
            'find_widget',
            'list_content_widgets',
        ]);
    });

    test('keeps the default list under 16 KB', async () => {
        await stack.nginx.reload({ server: '' });
        try {
            const response = await stack.rpc(
                await mint(owner, 'mcp:write', { workspaces: [unconsented] }),
                'tools/list',
            );
            assert.ok(response.result.tools.length > 0 && response.body.length < 16000);
        } finally {
            await stack.nginx.reload({ server: stack.options.server });
        }
    });

    test('offers only what the endpoint does', async () => {
        const narrow = { path: '/narrow' };
        const expected = declarations.filter((t) => t.toolset === 'pages' && t.name !== 'search');
        assert.deepEqual(
            (await listed(tokens.narrow, narrow)).sort(),
            expected.map((t) => t.name).sort(),
        );
        for (const name of ['search', 'get_info']) {
            assert.equal(
                (await stack.rpc(tokens.narrow, 'tools/call', { name }, narrow)).error.code,
                -32602,
            );
        }
    });

    test('challenges a token with no MCP scope, whatever it asks', async () => {
        const token = await mint(owner, 'profile');
        for (const method of ['server/discover', 'tools/list', 'notifications/initialized']) {
            const { status, headers } = await stack.http('/mcp', rpcRequest(token, method));
            assert.equal(status, 403);
            assert.match(headers['www-authenticate'], /error="insufficient_scope"/);
            assert.ok(
                headers['www-authenticate'].includes(
                    `"${stack.url}/.well-known/oauth-protected-resource/mcp"`,
                ),
            );
        }
    });

    test('feels a lowered role and a lost membership at once, and rejoining takes consent', async () => {
        const member = await stack.addUser();
        await stack.addMember(home, member, 'editor');
        const token = await mint(member, 'mcp:write');
        const write = async () => {
            const args = { workspace_id: home.slug, path: randomUUID(), body: 'text' };
            return (await stack.call(token, 'put_page', args)).json.error;
        };
        assert.equal(await write(), undefined);
        await stack.addMember(home, member, 'viewer');
        assert.equal(await write(), 'forbidden');
        await stack.cli('member', 'remove', home.slug, member.email);
        assert.equal(await write(), 'workspace_not_found');
        await stack.addMember(home, member, 'editor');
        assert.equal(await write(), 'insufficient_scope');
    });
});
