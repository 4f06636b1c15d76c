import assert from 'node:assert/strict';
import { once } from 'node:events';
import { constants } from 'node:http2';
import { json } from 'node:stream/consumers';
import { after, before, test } from 'node:test';
import { createGunzip, gunzipSync } from 'node:zlib';
import { rpcRequest, seeded, startStack, until } from './lib/harness.mjs';
import { beginRpc, rawRpc } from './lib/raw.mjs';

const MIB = 1 << 20;

// Bare locations, on a site whose own limit and error page must not reach them.
const SERVER = `
    client_max_body_size 1k;
    error_page 400 403 413 =200 /site;
    gzip on;
    gzip_types application/json text/event-stream;
    mcp_allow_origin https://app.example;
    location = /mcp { mcp; }
    location ^~ /.well-known/oauth- { mcp_discovery; }
    location ^~ /oauth/ { mcp_oauth shared_origin; }
    location = /small { mcp; client_max_body_size 2k; }
    location = /site { return 200 'the site'; }
    location = /any { satisfy any; allow all; mcp; }
    location = /branch { if ($args) { set $seen 1; } limit_except GET { allow all; } mcp; }
    location = /alias { rewrite ^ /mcp last; }
    location = /guarded { auth_request /mcp; empty_gif; }`;

let stack;
let token;
let workspace;
before(async () => {
    stack = await startStack({ tls: true, http2: true, snippet: false, server: SERVER });
    ({ token, workspace } = await stack.addTenant());
});
after(() => stack.stop());

/** A valid request, padded with white space to an exact size. */
function padded(size) {
    const { headers, body } = rpcRequest(token, 'tools/list');
    return { headers, body: JSON.stringify(body).padStart(size) };
}

function onSession(session, id) {
    const { headers, body } = rpcRequest(token, 'tools/list', {}, { id });
    const stream = session.request({ ':method': 'POST', ':path': '/mcp', ...headers });
    return stream.end(JSON.stringify(body));
}

for (const http2 of [false, true]) {
    for (const chunked of [false, true]) {
        const how = { http2, chunked };
        const name = `${http2 ? 'HTTP/2' : 'HTTP/1.1'} ${chunked ? 'without' : 'with'} a length`;

        test(`${name}: a body arrives whole, from memory or from disk`, async () => {
            const random = seeded(name);
            for (const size of [10, 9000, 20_000]) {
                const page = { workspace_id: workspace.slug, path: random.text(12) };
                const body = random.text(size, 'abcdé日 \n');
                const put = await stack.call(token, 'put_page', { ...page, body }, how);
                assert.ok(!put.isError, put.text);
                assert.ok((await stack.call(token, 'get_page', page, how)).text.includes(body));
            }
        });

        test(`${name}: 8 MiB is served, and a byte more gets a 413 that names the limit`, async () => {
            const fits = await stack.http('/mcp', { ...padded(8 * MIB), ...how });
            assert.ok(fits.json.result.tools.length > 0);
            for (const [path, limit] of [
                ['/mcp', 8 * MIB],
                ['/oauth/token', 65_536],
            ]) {
                const refused = await stack.http(path, { ...padded(limit + 1), ...how });
                assert.equal(refused.status, 413);
                assert.equal(refused.headers['content-type'], 'application/json');
                assert.match(refused.json.error_description, new RegExp(` ${limit} bytes`));
            }
        });
    }
}

test('a streamed answer arrives whole, with gzip too', async () => {
    for (const http2 of [false, true]) {
        const options = { http2, id: 1, headers: { accept: 'text/event-stream' } };
        const plain = await stack.rpc(token, 'tools/list', {}, options);
        assert.equal(plain.headers['content-type'], 'text/event-stream');
        assert.equal(plain.headers['content-length'], undefined);
        assert.ok(plain.result.tools.length > 0);
        options.headers['accept-encoding'] = 'gzip';
        const packed = await stack.rpc(token, 'tools/list', {}, options);
        assert.equal(gunzipSync(packed.body).toString(), plain.text);
    }
});

test('gzip holds back no event of a stream that is still open', async () => {
    const lock = await stack.postgres.connect();
    await lock.query('BEGIN; LOCK pages');
    const { headers, body } = rpcRequest(token, 'tools/call', {
        name: 'put_page',
        arguments: { workspace_id: workspace.slug, path: 'slow', body: 'Slow' },
        _meta: { progressToken: 1 },
    });
    const session = stack.connectHttp2();
    const events = session
        .request({ ':method': 'POST', ':path': '/mcp', 'accept-encoding': 'gzip', ...headers })
        .end(JSON.stringify(body))
        .pipe(createGunzip());
    let text = '';
    events.on('data', (part) => (text += part));
    try {
        await until(() => text.includes('notifications/progress'));
        assert.doesNotMatch(text, /"result"/);
    } finally {
        await lock.end();
    }
    await until(() => events.readableEnded);
    assert.match(text, /"result"/);
    session.close();
});

test('a location can lower its limit', async () => {
    const { status, json: refusal } = await stack.http('/small', padded(2049));
    assert.equal(status, 413);
    assert.match(refusal.error_description, / 2048 bytes/);
});

test('the token is checked before the body is asked for', async () => {
    const options = { headers: { expect: '100-continue' } };
    for (const [presented, first] of [
        [undefined, 401],
        ['cd'.repeat(48), 401],
        [token, 100],
    ]) {
        const socket = await stack.connect();
        socket.write(rawRpc(presented, 'tools/list', {}, options).head);
        assert.match(String(await once(socket, 'data')), new RegExp(`^HTTP/1.1 ${first} `));
        socket.destroy();
    }
});

test('refusals and answers share a connection, in order', async () => {
    const tokens = [undefined, 'ef'.repeat(48), token, 'short', token];
    const requests = tokens.map((presented, index) => {
        const headers = { connection: index < tokens.length - 1 ? 'keep-alive' : 'close' };
        const { head, body } = rawRpc(presented, 'server/discover', {}, { headers });
        return head + body;
    });
    const statuses = (await stack.raw(requests.join(''))).match(/(?<=HTTP\/1\.1 )\d+/g);
    assert.deepEqual(statuses, ['401', '401', '200', '401', '200']);
});

test('callers who leave cost the others nothing, and nobody gets another’s answer', async () => {
    const random = seeded('aborts');
    const session = stack.connectHttp2();
    for (let round = 0; round < 5; round++) {
        stack.engine.freeze();
        const streams = random.array(60, (index) => onSession(session, `${round}/${index}`));
        const { socket } = await beginRpc(stack, token, 'tools/list');
        socket.destroy();
        const answers = streams.map(async (stream, index) => {
            if (random.chance(0.4)) {
                stream.on('error', () => {}).close();
                // Its successor takes over the place on the link while the answer is still due.
                stream = onSession(session, `late ${index}`);
                return assert.equal((await json(stream)).id, `late ${index}`);
            }
            return assert.equal((await json(stream)).id, `${round}/${index}`);
        });
        await stack.http('/site');
        stack.engine.thaw();
        await Promise.all(answers);
    }
    session.close();
    await until(() => stack.nginx.accessLog().includes('" 499 '));
});

test('over HTTP/2 a body may come late, and one that never will holds nothing', async () => {
    const session = stack.connectHttp2();
    await once(session, 'connect');
    const { headers, body } = rpcRequest(token, 'tools/list', {}, { id: 'late' });
    const begin = (query) =>
        session.request({ ':method': 'POST', ':path': `/mcp${query}`, ...headers });
    const late = begin('');
    const dropped = Array.from({ length: 20 }, () => begin('?dropped').on('error', () => {}));
    dropped.forEach((stream) => stream.close(constants.NGHTTP2_CANCEL));
    assert.equal((await json(onSession(session, 'prompt'))).id, 'prompt');
    assert.equal((await json(late.end(JSON.stringify(body)))).id, 'late');
    await until(() => stack.nginx.accessLog().split('?dropped').length > dropped.length);
    session.close();
});

test('over HTTP/2, refusals and answers with no body end their streams', async () => {
    const session = stack.connectHttp2();
    const notice = rpcRequest(token, 'notifications/initialized', {}, { version: '2025-11-25' });
    const metadata = '/.well-known/oauth-protected-resource/mcp';
    const exchanges = [
        [202, 'POST', '/mcp', notice],
        [401, 'POST', '/mcp', rpcRequest(undefined, 'tools/list')],
        [401, 'POST', '/mcp', rpcRequest('ef'.repeat(48), 'tools/list')],
        [204, 'OPTIONS', '/mcp', { headers: { origin: 'https://app.example' } }],
        [200, 'HEAD', metadata, {}],
        [200, 'POST', '/alias', rpcRequest(token, 'tools/list')],
    ];
    await Promise.all(
        exchanges.map(async ([status, method, path, { headers, body }]) => {
            const stream = session.request({ ':method': method, ':path': path, ...headers });
            const closed = once(stream.end(body && JSON.stringify(body)).resume(), 'close');
            const [response] = await once(stream, 'response');
            await closed;
            assert.deepEqual(
                [response[':status'], stream.rstCode],
                [status, constants.NGHTTP2_NO_ERROR],
            );
        }),
    );
    session.close();
});

test('more lists of tools than a worker keeps never stand in for each other', async () => {
    const { tools } = (await stack.rpc(token, 'tools/list')).result;
    const names = tools.map(({ name }) => name);
    const denials = names.flatMap((name) => [[name], [name, names[0]]]);
    const node = await stack.addNode({
        http: ({ port }) =>
            denials
                .map(
                    (denied, index) => `server {
                        listen 127.0.0.1:${port};
                        server_name s${index};
                        mcp_public_url ${stack.url};
                        mcp_issuer_url https://sign-in.example;
                        location = /mcp { mcp; mcp_deny_tools ${denied.join(' ')}; }
                        location ^~ /.well-known/oauth- { mcp_discovery; }
                    }`,
                )
                .join('\n'),
        tls: false,
        http2: false,
    });
    await Promise.all(
        [...denials.entries(), ...denials.entries()].map(async ([index, denied]) => {
            const options = { id: 'x'.repeat(index + 1), headers: { host: `s${index}` } };
            const { json: answer } = await node.rpc(token, 'tools/list', {}, options);
            assert.equal(answer.id, options.id);
            assert.deepEqual(
                answer.result.tools,
                tools.filter(({ name }) => !denied.includes(name)),
            );
        }),
    );
});

test('a client that stops reading holds up nobody else', async () => {
    const session = stack.connectHttp2();
    session.settings({ initialWindowSize: 1 });
    await once(session, 'localSettings');
    await Promise.all(
        Array.from({ length: 50 }, (_, id) => once(onSession(session, id), 'response')),
    );
    assert.equal((await stack.rpc(token, 'tools/list')).status, 200);
    session.destroy();
});

test('the engine’s answers get CORS headers and the site’s gzip', async () => {
    const headers = { origin: 'https://app.example', 'accept-encoding': 'gzip' };
    const response = await stack.rpc(token, 'tools/list', {}, { headers });
    assert.equal(response.headers['access-control-allow-origin'], 'https://app.example');
    assert.equal(response.headers['content-encoding'], 'gzip');
});

test('an empty answer, an error status and a conditional request pass untouched', async () => {
    const version = '2025-11-25';
    const accepted = await stack.rpc(token, 'notifications/initialized', {}, { version });
    assert.deepEqual([accepted.status, accepted.text], [202, '']);
    const broken = await stack.http('/mcp', { ...rpcRequest(token, 'tools/list'), body: '{' });
    assert.deepEqual([broken.status, broken.json.error.code], [400, -32700]);
    const headers = { 'if-match': '"a"' };
    assert.equal((await stack.rpc(token, 'tools/list', {}, { headers })).status, 200);
});

test('only protocol headers count towards the limit of 32', async () => {
    const many = (prefix) =>
        Object.fromEntries(Array.from({ length: 40 }, (_, index) => [prefix + index, 'a']));
    assert.equal((await stack.rpc(token, 'tools/list', {}, { headers: many('x-') })).status, 200);
    const refused = await stack.rpc(token, 'tools/list', {}, { headers: many('mcp-param-') });
    assert.equal(refused.status, 431);
    assert.match(refused.json.error_description, /\b32\b/);
});

test('satisfy any, if, rewrites and subrequests open no way past the token', async () => {
    for (const path of ['/any', '/branch', '/branch?a', '/alias']) {
        for (const presented of [undefined, '01'.repeat(48)]) {
            assert.equal((await stack.rpc(presented, 'tools/list', {}, { path })).status, 401);
        }
    }
    assert.equal((await stack.rpc(token, 'tools/list', {}, { path: '/alias' })).status, 200);
    const guarded = await stack.http('/guarded', { headers: { authorization: `Bearer ${token}` } });
    assert.equal(guarded.text, 'the site');
});
