// Pinned and anonymous endpoints. gate.test.mjs has each tool at an anonymous one.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, before, test } from 'node:test';
import { enterConsole, textOf } from './lib/console.mjs';
import { LEGACY, rpcRequest, startStack } from './lib/harness.mjs';
import { addApp, answerOf, startFlow, Visitor } from './lib/oauth.mjs';
import { metadataOf, rest } from './lib/rest.mjs';

let stack, owner;

const pathOf = (repo) => `/acme/${repo}/api/mcp/server`;
const at = (repo, more) => ({ path: pathOf(repo), ...more });
const search = { name: 'search', arguments: { query: 'installer' } };
const mint = async (user, path) =>
    (await stack.addToken(user, { resource: stack.url + path })).token;
const toolsAt = async (token, options) =>
    (await stack.rpc(token, 'tools/list', {}, options)).result.tools;

before(async () => {
    stack = await startStack({
        workers: 2,
        server: `location ~* "^/(?<owner>[^/]+)/(?<repo>[^/]+)/api/mcp/server$" {
                mcp; mcp_workspace $owner-$repo; mcp_anonymous on;
            }
            location = /by-header { mcp; mcp_workspace $http_x_workspace; }
            location = /step { mcp; mcp_workspace acme-open; mcp_anonymous on; mcp_step_up on; }
            location /api/ { mcp_api; mcp_workspace acme-open; mcp_anonymous on; }`,
    });
    owner = await stack.addUser();
    for (const repo of ['open', 'closed']) {
        const workspace = await stack.addWorkspace(owner, `acme-${repo}`);
        await stack.addPages(workspace, { [`${repo}.md`]: '# Install\n\nRun the installer.\n' });
    }
    await stack.cli('workspace', 'set', 'acme-open', '--public');
});
after(() => stack.stop());

test('anyone can search a public workspace, and its owner sees the call', async () => {
    const { json } = await stack.call(undefined, 'search', search.arguments, at('open'));
    assert.deepEqual(
        json.results.map(({ path }) => path),
        ['open'],
    );
    const rows = await stack.ledger('acme-open');
    assert.deepEqual(
        rows.map(({ tool, outcome }) => [tool, outcome]),
        [['search', 'ok']],
    );
    assert.deepEqual(await stack.sql('SELECT user_id, app_id, grant_id FROM ledger'), [
        { user_id: null, app_id: null, grant_id: null },
    ]);
    assert.deepEqual((await rest(stack, undefined, 'search', search.arguments)).json, json);
});

test('a private workspace answers an anonymous caller exactly as a missing one', async () => {
    const legacy = { version: LEGACY[0] };
    for (const [method, params, more] of [
        ['initialize', { protocolVersion: LEGACY[0] }, legacy],
        ['tools/list'],
        ['tools/call', search],
        ['resources/list'],
    ]) {
        const answers = new Set();
        for (const repo of ['closed', 'absent']) {
            const response = await stack.rpc(undefined, method, params, at(repo, more));
            const { status, headers, text } = response;
            const shown = [
                status,
                { ...headers, date: 0 },
                text,
                await metadataOf(stack, response),
            ];
            assert.equal(status, 401);
            answers.add(JSON.stringify(shown).replaceAll(repo, 'repo'));
        }
        assert.equal(answers.size, 1);
    }
});

test('a bad token is refused, not taken for none', async () => {
    assert.equal((await stack.rpc('f'.repeat(96), 'tools/list', {}, at('open'))).status, 401);
});

test('an anonymous caller reads no page as a resource', async () => {
    for (const method of ['resources/list', 'resources/templates/list']) {
        assert.doesNotMatch((await stack.rpc(undefined, method, {}, at('open'))).text, /Install/);
    }
});

test('each URI is a resource, with its own metadata and audience', async () => {
    const challenge = await stack.rpc(undefined, 'tools/list', {}, at('closed'));
    const { resource } = await metadataOf(stack, challenge);
    assert.equal(resource, stack.url + pathOf('closed'));
    const app = await addApp(stack);
    const flow = startFlow(stack, app, { resource });
    const visitor = await new Visitor(stack).signIn(owner, flow.path);
    const token = (await flow.exchange((await visitor.allow(flow)).code)).json.access_token;
    const page = await stack.call(token, 'get_page', { path: 'closed' }, at('closed'));
    assert.match(page.text, /Run the installer/);
    assert.equal((await stack.call(token, 'get_info', {}, at('closed'))).json.endpoint, resource);
    for (const path of [pathOf('open'), '/mcp']) {
        assert.equal((await stack.rpc(token, 'tools/list', {}, { path })).status, 401);
    }
    for (const path of ['/acme/api/mcp/server', pathOf('a%22b'), `${pathOf('open')}/x`]) {
        const { path: start } = startFlow(stack, app, { resource: stack.url + path });
        assert.equal(answerOf(await visitor.get(start)).error, 'invalid_target');
        assert.equal(
            (await stack.http(`/.well-known/oauth-protected-resource${path}`)).status,
            404,
        );
    }
    assert.equal((await stack.rpc(undefined, 'tools/list', {}, at('a%0d%0ab'))).status, 404);
});

test('a pinned endpoint has no workspace_id, and reaches no other workspace', async () => {
    const token = await mint(owner, '/by-header');
    const pinned = (name) => ({ path: '/by-header', headers: { 'x-workspace': name } });
    const tools = await toolsAt(token, pinned('acme-open'));
    assert.ok(tools.some(({ name }) => name === 'put_page'));
    assert.doesNotMatch(JSON.stringify(tools.map((tool) => tool.inputSchema)), /workspace_id/);
    const call = async (tool, args, name) =>
        (await stack.call(token, tool, args, pinned(name))).json;
    const elsewhere = { workspace_id: 'acme-closed' };
    assert.equal((await call('list_pages', elsewhere, 'acme-open')).error, 'invalid_arguments');
    assert.equal((await call('list_pages', elsewhere)).error, 'invalid_arguments');
    assert.equal((await call('list_pages', {})).error, 'workspace_not_found');
    const { workspaces } = await call('list_workspaces', {}, 'acme-open');
    assert.deepEqual(
        workspaces.map(({ slug }) => slug),
        ['acme-open'],
    );
    assert.deepEqual((await call('list_workspaces', {})).workspaces, []);
});

test('the console lists no resource of a foreign workspace, and takes one of a regex', async () => {
    const member = await enterConsole(stack, owner);
    const outsider = await enterConsole(stack, await stack.addUser());
    const listed = async (visitor) =>
        [...(await visitor.open('tokens')).text.matchAll(/<option>([^<]*)/g)].map(([, url]) =>
            url.slice(stack.url.length),
        );
    assert.deepEqual((await listed(member)).sort(), ['/api', '/by-header', '/mcp', '/step']);
    assert.deepEqual((await listed(outsider)).sort(), ['/by-header', '/mcp']);
    assert.match((await member.open('clients')).text, /\/step/);
    assert.doesNotMatch((await outsider.open('clients')).text, /\/step/);

    assert.match((await member.open('tokens')).text, /name="unlisted"/);
    const page = await member.act('tokens/add', {
        scope: 'mcp:read',
        days: 1,
        resource: stack.resource,
        unlisted: stack.url + pathOf('closed'),
        'workspace:acme-closed': 'on',
    });
    assert.ok((await toolsAt(textOf(page, 'secret'), at('closed'))).length > 2);
});

test('the list follows the role in the pinned workspace', async () => {
    const member = await stack.addUser();
    await stack.addWorkspace(member);
    await stack.addMember('acme-closed', member, 'viewer');
    const tools = await toolsAt(await mint(member, pathOf('closed')), at('closed'));
    assert.ok(tools.some(({ name }) => name === 'get_page'));
    assert.ok(tools.every(({ annotations }) => annotations.readOnlyHint));
});

test('mcp_step_up asks an anonymous caller to sign in for another tool', async () => {
    const params = { name: 'get_page', arguments: { path: 'open' } };
    const response = await stack.rpc(undefined, 'tools/call', params, { path: '/step' });
    assert.equal(response.status, 401);
    assert.equal((await metadataOf(stack, response)).resource, `${stack.url}/step`);
});

test('--private and --public bite at once, even on a request whose body is held back', async () => {
    const statuses = async () => {
        const send = () => stack.rpc(undefined, 'tools/call', search, at('open'));
        const responses = await Promise.all(Array.from({ length: 8 }, send));
        return [...new Set(responses.map(({ status }) => status))];
    };
    assert.deepEqual(await statuses(), [200]);
    const body = JSON.stringify(
        rpcRequest(undefined, 'tools/list', {}, { version: LEGACY[2] }).body,
    );
    const socket = await stack.connect();
    socket.write(
        `POST ${pathOf('open')} HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n` +
            `Content-Length: ${body.length}\r\n\r\n`,
    );
    await stack.cli('workspace', 'set', 'acme-open', '--private');
    assert.deepEqual(await statuses(), [401]);
    socket.write(body);
    assert.match(String(await once(socket, 'data')), /^HTTP\/1.1 401/);
    await stack.cli('workspace', 'set', 'acme-open', '--public');
    assert.deepEqual(await statuses(), [200]);
});
