// Runs that start on a schedule or after events, on two nodes.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { gate } from '../lib/chat.mjs';
import { problemOf } from '../lib/console.mjs';
import { until } from '../lib/harness.mjs';
import { formOf } from '../lib/oauth.mjs';
import {
    act,
    append,
    asOwner,
    asked,
    bodyOf,
    call,
    chat,
    ended,
    get,
    owner,
    put,
    reader,
    server,
    stack,
    stepsOf,
    writer,
} from './fixture.mjs';

export function agents() {
    let second;
    before(async () => {
        second = await stack.addNode({ server: server(), ini: chat.ini });
        await second.ready();
    });

    const enable = (name, args, token) =>
        call('enable_agent', { name, instructions: 'Tidy.', ...args }, token);
    const runsOf = (name) =>
        stack.sql(`SELECT * FROM runs WHERE orders::json ->> 'name' = $1 ORDER BY created_at`, [
            name,
        ]);
    const busy = `SELECT FROM jobs WHERE kind IN ('agent', 'run') AND run_at < now() + interval '10 minutes'`;
    const settled = () =>
        until(async () => !(await stack.sql(busy)).length, 'the agents to rest', 30_000);
    async function timeComes() {
        await stack.sql(`UPDATE agents SET next_at = now() WHERE schedule IS NOT NULL;
                INSERT INTO jobs (kind, subject) SELECT 'agent', id FROM agents, generate_series(1, 4)`);
        await settled();
    }

    test('bad orders are refused', async () => {
        const wrong = [
            {},
            { schedule: '5s' },
            { schedule: '0 0 31 2 *' },
            { events: ['page.eaten'] },
            { schedule: '1h', name: 'A b' },
            { schedule: '1h', instructions: ' ' },
        ];
        for (const args of wrong) {
            assert.equal(
                (await enable('bad', args)).json.error,
                'invalid_arguments',
                JSON.stringify(args),
            );
        }
        assert.equal((await enable('bad', { enabled: false })).json.error, 'not_found');
    });

    test('an agent needs the approval that its runs would', async () => {
        await stack.engine.reload(`${chat.ini}[approvals]\ntools = run_docs_manage\n`);
        const orders = { kind: 'manage', schedule: '1d' };
        const { error, url } = (await enable('held', orders)).json;
        assert.equal(error, 'approval_required');
        assert.deepEqual(await stack.sql('SELECT FROM agents'), []);
        await asOwner.act('approval/approve', { id: new URL(url).searchParams.get('id') });
        assert.equal((await enable('held', orders)).json.status, 'active');
        await enable('held', { enabled: false });
        await stack.engine.reload(chat.ini);
    });

    test('a schedule starts one run on two nodes, and stops with its grant unless adopted', async () => {
        const { id, token } = await stack.addToken(owner, { scope: 'mcp:admin' });
        assert.equal((await enable('nightly', { schedule: '1d' }, token)).json.status, 'active');
        chat.script({ calls: [['list_pages', {}]] });
        await timeComes();
        const [run, ...more] = await runsOf('nightly');
        assert.deepEqual([run.state, more], ['completed', []]);
        assert.equal((await stepsOf(run.id))[0].initiator, 'schedule');

        await stack.cli('token', 'revoke', id);
        await timeComes();
        assert.equal((await runsOf('nightly')).length, 1);
        assert.equal((await call('list_runs')).json.agents[0].status, 'stopped');
        assert.equal((await call('list_runs', {}, writer)).json.agents, undefined);

        const shown = async () =>
            formOf(await asOwner.open('agents', { workspace: 'docs' }), 'agents/adopt');
        const stale = await shown();
        await enable('nightly', { schedule: '1d', instructions: 'Something else.' });
        assert.match(problemOf(await asOwner.post('agents/adopt', stale)), /has changed/);
        await act('agents/adopt', await shown());
        assert.match(
            (await asOwner.open('agents', { workspace: 'docs' })).text,
            /nightly.*>active<.*>adopted</s,
        );
        chat.script({ calls: [put('by-agent')] });
        await timeComes();
        assert.equal(await bodyOf('by-agent'), '# by-agent');
        await act('agents/remove', { name: 'nightly' });
    });

    test('runs and agents stop once no node has their endpoint', async () => {
        const resource = `${stack.url}/narrow`;
        const { token } = await stack.addToken(owner, { scope: 'mcp:admin', resource });
        const there = (tool, args) =>
            stack.call(token, tool, { instructions: 'Go.', ...args }, { path: '/narrow' });
        const statusNow = async () => (await call('list_runs')).json.agents[0].status;
        const nodesWith = async () =>
            (await stack.sql('SELECT FROM presence WHERE things ? $1', [resource])).length;
        await stack.nginx.reload({ server: server() });
        const audited = 'SELECT FROM run_doors WHERE audit_mode';
        await until(async () => !(await stack.sql(audited)).length, 'audit mode to end');
        await there('enable_agent', { name: 'homeless', schedule: '1d' });
        const later = gate();
        chat.script({ calls: [put('homeless')], until: later });
        const { run_id } = (await there('run_docs_create')).json;
        await asked(1);

        const without = { server: 'mcp_toolsets core pages runs;' };
        const secondsPass = () =>
            stack.sql(`UPDATE presence SET missed = (
                SELECT jsonb_object_agg(key, now() - interval '6 seconds') FROM jsonb_each(missed))`);
        const untilNodesWith = (count) =>
            until(() => secondsPass().then(async () => (await nodesWith()) === count));
        await stack.nginx.reload(without);
        await untilNodesWith(1);
        assert.equal(await statusNow(), 'active');

        const twin = await stack.addNode({ ...without, engine: false, nginx: false });
        twin.engine.socket = second.engine.socket;
        await twin.nginx.start({ publicUrl: twin.url });
        const twinsRow = async () =>
            (await stack.sql('SELECT * FROM presence WHERE things ? $1', [twin.mcpUrl]))[0];
        const { things, missed } = await until(twinsRow, 'a second nginx on that engine');
        assert.deepEqual([resource in things, missed], [true, null]);
        assert.equal(await statusNow(), 'active');

        await second.nginx.reload(without);
        await untilNodesWith(0);
        assert.equal(await statusNow(), 'stopped');
        assert.ok(await twinsRow());
        await twin.nginx.stop();
        later.open();
        const { stopped_by, progress } = await ended(run_id);
        assert.deepEqual([stopped_by, await bodyOf('homeless')], ['access_lost', undefined]);
        assert.match(progress, /endpoint.*removed/);
        await timeComes();
        assert.deepEqual(await runsOf('homeless'), []);
        const form = formOf(await asOwner.open('agents', { workspace: 'docs' }), 'agents/adopt');
        assert.match(problemOf(await asOwner.post('agents/adopt', form)), /has been removed/);
        await act('agents/remove', { name: 'homeless' });
    });

    test('a run waits while no nginx is linked', async () => {
        await enable('alone', { schedule: '1d' });
        await Promise.all([stack.nginx.stop(), second.nginx.stop()]);
        chat.script();
        await stack.sql(`UPDATE presence SET seen_at = now() - interval '2 minutes';
                INSERT INTO presence VALUES ('doors', 'a node with other endpoints', '{}');
                UPDATE agents SET next_at = now();
                INSERT INTO jobs (kind, subject) SELECT 'agent', id FROM agents`);
        await until(async () => /for nginx/.test((await runsOf('alone'))[0]?.note), 'the wait');
        assert.deepEqual(chat.requests, []);
        await stack.nginx.start();
        await stack.ready();
        await stack.sql(`UPDATE jobs SET run_at = now() WHERE kind = 'run'`);
        assert.equal((await ended((await runsOf('alone'))[0].id)).status, 'completed');
        await act('agents/remove', { name: 'alone' });
    });

    test("an event starts a run, and neither a run's own events nor its revert start it again", async () => {
        await enable('keeper', { events: ['page.changed', 'search.no_result'] });
        chat.script({ calls: [append('whole', 'Kept.'), ['search', { query: 'wombat' }]] });
        await call('put_page', { path: 'news', body: 'News' });
        await settled();
        const [run, ...more] = await runsOf('keeper');
        assert.deepEqual([run.initiator, run.steps, more], ['event', '2', []]);
        assert.match(chat.requests[0].messages[1].content, /BEGIN UNTRUSTED.*"path": "news"/s);
        assert.equal((await get(run.id, {}, reader)).summary, null);
        await act('run/revert', { id: run.id });
        await settled();
        assert.equal((await runsOf('keeper')).length, 1);
    });

    test('two agents do not start each other for ever', async () => {
        await enable('echo', { events: ['page.changed'] });
        chat.replies = {
            shift: () =>
                chat.requests.at(-1).messages.at(-1).role === 'tool'
                    ? undefined
                    : { calls: [append('whole', 'Again.')] },
        };
        await call('put_page', { path: 'news2', body: 'News' });
        await settled();
        const count = (await runsOf('echo')).length + (await runsOf('keeper')).length - 1;
        assert.ok(count >= 2 && count <= 4, count);
        for (const name of ['echo', 'keeper']) {
            assert.equal((await enable(name, { enabled: false })).json.enabled, false);
        }
    });
}
