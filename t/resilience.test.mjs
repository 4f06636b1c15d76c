import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { startStack, until } from './lib/harness.mjs';
import { beginRpc, rawRpc } from './lib/raw.mjs';

const WORKERS = 3;
const SERVER = `
    add_header X-Worker $pid always;
    add_header X-Cache $mcp_cache_status always;
    error_page 503 =200 /site;
    location = /site { return 200 'the site'; }`;

let stack;
let tenant;
before(async () => {
    stack = await startStack({ workers: WORKERS, server: SERVER });
    tenant = await stack.addTenant({ pages: { 'home.md': '# Home' } });
});
after(() => stack.stop());

function readPage() {
    const args = { workspace_id: tenant.workspace.slug, path: 'home' };
    return stack.rpc(tenant.token, 'tools/call', { name: 'get_page', arguments: args });
}

async function served() {
    const { result } = await readPage();
    return result?.content[0].text.includes('# Home');
}

async function assertUnavailable() {
    const responses = await Promise.all([
        readPage(),
        stack.rpc('ab'.repeat(48), 'server/discover'),
        stack.rpc('malformed', 'server/discover'),
        stack.http('/oauth/register', { body: { redirect_uris: ['http://localhost/callback'] } }),
    ]);
    for (const { status, headers } of responses) {
        assert.equal(status, 503);
        assert.match(headers['retry-after'], /^\d+$/);
    }
    assert.equal((await stack.http('/site')).text, 'the site');
    assert.equal((await stack.http('/.well-known/oauth-protected-resource')).status, 200);
    assert.equal((await stack.rpc(undefined, 'server/discover')).status, 401);
}

const isStopped = (pid) => /^State:\s+T/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));

/** Runs the action while one worker alone can accept connections. */
async function onWorker(pid, action) {
    const others = stack.nginx.workerPids().filter((other) => other !== pid);
    others.forEach((other) => process.kill(other, 'SIGSTOP'));
    try {
        // Until it has stopped, the kernel may still pick it to accept the next connection.
        await until(() => others.every(isStopped));
        return await action();
    } finally {
        others.forEach((other) => process.kill(other, 'SIGCONT'));
    }
}

/** An HTTP/1.1 connection to each worker, and a function that asks all of them with a token. */
async function connectToEachWorker() {
    const sockets = new Map();
    async function ask(socket, token) {
        const headers = { connection: 'keep-alive' };
        const { head, body } = rawRpc(token, 'server/discover', {}, { headers });
        socket.write(head + body);
        let text = '';
        for await (const part of socket.iterator({ destroyOnReturn: false })) {
            text += part;
            if (text.endsWith('}')) {
                break;
            }
        }
        const [, status, pid, cache] = text.match(/^\S+ (\d+).*Worker: (\d+)(?:.*Cache: (\w+))?/s);
        return { pid: Number(pid), outcome: `${status} ${cache}` };
    }
    for (const pid of stack.nginx.workerPids()) {
        await onWorker(pid, async () => {
            const socket = await stack.connect();
            sockets.set((await ask(socket, tenant.token)).pid, socket);
        });
    }
    assert.equal(sockets.size, WORKERS);
    return (token) =>
        Promise.all([...sockets.values()].map(async (each) => (await ask(each, token)).outcome));
}

async function cacheEverywhere(askAll, token) {
    await until(async () => (await askAll(token)).every((outcome) => outcome === '200 HIT'));
}

function assertAllRefused(outcomes) {
    assert.deepEqual(
        outcomes.map((outcome) => outcome.slice(0, 3)),
        Array(WORKERS).fill('401'),
    );
}

test('token revoke and user disable bite at once on every worker', async () => {
    const askAll = await connectToEachWorker();
    for (let round = 0; round < 3; round++) {
        const user = await stack.addUser();
        const [first, second] = [await stack.addToken(user), await stack.addToken(user)];
        await cacheEverywhere(askAll, first.token);
        await cacheEverywhere(askAll, second.token);
        await stack.cli('token', 'revoke', first.id);
        assertAllRefused(await askAll(first.token));
        await cacheEverywhere(askAll, second.token);
        await stack.cli('user', 'disable', user.email);
        assertAllRefused(await askAll(second.token));
    }
    stack.disconnect();
});

test('workers that were stalled through a revocation do not use their lapsed lease', async () => {
    const askAll = await connectToEachWorker();
    const { id, token } = await stack.addToken(tenant.user);
    await cacheEverywhere(askAll, token);
    // No worker has this pid, so all of them are stopped.
    const { outcomes } = await onWorker(0, async () => {
        await stack.cli('token', 'revoke', id);
        return { outcomes: askAll(token) };
    });
    assertAllRefused(await outcomes);
    stack.disconnect();
});

test('reloads under load lose no request, and every call is on record once', async () => {
    const recorded = async () => (await stack.sql('SELECT count(*)::int FROM ledger'))[0].count;
    const earlier = await recorded();
    let reloading = true;
    let calls = 0;
    async function load() {
        while (reloading) {
            assert.ok(await served());
            calls++;
        }
    }
    async function reload() {
        try {
            for (let round = 0; round < 8; round++) {
                const mark = calls;
                await until(() => calls > mark + 30);
                await stack.nginx.reload();
            }
        } finally {
            reloading = false;
        }
    }
    await Promise.all([reload(), ...Array.from({ length: 16 }, load)]);
    assert.equal((await recorded()) - earlier, calls);
});

test('a worker that is told to quit first finishes its calls', async () => {
    const [pid] = stack.nginx.workerPids();
    stack.engine.freeze();
    const { answer } = await onWorker(pid, () => beginRpc(stack, tenant.token, 'tools/list'));
    await stack.nginx.reload();
    stack.engine.thaw();
    assert.match(await answer(), new RegExp(`^HTTP/1.1 200 .*X-Worker: ${pid}`, 's'));
    await until(() => stack.nginx.log().includes(`worker process ${pid} exited with code 0`));
});

test('worker_shutdown_timeout ends a waiting call cleanly', async () => {
    await stack.nginx.reload({ main: 'worker_shutdown_timeout 100ms;' });
    await until(served);
    const [pid] = stack.nginx.workerPids();
    stack.engine.freeze();
    try {
        const { answer } = await onWorker(pid, () => beginRpc(stack, tenant.token, 'tools/list'));
        await stack.nginx.reload({});
        assert.match(await answer(), /^(HTTP\/1.1 503 |$)/);
    } finally {
        stack.engine.thaw();
    }
    await until(() => stack.nginx.log().includes(`worker process ${pid} exited with code 0`));
});

test('with the engine killed: 503, a quiet log, and service returns by itself', async () => {
    const seen = stack.nginx.log().length;
    stack.engine.freeze();
    const pending = await beginRpc(stack, tenant.token, 'tools/list');
    await stack.engine.kill();
    assert.match(await pending.answer(), /^HTTP\/1.1 503 /);
    for (let round = 0; round < 20; round++) {
        await assertUnavailable();
    }
    const complaints = stack.nginx
        .log()
        .slice(seen)
        .match(/\[error\].*/g);
    assert.ok(complaints.length <= 3 * WORKERS, complaints.join('\n'));
    assert.match(complaints.join(), /the engine at unix:\S+ cannot be reached/);

    await stack.engine.start();
    const returned = () =>
        stack.nginx
            .log()
            .slice(seen)
            .match(/is back/g);
    await until(() => returned()?.length === WORKERS, 'each worker to reconnect unasked');
    await until(served);
});

test('a stream whose engine dies is cut, so that it does not look complete', async () => {
    const lock = await stack.postgres.connect();
    await lock.query('BEGIN; LOCK pages');
    const { socket, answer } = await beginRpc(stack, tenant.token, 'tools/call', {
        name: 'put_page',
        arguments: { workspace_id: tenant.workspace.slug, path: 'slow', body: 'Slow' },
        _meta: { progressToken: 1 },
    });
    await once(socket, 'readable');
    await stack.engine.kill();
    await lock.end();
    const text = await answer();
    await stack.engine.start();
    assert.match(text, /^HTTP\/1.1 200 .*Transfer-Encoding: chunked/s);
    assert.ok(!text.endsWith('0\r\n\r\n'));
    await until(served);
});

test('with the engine frozen: 503, and service returns by itself', async () => {
    await cacheEverywhere(await connectToEachWorker(), tenant.token);
    stack.disconnect();
    stack.engine.freeze();
    try {
        assert.equal((await readPage()).status, 503);
        await until(() => stack.nginx.log().match(/has stopped answering/g)?.length === WORKERS);
        await assertUnavailable();
    } finally {
        stack.engine.thaw();
    }
    await until(served);
});

test('with Postgres stopped: 503, and service returns by itself', async () => {
    const askAll = await connectToEachWorker();
    await stack.postgres.stop();
    assert.equal((await readPage()).status, 503);
    await until(async () => (await askAll(tenant.token)).every((each) => each === '503 BYPASS'));
    await assertUnavailable();
    await stack.postgres.start();
    await until(served);
    await cacheEverywhere(askAll, tenant.token);
    stack.disconnect();
});
