// Each way in which a connection ends, pauses or narrows, against tokens that nginx has cached.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { after, before, test } from 'node:test';
import { addConnections } from './lib/connections.mjs';
import { startStack, until } from './lib/harness.mjs';
import { addApp, startFlow, Visitor } from './lib/oauth.mjs';

const SERVER = `
    add_header X-Cache $mcp_cache_status always;
    add_header X-Scope $mcp_scope always;`;

let stack;
let user;
let workspace;
let bystander;
before(async () => {
    stack = await startStack({ server: SERVER });
    const owner = await stack.addUser();
    user = await stack.addUser();
    workspace = await stack.addWorkspace(owner);
    await stack.addMember(workspace, user, 'editor');
    [bystander] = await connect(1, {}, owner);
});
after(() => stack.stop());

const ask = ({ token }) => stack.rpc(token, 'server/discover');
const statuses = async (...connections) =>
    (await Promise.all(connections.map(ask))).map(({ status }) => status);
const cached = (connection) =>
    until(async () => (await ask(connection)).headers['x-cache'] === 'HIT', 'a cached token');
const counter = async () => Number((await stack.sql('SELECT * FROM revocation_counter'))[0].value);
const stateOf = async ({ id }) =>
    (await stack.sql('SELECT state, end_reason FROM grant_states WHERE id = $1', [id]))[0];

async function connect(count, options, person = user) {
    const connections = await addConnections(stack, person, count, options);
    await Promise.all(connections.map(cached));
    return connections;
}

async function write({ token }) {
    const page = { workspace_id: workspace.slug, path: randomUUID(), body: '# Hello' };
    const { result } = await stack.rpc(token, 'tools/call', { name: 'put_page', arguments: page });
    return Boolean(result) && !result.isError;
}

async function reads({ token }) {
    return !(await stack.call(token, 'list_pages', { workspace_id: workspace.slug })).isError;
}

const age = ({ id }, column, time) =>
    stack.sql(`UPDATE grants SET ${column} = now() - $2::interval WHERE id = $1`, [id, time]);

test('an administrator ends one connection, or everything for a person', async () => {
    const [one, other] = await connect(2);
    const [third] = await connect(1);
    await stack.cli('connection', 'end', one.id);
    assert.deepEqual(await statuses(one, other, third), [401, 200, 200]);

    const flow = startFlow(stack, await addApp(stack));
    const { code } = await (await new Visitor(stack).signIn(user, flow.path)).allow(flow);
    const [{ ended }] = await stack.cliJson('user', 'disconnect', user.email);
    assert.equal(ended, 2);
    assert.deepEqual(await statuses(other, third, bystander), [401, 401, 200]);
    assert.equal((await flow.exchange(code)).json.error, 'invalid_grant');
});

test('a revoked app is cut off by one revocation, and is new if it registers again', async () => {
    const app = await addApp(stack, { client_name: 'Doomed' });
    const connections = await connect(20, { clientId: app.client_id });
    const flow = startFlow(stack, app);
    const visitor = await new Visitor(stack).signIn(user, flow.path);
    const { code } = await visitor.allow(flow);
    const before = await counter();

    await stack.cli('app', 'revoke', app.client_id);
    assert.deepEqual(new Set(await statuses(...connections)), new Set([401]));
    assert.equal(await counter(), before + 1);
    assert.equal((await ask(bystander)).status, 200);
    assert.equal((await flow.exchange(code)).json.access_token, undefined);
    assert.ok((await visitor.get(flow.path)).status >= 400);
    assert.notEqual((await addApp(stack, { client_name: 'Doomed' })).client_id, app.client_id);
    for (const verb of ['reinstate', 'approve']) {
        assert.equal((await stack.tryCli('app', verb, app.client_id)).code, 1);
    }
});

test('reinstating an app whose id is a URL revives none of its connections', async () => {
    const clientId = 'https://127.0.0.1/client.json';
    const [old] = await connect(1, { clientId });
    await stack.sql("UPDATE apps SET kind = 'document' WHERE client_id = $1", [clientId]);
    await stack.cli('app', 'revoke', clientId);
    const [late] = await addConnections(stack, user, 1, { clientId });
    assert.deepEqual(await statuses(old, late), [401, 401]);
    await stack.cli('app', 'reinstate', clientId);
    const [fresh] = await connect(1, { clientId });
    assert.deepEqual(await statuses(old, late, fresh), [401, 401, 200]);
});

test('disabling or removing a person ends their connections', async () => {
    const person = await stack.addUser();
    const [first] = await connect(1, {}, person);
    await stack.cli('user', 'disable', person.email);
    assert.deepEqual(await statuses(first), [401]);
    await stack.cli('user', 'enable', person.email);
    const [second] = await connect(1, {}, person);
    await stack.cli('user', 'remove', person.email);
    assert.deepEqual(await statuses(first, second, bystander), [401, 401, 200]);
});

for (const [what, command, others] of [
    ['the right to connect apps', () => ['user', 'set', user.email, '--connect-apps'], 200],
    ['connected apps', () => ['settings', 'set', 'connected_apps'], 403],
]) {
    test(`without ${what} a connection is paused, and can still be ended`, async () => {
        const [kept, ended] = await connect(2);
        const [byHand] = await connect(1, { clientId: 'ngx-mcp-cli' });
        await stack.cli(...command(), 'off');
        assert.deepEqual(await statuses(kept, ended, byHand, bystander), [403, 403, 403, others]);
        assert.doesNotMatch((await ask(kept)).headers['www-authenticate'] ?? '', /invalid_token/);
        assert.equal((await stateOf(kept)).state, 'paused');
        await stack.cli('connection', 'end', ended.id);
        assert.deepEqual(await statuses(ended), [401]);
        await stack.cli(...command(), 'on');
        assert.deepEqual(await statuses(kept, ended, byHand, bystander), [200, 401, 200, 200]);
    });

    test(`a long time without ${what} is not idle time, and revives nothing`, async () => {
        const [kept, lapsed] = await addConnections(stack, user, 2);
        await age(lapsed, 'last_used_at', '31 days');
        await stack.cli(...command(), 'off');
        await age(kept, 'last_used_at', '45 days');
        const meanwhile = await statuses(kept, lapsed);
        await stack.cli(...command(), 'on');
        assert.deepEqual(meanwhile, [403, 401]);
        assert.equal((await stateOf(kept)).state, 'live');
        assert.deepEqual(await stateOf(lapsed), { state: 'ended', end_reason: 'idle' });
        await age(kept, 'resumed_at', '31 days');
        await age(kept, 'last_used_at', '76 days');
        assert.deepEqual(await stateOf(kept), { state: 'ended', end_reason: 'idle' });
    });
}

for (const [setting, column, reason, usual] of [
    ['connection_days', 'created_at', 'expired', '90'],
    ['idle_days', 'last_used_at', 'idle', '30'],
]) {
    test(`a shorter ${setting} ends connections at once, and a longer one revives none`, async () => {
        const [old, young] = await addConnections(stack, user, 2);
        const [byHand] = await addConnections(stack, user, 1, { clientId: 'ngx-mcp-cli' });
        for (const connection of [old, young, byHand]) {
            await age(connection, 'created_at', connection === young ? '0' : '3 days');
            await cached(connection);
            const used = 'SELECT FROM grants WHERE id = $1 AND last_used_at IS NOT NULL';
            await until(async () => (await stack.sql(used, [connection.id])).length);
            await age(connection, column, connection === young ? '1 day' : '3 days');
        }
        await stack.cli('settings', 'set', setting, '2');
        assert.deepEqual(await statuses(old, young, byHand), [401, 200, 200]);
        await stack.cli('settings', 'set', setting, usual);
        assert.deepEqual(await stateOf(old), { state: 'ended', end_reason: reason });
    });
}

test('a cached token stops when its connection’s life runs out', async () => {
    const [connection] = await addConnections(stack, user, 1);
    await age(connection, 'created_at', '90 days -1.5 seconds');
    await cached(connection);
    await until(async () => (await stateOf(connection)).state === 'ended');
    assert.deepEqual(await statuses(connection), [401]);
});

test('a narrowed policy narrows live tokens, and a wider one adds nothing to consent', async () => {
    const connections = await connect(1, { scope: 'mcp:write profile' });
    const [connection] = connections;
    const policy = (scope) => stack.cli('app', 'policy', connections.clientId, '--scope', scope);
    const scope = async () => (await ask(connection)).headers['x-scope'];
    assert.ok(await write(connection));
    await policy('mcp:read');
    assert.deepEqual([await write(connection), await reads(connection)], [false, true]);
    assert.equal(await scope(), 'mcp:read mcp:use');
    await policy('mcp:admin profile sharing');
    assert.equal(await scope(), 'mcp:write profile');
});

test('an app holds no special scope without its policy, and the command line does', async () => {
    const all = 'mcp:admin sharing files.delete';
    const connections = await connect(1, { scope: all });
    const scope = async (connection) => (await ask(connection)).headers['x-scope'];
    assert.equal(await scope(connections[0]), 'mcp:read mcp:use mcp:write');
    await stack.cli('app', 'policy', connections.clientId, '--scope', 'mcp:admin sharing');
    assert.doesNotMatch(await scope(connections[0]), /files/);
    await stack.cli('app', 'destructive', connections.clientId, '--scope', 'files.delete');
    assert.equal(await scope(connections[0]), all);
    await stack.cli('app', 'destructive', connections.clientId, '--scope', '');
    assert.doesNotMatch(await scope(connections[0]), /files/);
    assert.equal(await scope(await stack.addToken(user, { scope: all })), all);
});

test('audit mode, a lower role and leaving a workspace bite at once', async () => {
    const [audited, other] = await connect(2);
    assert.deepEqual([await write(audited), await write(other)], [true, true]);
    await stack.cli('connection', 'audit', audited.id, 'on');
    assert.deepEqual([await write(audited), await reads(audited)], [false, true]);
    await stack.addMember(workspace, user, 'viewer');
    assert.deepEqual([await write(other), await reads(other)], [false, true]);
    await stack.cli('member', 'remove', workspace.slug, user.email);
    assert.equal(await reads(other), false);
    await stack.addMember(workspace, user, 'editor');
    assert.equal(await reads(other), false, 'rejoining takes fresh consent');
});

test('consent to one more workspace reaches a cached token', async () => {
    const person = await stack.addUser();
    const [connection] = await connect(1, {}, person);
    await stack.addMember(workspace, person, 'editor');
    assert.equal(await write(connection), false);
    await stack.sql(
        'INSERT INTO grant_workspaces SELECT id, $2, user_id FROM grants WHERE id = $1',
        [connection.id, workspace.id],
    );
    await until(() => write(connection), 'the new role', 3000);
});

test('upkeep records lapsed connections and deletes old ones, with no revocations', async () => {
    const lapsed = await addConnections(stack, user, 30);
    const ids = lapsed.map(({ id }) => id);
    await stack.sql(
        "UPDATE grants SET created_at = now() - interval '70 days' WHERE id = ANY ($1)",
        [ids],
    );
    await age(lapsed[0], 'last_used_at', '31 days');
    await stack.cli('connection', 'end', bystander.id);
    const before = await counter();
    await stack.sql("UPDATE jobs SET run_at = now() WHERE kind = 'upkeep'");
    const left = () => stack.sql('SELECT id FROM grants WHERE id = ANY ($1)', [ids]);
    await until(async () => (await left()).length < ids.length, 'upkeep');
    assert.deepEqual(await left(), [{ id: ids[0] }]);
    assert.equal(await counter(), before);
    const events = await stack.cliJson('events', '--app', lapsed.clientId);
    assert.deepEqual(
        events.map(({ detail }) => detail),
        Array(30).fill('idle'),
    );
});
