import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { LEGACY, MODERN, rpcRequest, startStack, until } from './lib/harness.mjs';

const OLDEST = '2025-03-26';
const META_VERSION = 'io.modelcontextprotocol/protocolVersion';

let stack, token, workspace;

/** Sends a body as it stands, as a client of the oldest revision. */
const post = (body, headers) =>
    stack.http('/mcp', { ...rpcRequest(token, 'ping', {}, { version: OLDEST, headers }), body });

function assertError(response, status, code) {
    assert.deepEqual([response.status, response.json?.error?.code], [status, code], response.text);
}

before(async () => {
    stack = await startStack();
    ({ token, workspace } = await stack.addTenant({ pages: { 'home.md': '# Home' } }));
});
after(() => stack.stop());

test('modern results carry their type, the server, and caching hints', async () => {
    const discovery = await stack.rpc(token, 'server/discover');
    assert.deepEqual(discovery.result.supportedVersions, [MODERN, ...LEGACY]);
    assert.ok(discovery.result.capabilities.tools);
    for (const { result, headers } of [discovery, await stack.rpc(token, 'tools/list')]) {
        assert.equal(result.resultType, 'complete');
        assert.equal(result.cacheScope, 'private');
        assert.ok(result.ttlMs >= 0);
        assert.equal(result._meta['io.modelcontextprotocol/serverInfo'].name, 'ngx_mcp');
        assert.equal(headers['mcp-session-id'], undefined);
    }
});

for (const version of LEGACY) {
    test(`${version} initializes, pings and calls with no session`, async () => {
        const options = { version, headers: { 'mcp-session-id': 'long-dead' } };
        const hello = await stack.rpc(token, 'initialize', { protocolVersion: version }, options);
        assert.equal(hello.result.protocolVersion, version);
        assert.equal(hello.headers['mcp-session-id'], undefined);
        const notified = await stack.rpc(token, 'notifications/initialized', undefined, options);
        assert.deepEqual([notified.status, notified.text], [202, '']);
        assert.deepEqual((await stack.rpc(token, 'ping', undefined, options)).result, {});
        const result = await stack.call(token, 'list_workspaces', {}, options);
        assert.deepEqual(result.structuredContent, version === OLDEST ? undefined : result.json);
        assert.equal(result.resultType, undefined);
        assertError(await stack.rpc(token, 'no/such', {}, options), 200, -32601);
    });
}

test('initialize offers the newest legacy revision, and its body wins over its header', async () => {
    for (const [asked, agreed] of [
        ['1999-01-01', LEGACY[0]],
        [MODERN, LEGACY[0]],
        [OLDEST, OLDEST],
    ]) {
        const options = { version: OLDEST, headers: { 'mcp-protocol-version': MODERN } };
        const { result } = await stack.rpc(
            token,
            'initialize',
            { protocolVersion: asked },
            options,
        );
        assert.equal(result.protocolVersion, agreed);
    }
});

test('modern headers must agree with the body', async () => {
    const call = (headers) => stack.rpc(token, 'tools/call', { name: 'get_info' }, { headers });
    for (const name of ['mcp-protocol-version', 'mcp-method', 'mcp-name']) {
        const right = rpcRequest(token, 'tools/call', { name: 'get_info' }).headers[name];
        for (const value of [undefined, LEGACY[0], [right, right]]) {
            assertError(await call({ [name]: value }), 400, -32020);
        }
    }
    assert.ok((await call({ 'mcp-name': `=?base64?${btoa('get_info')}?=` })).result);
    assertError(await call({ 'mcp-name': '=?base64?***?=' }), 400, -32020);
    const misleading = { version: LEGACY[0], headers: { 'mcp-name': 'search' } };
    assertError(
        await stack.rpc(token, 'tools/call', { name: 'get_info' }, misleading),
        400,
        -32020,
    );
});

test('modern errors have their codes and statuses', async () => {
    const future = await stack.rpc(token, 'tools/list', {}, { version: '2999-01-01' });
    assertError(future, 400, -32022);
    assert.deepEqual(future.error.data, {
        supported: [MODERN, ...LEGACY],
        requested: '2999-01-01',
    });
    for (const key of [META_VERSION, 'io.modelcontextprotocol/clientCapabilities']) {
        assertError(
            await stack.rpc(token, 'tools/list', { _meta: { [key]: undefined } }),
            400,
            -32602,
        );
    }
    for (const method of ['no/such', 'ping', 'initialize', 'logging/setLevel']) {
        assertError(await stack.rpc(token, method), 404, -32601);
    }
    assertError(await stack.rpc(token, 'tools/call', { name: 'no_such' }), 200, -32602);
});

test('ids come back exactly as they were sent', async () => {
    for (const id of [
        '0',
        '-0',
        '1.0',
        '1E3',
        '92233720368547758080',
        '""',
        '"\\u0041\\/\\u0000é"',
    ]) {
        const { text } = await post(`{"jsonrpc":"2.0","id":${id},"method":"ping"}`);
        assert.equal(text, `{"jsonrpc":"2.0","id":${id},"result":{}}`);
    }
});

test('loose or ambiguous JSON is refused', async () => {
    const ping = (more) => `{"jsonrpc":"2.0","id":1,"method":"ping"${more}}`;
    const deep = `,"params":{"a":${'['.repeat(63)}${']'.repeat(63)}}`;
    const latin1 = Buffer.from(ping(',"params":{"a":"é"}'), 'latin1');
    for (const body of ['', `${ping('')} "x`, ping(',"method":"ping"'), ping(deep), latin1]) {
        assertError(await post(body), 400, -32700);
    }
    assert.match((await post(ping(deep))).json.error.message, /64/);
    const envelopes = [',"Method":"x"', ',"id\\u0000":2', ',"params":{"NAME":"x"}', ',"params":[]'];
    for (const body of [
        ...envelopes.map(ping),
        '7',
        '{}',
        '{"jsonrpc":"2.0","id":null,"method":"ping"}',
    ]) {
        assertError(await post(body), 400, -32600);
    }
});

test('the content type is checked, and Accept is honoured', async () => {
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });
    assert.equal((await post(body, { 'content-type': 'text/plain' })).status, 415);
    assert.equal((await post(body, { 'content-type': undefined })).status, 415);
    assert.equal(
        (await post(body, { 'content-type': 'Application/JSON; charset=utf-8' })).status,
        200,
    );
    assert.equal((await post(body, { accept: 'text/html' })).status, 406);
    for (const accept of [undefined, '*/*', 'application/json']) {
        assert.deepEqual((await post(body, { accept })).json.result, {});
    }
    const streamed = await post(body, { accept: 'application/json;q=0, text/event-stream' });
    assert.equal(streamed.text, 'event: message\ndata: {"jsonrpc":"2.0","id":1,"result":{}}\n\n');
});

test('a batch runs in order, in the one revision that has batches', async () => {
    const page = { workspace_id: workspace.slug, path: 'batched' };
    const message = (...args) => rpcRequest(token, ...args, { version: OLDEST }).body;
    const batch = [
        message('tools/call', { name: 'put_page', arguments: { ...page, body: 'from a batch' } }),
        message('notifications/initialized', {}),
        message('tools/call', { name: 'get_page', arguments: page }),
        7,
    ];
    const { json } = await post(batch);
    assert.deepEqual(
        json.map((answer) => answer.id),
        [batch[0].id, batch[2].id, null],
    );
    assert.match(json[1].result.content[0].text, /from a batch/);
    assert.equal(json[2].error.code, -32600);

    assert.equal((await post([batch[1]])).status, 202);
    assert.equal((await post(Array(20).fill(batch[2]))).json.length, 20);
    assert.match((await post(Array(21).fill(batch[2]))).json.error.message, /20/);
    assertError(await post([]), 400, -32600);
    assertError(await post([batch[2]], { 'mcp-protocol-version': '2025-06-18' }), 400, -32600);
});

test('a slow call streams progress before its result', async () => {
    const blocker = await stack.postgres.connect();
    await blocker.query('BEGIN; LOCK pages');
    const { headers, body } = rpcRequest(token, 'tools/call', {
        name: 'list_pages',
        arguments: { workspace_id: workspace.slug },
        _meta: { progressToken: 'slow' },
    });
    const response = await fetch(stack.mcpUrl, {
        method: 'POST',
        headers,
        body: JSON.stringify(body),
    });
    let text = '';
    const reading = (async () => {
        for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
            text += piece;
        }
    })();
    await until(() => text.includes('notifications/progress'), 'a progress notification');
    await blocker.end();
    await reading;
    const events = [...text.matchAll(/^data: (.*)$/gm)].map((match) => JSON.parse(match[1]));
    assert.equal(events[0].params.progressToken, 'slow');
    assert.equal(events.at(-1).id, body.id);
    assert.match(events.at(-1).result.content[0].text, /home/);
});
