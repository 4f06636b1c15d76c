import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { startStack, until } from './lib/harness.mjs';

let stack;
let tenant;
before(async () => {
    stack = await startStack();
    tenant = await stack.addTenant();
});
after(() => stack.stop());

const listStatus = async () => (await stack.rpc(tenant.token, 'tools/list')).status;

function write(path) {
    const args = { workspace_id: tenant.workspace.slug, path, body: 'Text' };
    return stack.rpc(tenant.token, 'tools/call', { name: 'put_page', arguments: args });
}

test('writes do not queue for a time-out each while Postgres takes no connection', async () => {
    const pid = parseInt(readFileSync(join(stack.postgres.data, 'postmaster.pid'), 'utf8'));
    const statuses = [];
    process.kill(pid, 'SIGSTOP');
    try {
        for (let i = 0; i < 200; i++) {
            write('queued').then(({ status }) => statuses.push(status));
        }
        await until(() => statuses.length === 200, 'every write to be refused');
    } finally {
        process.kill(pid, 'SIGCONT');
    }
    assert.deepEqual(statuses, Array(200).fill(503));
});

test('a write whose Postgres process freezes gets 503, and frees its thread', async () => {
    const lock = await stack.postgres.connect();
    await lock.query('BEGIN; LOCK pages');
    const pending = write('frozen');
    const waiting = () =>
        stack.sql(`SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'pages'::regclass`);
    await until(async () => (await waiting()).length > 0, 'the write to wait');
    const pids = (await waiting()).map(({ pid }) => pid);
    pids.forEach((pid) => process.kill(pid, 'SIGSTOP'));
    try {
        await lock.end();
        assert.equal((await pending).status, 503);
    } finally {
        pids.forEach((pid) => process.kill(pid, 'SIGCONT'));
    }
    assert.equal((await write('frozen')).result.isError, undefined);
    const rows = await stack.ledger(tenant.workspace);
    const outcomes = rows
        .filter((row) => row.arguments.path === 'frozen')
        .map((row) => row.outcome);
    assert.deepEqual(outcomes, ['unavailable', 'ok']);
});

test('a standby, which may lag behind a revocation, vouches for no token', async () => {
    const signal = join(stack.postgres.data, 'standby.signal');
    await stack.postgres.stop();
    writeFileSync(signal, '');
    const started = stack.postgres.start();
    await until(() => stack.postgres.log().includes('ready to accept read-only connections'));
    const { stderr } = await stack.tryCli('user', 'list');
    assert.match(stderr, /standby/);
    await until(async () => (await listStatus()) === 503);

    await stack.sql('SELECT pg_promote()');
    await started;
    await until(async () => (await listStatus()) === 200);
});
