// Cancellations, crashes, and rights that change during a run.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gate } from '../lib/chat.mjs';
import { until } from '../lib/harness.mjs';
import {
    act,
    append,
    asOwner,
    asked,
    bodyOf,
    call,
    chat,
    editor,
    ended,
    finish,
    get,
    owner,
    put,
    rowOf,
    server,
    stack,
    start,
    stepsOf,
    workspace,
    writer,
} from './fixture.mjs';

export function authority() {
    test('cancelling hangs up on the model, and is for the starter or an owner', async () => {
        chat.script({ calls: [put('late')], until: gate() });
        const run_id = await start('create');
        await asked(1);
        assert.equal((await call('cancel_run', { run_id }, writer)).json.error, 'forbidden');
        assert.equal((await get(run_id, {}, writer)).instructions, null);
        assert.equal((await call('cancel_run', { run_id })).json.status, 'cancelled');
        await until(() => chat.requests[0].isClosed, 'the request to be closed');
        assert.deepEqual(await stepsOf(run_id), []);
    });

    /** Starts a run whose second step waits for a page's lock, with its first committed. */
    async function startBlocked(text) {
        const client = await stack.postgres.connect();
        await client.query(`BEGIN; SELECT FROM pages WHERE path = 'whole' FOR UPDATE`);
        chat.script({ calls: [append('lonely', text), append('whole', text)] });
        const id = await start('manage');
        const waiting = 'SELECT FROM pg_locks WHERE NOT granted';
        await until(async () => (await stack.sql(waiting)).length, 'a step to wait');
        return { id, release: () => client.end() };
    }
    const timesWritten = (text) =>
        Promise.all(
            ['lonely', 'whole'].map(async (path) => (await bodyOf(path)).split(text).length - 1),
        );

    test('a write under way does not commit once the run is cancelled', async () => {
        const { id, release } = await startBlocked('Cancelled.');
        await act('run/cancel', { id });
        await release();
        await until(async () => (await stepsOf(id)).length === 2, 'the step to be recorded');
        assert.deepEqual(
            (await stepsOf(id)).map((row) => row.outcome),
            ['ok', 'cancelled'],
        );
        assert.deepEqual(await timesWritten('Cancelled.'), [1, 0]);
    });

    test('a run survives a crash and a restart, and repeats no write', async () => {
        const { id, release } = await startBlocked('Crashed.');
        await stack.engine.kill();
        await release();
        chat.script({ until: gate() });
        await stack.engine.start();
        await asked(1);
        await stack.engine.stop();
        await stack.engine.start();
        await stack.ready();
        assert.equal((await ended(id)).status, 'completed');
        assert.deepEqual(await timesWritten('Crashed.'), [1, 1]);
        assert.equal((await stepsOf(id)).length, 2);
    });

    test('each step has the authority of its moment, and revoking the grant stops the run', async () => {
        const { id: grant, token } = await stack.addToken(editor, { scope: 'mcp:write' });
        const [first, second] = [gate(), gate()];
        chat.script(
            { calls: [put('demoted')], until: first },
            { calls: [['list_pages', {}]], until: second },
        );
        const id = await start('create', {}, token);
        await asked(1);
        await stack.addMember(workspace, editor, 'viewer');
        first.open();
        await asked(2);
        await stack.cli('token', 'revoke', grant);
        second.open();
        assert.equal((await ended(id)).stopped_by, 'access_lost');
        assert.deepEqual(
            (await stepsOf(id)).map((row) => row.outcome),
            ['forbidden'],
        );
        await stack.addMember(workspace, editor, 'editor');
    });

    test("steps keep to the endpoint's limits, also those that a reload adds", async () => {
        const { token } = await stack.addToken(owner, { resource: `${stack.url}/narrow` });
        const later = gate();
        chat.script(
            { calls: [['delete_page', { path: 'whole' }]] },
            { calls: [put('audited')], until: later },
        );
        const { json } = await stack.call(
            token,
            'run_docs_manage',
            { instructions: 'Go.' },
            { path: '/narrow' },
        );
        await asked(2);
        await stack.nginx.reload({ server: server('mcp_audit_mode on;') });
        await until(
            async () => (await stack.sql('SELECT FROM run_doors WHERE audit_mode')).length,
            'the news',
        );
        later.open();
        await ended(json.run_id);
        assert.deepEqual(
            (await stepsOf(json.run_id)).map((row) => row.outcome),
            ['unknown_tool', 'audit_mode'],
        );
    });

    test('a call from a worker that a reload has retired undoes no limit', async () => {
        const announce = (audit) =>
            stack.sql('UPDATE run_doors SET audit_mode = $1 WHERE door = $2', [
                audit,
                stack.mcpUrl,
            ]);
        await announce(true);
        chat.script({ calls: [put('late')] });
        await finish('create');
        assert.equal(JSON.parse(chat.answers()[0]).error, 'audit_mode');
        await announce(false);
    });

    test('a step that needs approval waits for it', async () => {
        await stack.engine.reload(`${chat.ini}[approvals]\ntools = put_page\n`);
        chat.script({ calls: [put('approved')] });
        const id = await start('create');
        await until(async () => (await rowOf(id)).approval_id, 'the run to wait');
        const approval = (await get(id)).progress.match(/approval\?id=(.*)/)[1];
        assert.equal(await bodyOf('approved'), undefined);
        await asOwner.act('approval/approve', { id: approval });
        assert.equal((await ended(id)).pages_changed, 1);
        assert.deepEqual(
            (await stepsOf(id)).map((row) => row.outcome),
            ['approval_required', 'ok'],
        );
        await stack.engine.reload(chat.ini);
    });
}
