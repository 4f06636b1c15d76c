// Two nodes on a primary with a synchronous streaming standby.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { run, startStack, until } from '../lib/harness.mjs';
import { Visitor, addApp, refresh, startFlow, statusWith } from '../lib/oauth.mjs';
import { SERVICE } from '../lib/paths.mjs';
import { Postgres } from '../lib/postgres.mjs';
import { service, stdoutOf } from '../lib/process.mjs';
import { killPostgres } from './crash.mjs';
import { REFUSED, addTenants, underLoad } from './load.mjs';

let stack;
let other;
let primary;
let standby;
let tenants;

async function startStandby() {
    const { data, settings } = standby;
    const source = ['--host', primary.data, '--port=5432', '--username=postgres'];
    const how = ['--write-recovery-conf', '--checkpoint=fast', '--no-sync'];
    stdoutOf(await run('pg_basebackup', [...source, ...how, '--pgdata', data]), 'pg_basebackup');
    // The primary's socket is in its data folder, so the socket's lock was copied too.
    rmSync(join(data, '.s.PGSQL.5432.lock'));
    await service('own', data);
    await standby.launch(
        SERVICE,
        ['postgres', data, data, ...settings.flatMap((item) => ['-c', item])],
        () => standby.log().includes('ready to accept read-only connections'),
    );
    await primary.sql(`ALTER SYSTEM SET synchronous_standby_names = '*'`);
    await primary.sql('SELECT pg_reload_conf()');
    const synchronous = `SELECT FROM pg_stat_replication WHERE sync_state = 'sync'`;
    await until(async () => (await primary.sql(synchronous)).length === 1);
}

before(async () => {
    stack = await startStack({ workers: 2, engine: false, nginx: false });
    primary = stack.postgres;
    standby = new Postgres({});
    await startStandby();
    // The standby is listed first, so the engines must look for the primary.
    primary.url = `postgresql:///ngx_mcp?host=${standby.data},${primary.data}&user=ngx_mcp`;
    await stack.engine.install(primary.url);
    await stack.engine.start();
    await stack.nginx.start();
    await stack.ready();
    other = await stack.addNode({ engine: true, nginx: true });
    tenants = await addTenants(stack);
});
after(async () => {
    try {
        await stack.stop();
    } finally {
        await Promise.all([primary.stop(), standby.stop()]);
    }
});

/** Signs in on the first node. The function that it gives does the rest on the other. */
async function beginSignIn() {
    const app = await addApp(stack);
    const flow = startFlow(stack, app);
    const visitor = await new Visitor(stack).signIn(tenants[0].user, flow.path);
    const consent = await visitor.get(flow.path);
    return async () => {
        visitor.stack = other;
        const allowed = await visitor.submit(consent, 'consent', { decision: 'allow' });
        assert.equal(allowed.status, 303, allowed.text);
        const code = new URL(allowed.headers.location).searchParams.get('code');
        const there = startFlow(other, app, {}, flow.verifier);
        const { json } = await there.exchange(code);
        assert.equal(await statusWith(other, json.access_token), 200);
        const renewed = await refresh(stack, app, json.refresh_token);
        assert.equal(await statusWith(stack, renewed.json.access_token), 200);
    };
}

test('a sign-in begun on one node ends on the other', async () => {
    const finish = await beginSignIn();
    await finish();
});

test('a promotion, with the old primary fenced, loses nothing', async () => {
    const finishSignIn = await beginSignIn();
    await underLoad([stack, other], tenants, REFUSED, async (load) => {
        await Promise.all([load.disturbed(), killPostgres(primary)]);
        assert.deepEqual(await standby.sql('SELECT pg_promote()'), [{ pg_promote: true }]);
        stack.postgres = standby;
        await Promise.all([stack.ready(), other.ready()]);
    });
    await finishSignIn();
});
