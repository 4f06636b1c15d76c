import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import * as second from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { LEGACY, MODERN, rpcRequest, startStack } from './lib/harness.mjs';
import { unwrap } from './lib/pages.mjs';

const TEMPLATE = 'page://{workspace}/{+path}';
const LONG = `# Long\n\n${'A line with an é in it.\n'.repeat(10_000)}`;
const PAGES = {
    'guide.md': '# Guide\r\n',
    'guides/install.md': '# Install\n',
    'guides/café & 100% a+b.md': '# Café\n',
    'long.md': LONG,
};
const BULK = 250;

let stack, user, token, stranger;
const at = (path) => stack.addToken(user, { resource: stack.url + path });
const bodyOf = ({ contents }) => unwrap(contents[0]).body;

before(async () => {
    stack = await startStack({
        server: `location = /no-pages { mcp; mcp_toolsets core; }
            location = /no-reads { mcp; mcp_deny_tools get_page; }
            location = /pinned { mcp; mcp_workspace docs; mcp_anonymous on; }`,
    });
    user = await stack.addUser();
    for (const slug of ['bulk', 'docs', 'empty']) {
        await stack.addWorkspace(user, slug);
    }
    await stack.addPages('docs', PAGES);
    const bulk = Array.from({ length: BULK }, (_, index) => [`p${1000 + index}.md`, 'Text']);
    await stack.addPages('bulk', Object.fromEntries(bulk));
    ({ token } = await stack.addToken(user));
    stranger = await stack.addTenant({ pages: { 'secret.md': 'Theirs' } });
});
after(() => stack.stop());

for (const [name, sdk, options] of [
    ['client 2', second, { versionNegotiation: { mode: { pin: MODERN } } }],
    ['sdk 1', { Client, StreamableHTTPClientTransport }],
]) {
    test(`the official ${name} lists, completes and reads pages`, async () => {
        const client = new sdk.Client({ name, version: '1' }, options);
        const requestInit = { headers: { authorization: `Bearer ${token}` } };
        await client.connect(
            new sdk.StreamableHTTPClientTransport(new URL(stack.mcpUrl), { requestInit }),
        );
        const streams = options ? { listChanged: true, subscribe: true } : {};
        assert.deepEqual(client.getServerCapabilities().resources, streams);

        const resources = [];
        let cursor;
        do {
            const page = await client.listResources({ cursor });
            resources.push(...page.resources);
            cursor = page.nextCursor;
        } while (cursor);
        assert.equal(new Set(resources.map(({ uri }) => uri)).size, BULK + 4);
        assert.equal(resources.length, BULK + 4);
        for (const { uri, name: path, size } of resources.slice(BULK)) {
            assert.equal(bodyOf(await client.readResource({ uri })), PAGES[`${path}.md`]);
            assert.equal(size, Buffer.byteLength(PAGES[`${path}.md`]));
        }

        const { resourceTemplates } = await client.listResourceTemplates();
        assert.equal(resourceTemplates[0].uriTemplate, TEMPLATE);
        const { completion } = await client.complete({
            ref: { type: 'ref/resource', uri: TEMPLATE },
            argument: { name: 'path', value: 'guides/i' },
            context: { arguments: { workspace: 'docs' } },
        });
        assert.deepEqual(completion.values, ['guides/install']);
        await client.close();
    });
}

test('completion gives what begins with the value, in workspaces of the caller', async () => {
    const complete = async (name, value, workspace) => {
        const params = {
            ref: { type: 'ref/resource', uri: TEMPLATE },
            argument: { name, value },
            context: { arguments: { workspace } },
        };
        return (await stack.rpc(token, 'completion/complete', params)).result.completion;
    };
    const values = async (...args) => (await complete(...args)).values;
    assert.deepEqual(await values('workspace', ''), ['bulk', 'docs', 'empty']);
    assert.deepEqual(await values('workspace', 'docs'), ['docs']);
    assert.equal((await values('path', '/guide', 'docs')).length, 3);
    assert.deepEqual(await values('path', 'guides/cafe\u0301', 'docs'), ['guides/café & 100% a+b']);
    assert.equal((await complete('path', 'p1', 'bulk')).hasMore, true);
    assert.equal((await complete('path', 'p100', 'bulk')).hasMore, false);
    for (const odd of ['\u0000', '\u0001', '\ue000', 'x'.repeat(5000)]) {
        assert.deepEqual(await values('path', odd, 'docs'), []);
    }
    assert.deepEqual(await values('path', '', stranger.workspace.slug), []);
    assert.deepEqual(await values('path', ''), []);
    assert.equal((await stack.rpc(token, 'completion/complete', {})).error.code, -32602);
});

test('a foreign page, a missing one and a bad URI get the same error', async () => {
    const foreign = `page://${stranger.workspace.slug}/secret`;
    for (const uri of [
        foreign,
        'page://docs/no',
        'page://docs/%00',
        'page:///guide',
        'file:///a',
    ]) {
        for (const [version, code] of [
            [MODERN, -32602],
            [LEGACY[0], -32002],
        ]) {
            const { error } = await stack.rpc(token, 'resources/read', { uri }, { version });
            assert.deepEqual(error, { code, message: 'Resource not found', data: { uri } });
        }
    }
    const list = (cursor) => stack.rpc(token, 'resources/list', { cursor });
    assert.deepEqual((await list(`${stranger.workspace.slug}/after:`)).result.resources, []);
    assert.equal((await list('nonsense')).error.code, -32602);
    assert.equal((await list('docs/nonsense')).error.code, -32602);
});

test('a read is in the ledger, as a call of get_page', async () => {
    const { workspace } = stranger;
    await stack.rpc(stranger.token, 'resources/read', {
        uri: `page://${workspace.slug}/secret.md`,
    });
    const rows = await stack.sql(
        `SELECT tool, arguments, result FROM ledger_calls WHERE workspace_id = $1`,
        [workspace.id],
    );
    assert.deepEqual(
        rows.map((row) => [row.tool, JSON.parse(row.arguments).path, /Theirs/.test(row.result)]),
        [['get_page', 'secret', true]],
    );
});

test('many long reads at once all come back whole, and a batch is bounded', async () => {
    const uri = 'page://docs/long';
    const reads = Array.from({ length: 20 }, () => stack.rpc(token, 'resources/read', { uri }));
    for (const { result } of await Promise.all(reads)) {
        assert.equal(bodyOf(result), LONG);
    }
    const one = () => rpcRequest(token, 'resources/read', { uri }, { version: LEGACY[2] });
    const body = Array.from({ length: 20 }, () => one().body);
    const { json } = await stack.http('/mcp', { headers: one().headers, body });
    assert.equal(bodyOf(json[0].result), LONG);
    assert.match(json[19].error.message, /limit of 4 MiB/);
});

test('answers too large for the link get 503 alone, and the link stays up', async () => {
    const tenant = await stack.addTenant();
    const { slug } = tenant.workspace;
    await stack.addPages(slug, { 'huge.md': '\x01'.repeat(4 << 20) });
    const read = (id) =>
        stack.rpc(tenant.token, 'resources/read', { uri: `page://${slug}/huge` }, { id });
    assert.equal((await read('x'.repeat((8 << 20) - 1000))).status, 503);
    assert.equal((await read(1)).status, 200);
    assert.doesNotMatch(stack.engine.log(), /dropping the link/);
    assert.doesNotMatch(stack.nginx.log(), /\[error\].*the engine at/);
});

test('what the endpoint or the token denies to the tools, it denies to resources', async () => {
    const cases = [
        [(await at('/no-pages')).token, '/no-pages', /not found/],
        [(await at('/no-reads')).token, '/no-reads', /not found/],
        [(await stack.addToken(user, { scope: 'mcp:use' })).token, '/mcp', /lacks the scope/],
    ];
    await stack.cli('workspace', 'set', 'docs', '--public');
    for (const [bearer, path, message] of [...cases, [undefined, '/pinned', /no token/]]) {
        const rpc = (method, params) => stack.rpc(bearer, method, params, { path });
        assert.equal((await rpc('server/discover')).result.capabilities.resources, undefined);
        assert.deepEqual((await rpc('resources/list')).result.resources, []);
        assert.deepEqual((await rpc('resources/templates/list')).result.resourceTemplates, []);
        const uri = bearer ? 'page://docs/guide' : 'page:///guide';
        assert.match((await rpc('resources/read', { uri })).error.message, message);
    }
    const narrow = await stack.addToken(user, { workspaces: ['empty'] });
    const { error } = await stack.rpc(narrow.token, 'resources/read', { uri: 'page://docs/guide' });
    assert.equal(error.data.error, 'insufficient_scope');
});

test('a pinned endpoint has its own pages alone, with no workspace in their URIs', async () => {
    const pinned = await at('/pinned');
    const rpc = (method, params) => stack.rpc(pinned.token, method, params, { path: '/pinned' });
    const { resources } = (await rpc('resources/list')).result;
    assert.equal(resources.length, 4);
    assert.equal(resources[0].uri, 'page:///guide');
    assert.equal(
        bodyOf((await rpc('resources/read', { uri: resources[0].uri })).result),
        PAGES['guide.md'],
    );
    for (const uri of ['page://bulk/p1000', 'page://bulk/guide']) {
        assert.equal((await rpc('resources/read', { uri })).error.message, 'Resource not found');
    }
    const { result } = await rpc('completion/complete', {
        ref: { type: 'ref/resource', uri: 'page:///{+path}' },
        argument: { name: 'path', value: 'l' },
    });
    assert.deepEqual(result.completion.values, ['long']);
});
