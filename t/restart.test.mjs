import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { accepts } from './lib/engine.mjs';
import { freePort, run, startStack, until } from './lib/harness.mjs';
import { SERVICE } from './lib/paths.mjs';

const WRITERS = 4;
const READERS = 8;

let stack;
let tenant;
before(async () => {
    stack = await startStack({ workers: 2, engine: false, nginx: false });
    await stack.engine.startActivated();
    await stack.nginx.start();
    await stack.ready();
    tenant = await stack.addTenant({ pages: { 'home.md': '# Home' } });
});
after(() => stack.stop());

async function call(tool, args) {
    const workspace_id = tenant.workspace.slug;
    const result = await stack.call(tenant.token, tool, { workspace_id, ...args });
    assert.ok(!result.isError, result.text);
    return result.text;
}

const recorded = async () => (await stack.sql('SELECT count(*)::int FROM ledger'))[0].count;

test('restarts under load fail no call, and run none twice', async () => {
    const earlier = await recorded();
    let restarting = true;
    let calls = 0;
    async function read() {
        while (restarting) {
            assert.match(await call('get_page', { path: 'home' }), /# Home/);
            calls++;
        }
    }
    async function write(writer) {
        const path = `log-${writer}`;
        const lines = [];
        await call('put_page', { path, body: '# Log' });
        while (restarting) {
            lines.push(`entry-${writer}-${lines.length}`);
            await call('append_page', { path, text: lines.at(-1) });
            calls++;
        }
        assert.deepEqual((await call('get_page', { path })).match(/entry-\d+-\d+/g), lines);
        calls += 2;
    }
    async function restart() {
        for (let round = 0; round < 5 && restarting; round++) {
            const goal = calls + 40;
            await until(() => calls >= goal);
            await stack.engine.restart();
        }
    }
    await Promise.all(
        [
            restart(),
            ...Array.from({ length: READERS }, read),
            ...Array.from({ length: WRITERS }, (_, writer) => write(writer)),
        ].map((task) => task.finally(() => (restarting = false))),
    );
    assert.equal(await recorded(), earlier + calls);
    assert.doesNotMatch(stack.nginx.log(), /\[error\]/);
});

test('a call under way is finished, and a later one waits for the next engine', async () => {
    const blocker = await stack.postgres.connect();
    await blocker.query('BEGIN; LOCK pages IN EXCLUSIVE MODE');
    const slow = call('put_page', { path: 'slow', body: '# Slow' });
    await until(async () => (await stack.sql('SELECT FROM pg_locks WHERE NOT granted')).length);
    const seen = stack.engine.log().length;
    const restarted = stack.engine.restart();
    await until(() => stack.engine.log().includes('stopping', seen));
    const later = call('get_page', { path: 'home' });
    await blocker.end();
    await Promise.all([slow, restarted]);
    assert.match(await later, /# Home/);
    assert.match(await call('get_page', { path: 'slow' }), /# Slow/);
});

test('a stalled worker does not hold a restart up', async () => {
    const [stalled] = stack.nginx.workerPids();
    process.kill(stalled, 'SIGSTOP');
    try {
        await stack.engine.restart();
    } finally {
        process.kill(stalled, 'SIGCONT');
    }
    await stack.ready();
    assert.match(await call('get_page', { path: 'home' }), /# Home/);
});

test('kept calls get 503 if no engine follows, and have not run', async () => {
    const blocker = await stack.postgres.connect();
    await blocker.query('BEGIN; LOCK pages IN EXCLUSIVE MODE');
    const slow = call('put_page', { path: 'last', body: '# Last' });
    await until(async () => (await stack.sql('SELECT FROM pg_locks WHERE NOT granted')).length);
    const earlier = await recorded();
    const seen = stack.engine.log().length;
    const stopped = stack.engine.stop();
    await until(() => stack.engine.log().includes('stopping', seen));
    // A worker that has heard of the stop answers nothing, so its client gives up.
    const probe = () =>
        stack.http('/oauth/register', { body: {}, signal: AbortSignal.timeout(300) });
    await until(() =>
        probe().then(
            () => false,
            () => true,
        ),
    );
    const args = { workspace_id: tenant.workspace.slug, path: 'home' };
    const kept = stack.rpc(tenant.token, 'tools/call', { name: 'get_page', arguments: args });
    await blocker.end();
    await Promise.all([slow, stopped]);
    assert.equal((await kept).status, 503);
    assert.equal(await recorded(), earlier + 1);
});

test('an inherited socket that others could open is refused', async () => {
    const { binary, config } = stack.engine;
    const path = join(stack.dir, 'open.sock');
    const port = await freePort();
    const cases = [
        [path, { path }, `chmod 666 ${path}`, /set SocketMode=0660/],
        [`127.0.0.1:${port}`, { host: '127.0.0.1', port }, ':', /which is a path/],
    ];
    for (const [address, target, prepare, message] of cases) {
        const serve = [SERVICE, 'engine', binary, 'serve', '--config', config];
        const shell = ['sh', '-c', `${prepare}; exec "$@"`, 'sh', ...serve];
        const ended = run('systemd-socket-activate', ['--listen', address, ...shell]);
        await until(() => accepts(target));
        const { code, stderr } = await ended;
        assert.match(stderr, message);
        assert.equal(code, 1);
    }
});
