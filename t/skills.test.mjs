import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, before, describe, test } from 'node:test';
import { enterConsole } from './lib/console.mjs';
import { declarations } from './lib/declarations.mjs';
import { rpcRequest, startStack, until } from './lib/harness.mjs';
import { BEGIN } from './lib/pages.mjs';
import { addOwner, untilOffered, upstreamSection } from './lib/upstreams.mjs';
import { startFixture } from './upstream/fixture.mjs';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

const BUILT_IN = ['analyze', 'create', 'manage', 'automate'];
const file = (front, text = 'Do it.') => `---\n${front}\n---\n\n${text}\n`;
const WRITES = {
    notes: file(
        'title: Release notes\ndescription: Summarise a release.\nmode: write',
        'List the changes.',
    ),
    windows: '\ufeff---\r\nMode: "Write"\r\n---\r\nText\r\n',
    toml: '+++\nmode = "write"\n+++\nText',
    analyze: file('mode: write'),
};
const AUDITS = {
    bare: 'No front matter',
    missing: file('title: Missing'),
    unknown: file('mode: wirte'),
    twice: file('mode: write\nmode: audit'),
    broken: file('mode: write\ntags: [a'),
    list: file('mode: [write]'),
    nested: file('meta:\n  mode: write'),
    open: '---\nmode: write\n',
};

let stack, second, owner, space, token, foreign;
before(async () => {
    stack = await startStack({
        server: `mcp_toolsets core pages site skills;
            location = /pinned { mcp; mcp_workspace $arg_at; mcp_anonymous on; }
            location = /relay { mcp; mcp_workspace acme; mcp_toolsets pages skills tracker; }
            location = /plain { mcp; mcp_deny_tools use_skill; }`,
    });
    second = await stack.addNode();
    const pages = Object.fromEntries(
        Object.entries({ ...WRITES, ...AUDITS }).map(([name, body]) => [`skills/${name}.md`, body]),
    );
    pages['widgets/badge.md'] = file('description: A status label.', '`<Badge />`');
    pages['skills-old/stray.md'] = file('mode: write');
    ({
        user: owner,
        workspace: space,
        token,
    } = await stack.addTenant({ scope: 'mcp:admin', pages }));
    foreign = await stack.addTenant();
});
after(() => stack.stop());

const namesOf = (entries) => entries.map(({ name }) => name);
const call = (tool, args, as = token, node = stack) =>
    node.call(as, tool, { workspace_id: space.slug, ...args });
const use = (name, as, node) => call('use_skill', { name }, as, node);
const skills = async (args) => (await call('find_skill', { limit: 200, ...args })).json.skills;
const shared = async (query) => namesOf(await skills({ workspace_id: undefined, query }));
let pageNumber = 0;
const newPage = () => ({ workspace_id: space.slug, path: `page-${++pageNumber}`, body: 'Text' });
const write = async (as, node) => (await call('put_page', newPage(), as, node)).json.error;
const connect = () => stack.addToken(owner, { scope: 'mcp:admin' });

describe('the catalogue', () => {
    test('a task in plain words finds its skill or widget', async () => {
        assert.deepEqual(await shared(), BUILT_IN);
        for (const [query, name] of [
            ['find the broken links', 'analyze'],
            ['Write a tutorial', 'create'],
            ['translating a page', 'manage'],
            ['tell Slack every week', 'automate'],
        ]) {
            assert.equal((await shared(query))[0], name, query);
        }
        assert.deepEqual(await shared('xylophone'), []);
        assert.equal((await skills({ query: 'releases' }))[0].name, 'skills/notes');
        const [widget] = (await call('find_widget', { query: 'a warning' })).json.widgets;
        assert.match(widget.usage, /^```markdown\n> \[!WARNING\]/);
        const { widgets } = (await call('list_content_widgets')).json;
        assert.deepEqual(namesOf(widgets), ['callout', 'tabs', 'steps', 'widgets/badge']);
    });

    test('the built-in skills name only tools that exist', async () => {
        const reader = await connect();
        const known = JSON.stringify(declarations);
        const toolName =
            /`((?:get|list|run|find|enable)_\w+|\w+_(?:page|source|webhook|translation))`/g;
        for (const name of BUILT_IN) {
            const { text } = await use(name, reader.token);
            assert.ok(!text.includes(BEGIN));
            const words = [...text.matchAll(toolName)].map(([, word]) => word);
            assert.ok(words.length, name);
            assert.deepEqual(
                words.filter((word) => !known.includes(`"name":"${word}"`)),
                [],
            );
        }
    });

    test('a workspace’s own are marked, and replace no built-in one', async () => {
        for (const name of ['skills/notes', 'notes', '/skills/notes.md']) {
            assert.match(
                (await use(name)).text,
                new RegExp(`^mode: write\\n[^]*${BEGIN}\\nList the changes.\\n`),
            );
        }
        assert.equal((await use('skills-old/stray')).json.error, 'not_found');
        assert.match((await use('analyze', (await connect()).token)).text, /^mode: audit/);
        await call('update_settings', { skills_folder: 'skills-old/', widgets_folder: '' });
        assert.deepEqual(namesOf(await skills({ source: 'workspace' })), ['skills-old/stray']);
        assert.equal((await call('list_content_widgets')).json.widgets.length, 3);
        await call('update_settings', { skills_folder: 'skills', widgets_folder: 'widgets' });
    });

    test('a workspace’s own are shown to no stranger', async () => {
        const { id: unconsented, slug } = await stack.addWorkspace(owner);
        await stack.cli('workspace', 'set', space.slug, '--public');
        const options = { path: `/pinned?at=${space.slug}` };
        for (const tool of ['find_skill', 'find_widget', 'list_content_widgets']) {
            const args = tool === 'find_widget' ? { query: 'badge' } : {};
            const errorAt = async (workspace_id, as) =>
                (await call(tool, { ...args, workspace_id }, as)).json.error;
            assert.equal(await errorAt(space.slug, foreign.token), 'workspace_not_found');
            assert.equal(await errorAt('no-such', foreign.token), 'workspace_not_found');
            assert.deepEqual(
                [await errorAt(unconsented), await errorAt(slug)],
                Array(2).fill('insufficient_scope'),
            );
            assert.match((await call(tool, args)).text, /"source":"workspace"/);
            const anonymous = await stack.call(undefined, tool, args, options);
            assert.ok(!anonymous.isError);
            assert.doesNotMatch(anonymous.text, /"source":"workspace"/);
        }
        assert.deepEqual(
            (await stack.rpc(undefined, 'prompts/list', {}, options)).result.prompts,
            [],
        );
    });
});

describe('audit mode', () => {
    test('a mode that cannot be read is audit', async () => {
        const modes = Object.fromEntries((await skills()).map(({ name, mode }) => [name, mode]));
        Object.keys(WRITES).forEach((name) => assert.equal(modes[`skills/${name}`], 'write', name));
        const connection = await connect();
        for (const name of Object.keys(AUDITS)) {
            assert.equal(modes[`skills/${name}`], 'audit', name);
            assert.match((await use(name, connection.token)).text, /^mode: audit/);
        }
        assert.equal(await write(connection.token), 'audit_mode');
    });

    test('it holds on every node when the call returns, and only the person lifts it', async () => {
        const connection = await connect();
        const visitor = await enterConsole(stack, owner);
        for (let round = 0; round < 5; round++) {
            assert.equal(await write(connection.token, second), undefined);
            await use('analyze', connection.token);
            assert.equal(await write(connection.token, second), 'audit_mode');
            assert.match((await use('create', connection.token)).text, /audit mode stays on/);
            assert.deepEqual(
                [await write(connection.token), await write(token)],
                ['audit_mode', undefined],
            );
            assert.match((await visitor.open('')).text, /Set by a skill, until/);
            await visitor.act('audit-mode', { connection: connection.id, audit: 'off' });
        }
    });

    test('the answer waits for a node that is frozen', async () => {
        const connection = await connect();
        assert.equal(await write(connection.token, second), undefined);
        second.engine.freeze();
        await use('analyze', connection.token).finally(() => second.engine.thaw());
        assert.equal(await write(connection.token, second), 'audit_mode');
    });

    test('it covers the rest of a batch', async () => {
        const connection = await connect();
        const message = (name, args) =>
            rpcRequest(
                connection.token,
                'tools/call',
                { name, arguments: args },
                { version: '2025-03-26' },
            );
        const first = message('use_skill', { workspace_id: space.slug, name: 'analyze' });
        const body = [first.body, message('put_page', newPage()).body];
        const { text } = await stack.http('/mcp', { headers: first.headers, body });
        assert.match(text, /mode: audit[^]*audit_mode/);
    });

    test('it ends at its time limit, which no call shortens', async () => {
        const [long, short, kept] = [await connect(), await connect(), await connect()];
        await stack.cli('connection', 'audit', kept.id, 'on');
        const limitOf = async ({ token: as }) =>
            (await use('analyze', as)).text.match(/^audit_until: (.*)/m)?.[1];
        const limit = await limitOf(long);
        assert.ok(Date.parse(limit) - Date.now() > 3500_000);
        await stack.engine.reload('[skills]\naudit_time = 2s\n');
        assert.deepEqual([await limitOf(long), await limitOf(kept)], [limit, undefined]);
        await limitOf(short);
        assert.equal(await write(short.token, second), 'audit_mode');
        await until(async () => !(await write(short.token, second)), 'audit mode to end');
        assert.deepEqual(
            [await write(long.token), await write(kept.token)],
            Array(2).fill('audit_mode'),
        );
        await stack.engine.reload('');
    });
});

describe('prompts', () => {
    test('getting an audit skill as a prompt is a recorded use of it', async () => {
        const connection = await connect();
        const client = new Client({ name: 'test', version: '1' });
        const requestInit = { headers: { authorization: `Bearer ${connection.token}` } };
        await client.connect(
            new StreamableHTTPClientTransport(new URL(stack.mcpUrl), { requestInit }),
        );
        const { prompts } = await client.listPrompts();
        assert.deepEqual(namesOf(prompts).slice(0, 4), BUILT_IN);
        assert.equal(prompts.length, (await skills()).length);
        const own = await client.getPrompt({ name: `${space.slug}:skills/notes` });
        assert.match(own.messages[0].content.text, /List the changes/);
        assert.equal(await write(connection.token), undefined);
        const ref = { type: 'ref/prompt', name: 'analyze' };
        const { completion } = await client.complete({
            ref,
            argument: { name: 'workspace_id', value: '' },
        });
        assert.ok(completion.values.includes(space.slug));

        const { messages } = await client.getPrompt({
            name: 'analyze',
            arguments: { workspace_id: space.slug, task: 'Only guides.' },
        });
        await client.close();
        assert.match(messages[1].content.text, new RegExp(`${space.slug}. Only guides.`));
        const [row] = await stack.sql('SELECT tool, grant_id FROM ledger ORDER BY at DESC LIMIT 1');
        assert.deepEqual(row, { tool: 'use_skill', grant_id: connection.id });
        assert.equal(await write(connection.token, second), 'audit_mode');
    });

    test('they pass the same gate as the tool', async () => {
        const get = (as, name, options) => stack.rpc(as, 'prompts/get', { name }, options);
        assert.equal(
            (await get(foreign.token, `${space.slug}:skills/notes`)).error.data.error,
            'workspace_not_found',
        );
        assert.match((await get(token, 'create')).error.message, /workspace_id/);
        assert.match((await get(token, `${space.slug}:none`)).error.message, /prompts\/list/);
        const plain = await stack.addToken(owner, { resource: `${stack.url}/plain` });
        assert.ok((await get(plain.token, `${space.slug}:skills/notes`, { path: '/plain' })).error);
        const pinned = await stack.addToken(owner, { resource: `${stack.url}/pinned` });
        const options = { path: `/pinned?at=${space.slug}` };
        const { prompts } = (await stack.rpc(pinned.token, 'prompts/list', {}, options)).result;
        assert.deepEqual(namesOf(prompts), namesOf(await skills()));
        assert.ok((await get(pinned.token, 'skills/notes', options)).result);
    });

    test('the list goes on through many workspaces', async () => {
        const as = (await stack.addToken(foreign.user, { scope: 'mcp:admin' })).token;
        for (let i = 0; i < 11; i++) {
            const { slug } = (await stack.call(as, 'create_workspace', { name: 'A' })).json;
            await call('put_page', { workspace_id: slug, path: 'skills/one', body: 'Text' }, as);
        }
        const first = (await stack.rpc(as, 'prompts/list')).result;
        const last = (await stack.rpc(as, 'prompts/list', { cursor: first.nextCursor })).result;
        assert.deepEqual(
            [first.prompts.length, last.prompts.length, last.nextCursor],
            [14, 1, undefined],
        );
    });
});

describe('a remote catalogue', () => {
    const requests = [];
    const servers = [];
    let routes, origin, elsewhere;
    async function serve() {
        const server = createServer((request, response) => {
            requests.push(`http://${request.headers.host}${request.url}`);
            const route = routes[request.url] ?? { status: 404 };
            response.writeHead(
                route.status ?? (route.location ? 302 : 200),
                route.location && { location: route.location },
            );
            response.end(typeof route === 'string' ? route : undefined);
        });
        servers.push(server);
        await once(server.listen(0, '127.0.0.1'), 'listening');
        return `http://127.0.0.1:${server.address().port}`;
    }
    const index = (skills, widgets = []) => JSON.stringify({ skills, widgets });
    async function refresh(more = '') {
        const asked = requests.length;
        await stack.engine.reload(ini() + more);
        await until(
            async () =>
                requests.length > asked &&
                !(
                    await stack.sql(
                        `SELECT FROM jobs WHERE kind = 'catalogue files' OR (kind = 'catalogue index' AND run_at < now() + '5m')`,
                    )
                ).length,
            'the catalogue',
        );
    }
    const ini = () => `[skills]\ncatalogue = ${origin}/kit\n`;
    before(async () => {
        [origin, elsewhere] = [await serve(), await serve()];
        routes = {};
        await second.engine.reload(ini());
    });
    after(() => servers.forEach((server) => server.close()));

    test('it is fetched only from its host and folder, on every hop', async () => {
        const skill = file('description: From afar.\nmode: write');
        const outside = [
            `${elsewhere}/kit/a.md`,
            '/b.md',
            '../c.md',
            '/kit-2/d.md',
            '%2e%2e/e.md',
            '..%2fx/f.md',
            '..;/g.md',
            '%252e%252e/h.md',
        ];
        routes = {
            '/kit/index.json': `\ufeff${index(
                [
                    'good.md',
                    'moved.md',
                    'pdf/SKILL.md',
                    'analyze.md',
                    'huge.md',
                    'loop.md',
                    7,
                    ...outside,
                    ...outside.map((_, i) => `hop${i}.md`),
                ],
                ['card.md'],
            )}`,
            '/kit/good.md': skill,
            '/kit/moved.md': { location: 'v2/moved.md' },
            '/kit/v2/moved.md': skill,
            '/kit/pdf/SKILL.md': file('name: pdf'),
            '/kit/analyze.md': skill,
            '/kit/huge.md': skill + 'x'.repeat(30_000),
            '/kit/loop.md': { location: 'loop.md' },
            '/kit/card.md': skill,
            ...Object.fromEntries(outside.map((location, i) => [`/kit/hop${i}.md`, { location }])),
        };
        await refresh();
        assert.deepEqual(await shared(), [...BUILT_IN, 'good', 'moved', 'pdf']);
        assert.deepEqual(
            requests.filter((url) => !Object.keys(routes).includes(url.replace(origin, ''))),
            [],
        );
        const asked = requests.length;
        assert.match(
            (await use('good', token, second)).text,
            new RegExp(`^mode: write[^]*${BEGIN}`),
        );
        assert.equal((await skills({ query: 'pdf' }))[0].mode, 'audit');
        assert.equal(
            (await call('find_widget', { query: 'card' })).json.widgets[0].source,
            'catalogue',
        );
        assert.equal(requests.length, asked);
    });

    test('an outage keeps the last copy, and a removal does not', async () => {
        Object.assign(routes, {
            '/kit/index.json': index(['good.md', 'moved.md']),
            '/kit/good.md': { status: 503 },
            '/kit/moved.md': { status: 404 },
        });
        await refresh();
        assert.deepEqual(await shared(), [...BUILT_IN, 'good']);
        routes['/kit/index.json'] = '<html>';
        await refresh();
        assert.deepEqual(await shared(), [...BUILT_IN, 'good']);
        await stack.engine.reload('');
        assert.deepEqual(await shared(), BUILT_IN);
    });

    test('a prompt’s name that an upstream has too is listed once, and a built-in skill keeps its own', async (t) => {
        const fixture = await startFixture('modern');
        t.after(() => fixture.stop());
        const names = ['up_ours', 'up_test_simple_prompt'];
        routes = Object.fromEntries(names.map((name) => [`/kit/${name}.md`, file('mode: write')]));
        routes['/kit/index.json'] = index(names.map((name) => `${name}.md`));
        const user = await addOwner(stack);
        await refresh(
            upstreamSection('tracker', { url: fixture.url, prefix: 'up_', hold_changes: 'off' }),
        );
        const as = (await stack.addToken(user, { resource: `${stack.url}/relay` })).token;
        await untilOffered(stack, as, 'up_count', '/relay');
        const rpc = async (method, params) =>
            (await stack.rpc(as, method, params, { path: '/relay' })).result;
        const listed = namesOf((await rpc('prompts/list')).prompts);
        assert.deepEqual(
            listed.filter((name) => names.includes(name)),
            names,
        );
        const textOf = async (name) =>
            (await rpc('prompts/get', { name })).messages[0].content.text;
        assert.match(await textOf(names[0]), /Do it/);
        assert.match(await textOf(names[1]), /simple prompt/);

        await refresh(upstreamSection('tracker', { url: fixture.url, hold_changes: 'off' }));
        await untilOffered(stack, as, 'count', '/relay');
        const { prompts } = await rpc('prompts/list');
        assert.ok(namesOf(prompts).includes('test_simple_prompt'));
        assert.equal(namesOf(prompts).filter((name) => name === 'analyze').length, 1);
        assert.doesNotMatch(await textOf('analyze'), /whatever you like/);
        assert.equal(
            (await stack.ledger({ user })).filter(({ tool }) => tool === 'use_skill').length,
            2,
        );
        assert.match(stack.engine.log(), /the prompt analyze is set aside/);
    });
});
