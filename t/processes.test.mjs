// An engine of several processes.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { startStack, until } from './lib/harness.mjs';

describe('an engine of two processes', () => {
    let stack, tenant;
    before(async () => {
        stack = await startStack({
            workers: 2,
            ini: 'processes = 2',
            server: 'location = /metrics { mcp_metrics; }',
        });
        tenant = await stack.addTenant({ pages: { 'a.md': '# A' } });
    });
    after(() => stack.stop());

    const read = () =>
        stack.call(tenant.token, 'get_page', { workspace_id: tenant.workspace.id, path: 'a' });
    function children() {
        const { pid } = stack.engine;
        return readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
    }
    async function sample(series) {
        const line = (await stack.http('/metrics')).text
            .split('\n')
            .filter((text) => text.startsWith(series));
        assert.ok(line.length <= 1, line);
        return Number(line[0]?.split(' ').at(-1));
    }

    test('both hold a lease, and the metrics count the calls of both', async () => {
        await until(async () => (await sample('mcp_lease_held')) === 2, 'two leases');
        const results = await Promise.all(Array.from({ length: 200 }, read));
        assert.ok(results.every(({ text }) => text.includes('# A')));
        const counted = () => sample('mcp_calls_total{tool="get_page",outcome="ok"}');
        await until(async () => (await counted()) === 200, 'all calls to be counted');
    });

    test('a revocation and a reload reach both', async () => {
        const { id, token } = await stack.addToken(tenant.user, { scope: 'mcp:read' });
        const statuses = async () => {
            const all = await Promise.all(
                Array.from({ length: 50 }, () => stack.rpc(token, 'tools/list')),
            );
            return [...new Set(all.map(({ status }) => status))];
        };
        assert.deepEqual(await statuses(), [200]);
        await stack.cli('token', 'revoke', id);
        assert.deepEqual(await statuses(), [401]);
        await stack.engine.reload('processes = 2');
        await until(() => stack.engine.log().match(/reloaded/g).length === 2, 'both to reload');
    });

    test('a child that remembers its calls is refused, at a reload and at the start', async () => {
        const section = 'processes = 2\n[upstream notes]\nworkspace = acme\ncommand = true\n';
        const reason = /\[upstream notes\]: with several processes.*stateless = on/;
        assert.ok(!(await stack.engine.reload(section)));
        assert.match(stack.engine.log(), reason);
        assert.match((await stack.tryCli('serve')).stderr, reason);
        for (const fine of [`${section}stateless = on`, section.replace('2', '1')]) {
            stack.engine.configure(fine);
            await stack.cli('user', 'list');
        }
    });

    test('the connections that a burst has opened are given back', async () => {
        const waiting = () => stack.sql('SELECT pid FROM pg_locks WHERE NOT granted');
        const client = await stack.postgres.connect();
        await client.query('BEGIN; LOCK pages');
        const args = { workspace_id: tenant.workspace.id };
        const calls = Array.from({ length: 4 }, () => stack.call(tenant.token, 'list_pages', args));
        await until(async () => (await waiting()).length >= 4, 'four threads to wait');
        const burst = (await waiting()).map(({ pid }) => pid);
        const open = () => stack.sql('SELECT FROM pg_stat_activity WHERE pid = ANY ($1)', [burst]);
        await client.end();
        assert.ok((await Promise.all(calls)).every(({ isError }) => !isError));
        // Each process keeps one.
        await until(
            async () => (await open()).length <= burst.length - 2,
            'spare connections to close',
            10_000,
        );
    });

    test('when one ends the other does too, so that the service manager starts afresh', async () => {
        const [first, second] = children();
        process.kill(Number(first), 'SIGKILL');
        await until(() => !stack.engine.pid, 'the engine to end');
        assert.match(stack.engine.faults.pop(), /ended with 1/);
        assert.throws(() => process.kill(Number(second), 0), { code: 'ESRCH' });
    });
});
