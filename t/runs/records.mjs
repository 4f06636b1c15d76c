// Who sees runs, as lists and as tasks, and for how long.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { gate } from '../lib/chat.mjs';
import { MODERN } from '../lib/harness.mjs';
import {
    act,
    asOwner,
    asked,
    call,
    chat,
    get,
    reader,
    stack,
    stranger,
    writer,
} from './fixture.mjs';

export function records() {
    test('another workspace can neither see nor cancel a run', async () => {
        const [{ run_id }] = (await call('list_runs')).json.runs;
        for (const tool of ['get_run', 'cancel_run']) {
            const { json } = await call(tool, { workspace_id: 'other', run_id }, stranger);
            assert.equal(json.error, 'not_found');
        }
        assert.deepEqual(
            (await call('list_runs', { workspace_id: 'other' }, stranger)).json.runs,
            [],
        );
        assert.equal((await get('nonsense')).error, 'not_found');
        assert.equal(
            (await call('list_runs', { cursor: 'after:1' })).json.error,
            'invalid_arguments',
        );
    });

    test('the official client gets a task, and a read-only one can cancel its own', async () => {
        const tasks = new TasksClientExtension();
        const client = new Client(
            { name: 'tests', version: '1' },
            { versionNegotiation: { mode: { pin: MODERN } }, extensions: [tasks] },
        );
        const requestInit = { headers: { authorization: `Bearer ${reader}` } };
        await client.connect(
            new StreamableHTTPClientTransport(new URL(stack.mcpUrl), { requestInit }),
        );
        assert.ok(client.getServerCapabilities().extensions[tasks.id]);
        const analyze = async (args) =>
            (
                await tasks.callTool({
                    name: 'run_docs_analyze',
                    arguments: { workspace_id: 'docs', ...args },
                })
            ).task;
        const { taskId } = await analyze({ use_model: false });
        const done = await tasks.waitFor(taskId, { pollIntervalMs: 300 });
        assert.equal(done.result.structuredContent.counts.broken_link, 2);

        chat.script({ until: gate() });
        const slow = await analyze();
        await asked(1);
        await tasks.update(slow.taskId, {});
        const _meta = {
            'io.modelcontextprotocol/clientCapabilities': { extensions: { [tasks.id]: {} } },
        };
        const rpc = async (token, method, params, name = slow.taskId) =>
            (
                await stack.rpc(
                    token,
                    method,
                    { taskId: slow.taskId, ...params },
                    { headers: { 'mcp-name': name } },
                )
            ).error?.code;
        assert.equal(await rpc(reader, 'tasks/get'), -32021);
        assert.equal(await rpc(reader, 'tasks/get', { _meta }, taskId), -32020);
        assert.equal(await rpc(stranger, 'tasks/get', { _meta }), -32602);
        assert.equal(await rpc(writer, 'tasks/cancel', { _meta }), -32602);
        assert.equal((await tasks.get(slow.taskId)).status, 'working');
        await tasks.cancel(slow.taskId);
        assert.equal((await tasks.get(slow.taskId)).status, 'cancelled');
        await client.close();
    });

    test('runs are listed in pages, and a person may have five under way', async () => {
        const first = (await call('list_runs', { limit: 3 })).json;
        const rest = (await call('list_runs', { limit: 100, cursor: first.cursor })).json;
        const all = await stack.sql('SELECT id FROM runs ORDER BY created_at DESC');
        assert.deepEqual(
            [...first.runs, ...rest.runs].map((run) => run.run_id),
            all.map(({ id }) => id),
        );
        assert.match(
            (await asOwner.open('runs', { workspace: 'docs' })).text,
            new RegExp(all[0].id),
        );

        chat.script(...Array(5).fill({ until: gate() }));
        const tries = Array.from({ length: 8 }, () =>
            call('run_docs_create', { instructions: 'Wait.' }),
        );
        assert.equal(
            (await Promise.all(tries)).filter(({ json }) => json.error === 'conflict').length,
            3,
        );
    });

    test('a purge ends the runs under way, and erases the reports', async () => {
        await act('pages/purge', { id: 'lonely', confirm: 'on' });
        const left = `SELECT FROM runs WHERE state = 'working' OR summary IS NOT NULL
                      UNION ALL SELECT FROM run_messages UNION ALL SELECT FROM run_findings`;
        assert.deepEqual(await stack.sql(left), []);
    });
}
