// The rates are so slow that nothing is earned back while a test runs.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, before, test } from 'node:test';
import { rpcRequest, startStack, until } from './lib/harness.mjs';
import { bearer, rest } from './lib/rest.mjs';

let stack, user;

before(async () => {
    stack = await startStack({
        workers: 2,
        rateLimit: false,
        server: `mcp_workspace docs;
            location = /five { mcp; mcp_rate_limit 1r/m burst=5; }
            location = /six { mcp; mcp_rate_limit 1r/m burst=6; }
            location = /quick { mcp; mcp_rate_limit 2r/s burst=1; }
            location = /off { mcp; mcp_rate_limit off; }
            location = /open { mcp; mcp_anonymous on; mcp_rate_limit 3r/m; }
            location /api/ { mcp_api; mcp_rate_limit 2r/m; }
            location /app/ {
                mcp_auth; mcp_rate_limit 2r/m;
                location = /app/old { rewrite ^ /app/new last; }
                return 200;
            }`,
    });
    user = await stack.addUser();
    await stack.addWorkspace(user, 'docs');
    await stack.cli('workspace', 'set', 'docs', '--public');
});
after(() => stack.stop());

const mint = async (path) => (await stack.addToken(user, { resource: stack.url + path })).token;
const discover = (token, path) => stack.rpc(token, 'server/discover', {}, { path });

async function statuses(count, send) {
    const counts = {};
    for (const { status } of await Promise.all(Array.from({ length: count }, send))) {
        counts[status] = (counts[status] ?? 0) + 1;
    }
    return counts;
}

test('a grant has one allowance across workers and reloads, and leaves others theirs', async () => {
    const token = await mint('/five');
    assert.deepEqual(await statuses(20, () => discover(token, '/five')), { 200: 5, 429: 15 });
    await stack.nginx.reload();
    await stack.ready();
    const { status, headers, json } = await discover(token, '/five');
    assert.deepEqual([status, json.error], [429, 'rate_limited']);
    assert.ok(headers['retry-after'] >= 1 && headers['retry-after'] <= 60);
    assert.equal((await discover(await mint('/five'), '/five')).status, 200);
});

test('the allowance comes back, however often it is asked for', async () => {
    const token = await mint('/quick');
    const gives = (status) => async () => (await discover(token, '/quick')).status === status;
    await until(gives(429), 'the limit');
    await until(gives(200), 'the allowance');
});

test('a batch counts as its elements', async () => {
    const token = await mint('/five');
    const { headers, body } = rpcRequest(token, 'ping', {}, { version: '2025-03-26' });
    const batch = [1, 2, 3, 4].map((id) => ({ ...body, id }));
    assert.equal((await stack.http('/five', { headers, body: batch })).json.length, 4);
    assert.deepEqual(await statuses(3, () => discover(token, '/five')), { 200: 1, 429: 2 });
});

test('bad tokens leave good callers and newcomers at the same address served', async () => {
    const token = await mint('/six');
    const guess = () => discover(randomBytes(48).toString('hex'), '/six');
    assert.deepEqual(await statuses(40, guess), { 401: 6, 429: 34 });
    assert.deepEqual(await statuses(8, () => discover(undefined, '/six')), { 401: 6, 429: 2 });
    assert.deepEqual(await statuses(6, () => discover(token, '/six')), { 200: 6 });
});

test('anonymous calls, REST and mcp_auth are limited, and a redirect counts once', async () => {
    const [api, app] = [await mint('/api'), await mint('/app')];
    assert.deepEqual(await statuses(4, () => discover(undefined, '/open')), { 200: 3, 429: 1 });
    assert.deepEqual(await statuses(3, () => rest(stack, api, 'get_info')), { 200: 2, 429: 1 });
    const visit = () => stack.http('/app/old', { headers: bearer(app) });
    assert.deepEqual(await statuses(3, visit), { 200: 2, 429: 1 });
});

test('the limit is on by default, well above a busy agent, and can be turned off', async () => {
    const flood = async (path) => {
        const request = (more) => `GET ${path} HTTP/1.1\r\nHost: a\r\n${more}\r\n`;
        const bytes = request('').repeat(899) + request('Connection: close\r\n');
        const answers = await Promise.all([stack.raw(bytes), stack.raw(bytes), stack.raw(bytes)]);
        return answers.join('').match(/HTTP\/1.1 401/g).length;
    };
    const served = await flood('/mcp');
    assert.ok(served >= 1000 && served < 2700, `${served} were served`);
    assert.equal(await flood('/off'), 2700);
});

test('the pages, which hosted clients share, allow an address ten times as much', async () => {
    await stack.nginx.reload({ rateLimit: '1r/m burst=3', server: '' });
    const counts = await statuses(35, () => stack.http('/oauth/nothing'));
    assert.deepEqual(counts, { 404: 30, 429: 5 });
});

test('a held-back 429 arrives over HTTP/2 too, and its client may leave first', async () => {
    const node = await stack.addNode({ tls: true, http2: true });
    const token = await mint('/five');
    for (const http2 of [true, false]) {
        const send = (signal) =>
            node.rpc(token, 'server/discover', {}, { path: '/five', http2, signal });
        await until(async () => (await send()).json.error === 'rate_limited', 'the limit');
        await send(AbortSignal.timeout(50)).catch(() => {});
        assert.deepEqual(await statuses(5, () => send()), { 429: 5 });
    }
});
