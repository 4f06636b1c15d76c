import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { after, before, describe, test } from 'node:test';
import { enterConsole, fillLedger, untilCounted } from './lib/console.mjs';
import { sleep, startStack, until } from './lib/harness.mjs';

const totalsOf = ({ text }) =>
    [...text.matchAll(/class="figure">([\d,]+)/g)].map(([, n]) => Number(n.replaceAll(',', '')));
const idsOf = ({ text }) => [...text.matchAll(/;id=\d+_(\d+)"/g)].map(([, id]) => Number(id));
const linesOf = (text) =>
    text
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));

describe('the ledger in the console', () => {
    let stack, owner, editor, handbook, visitor, app;
    before(async () => {
        stack = await startStack();
        [owner, editor] = [await stack.addUser(), await stack.addUser()];
        handbook = await stack.addWorkspace(owner, 'handbook');
        await stack.addMember(handbook, editor, 'editor');
        await fillLedger(stack, handbook, { calls: 20000, days: 40 });
        await fillLedger(stack, await stack.addWorkspace(editor), { calls: 500, days: 2 });
        await untilCounted(stack, handbook);
        visitor = await enterConsole(stack, owner);
        [{ id: app }] = await stack.sql(`SELECT id FROM apps WHERE client_id = 'ngx-mcp-cli'`);
    });
    after(() => stack.stop());

    const open = (path, query) => visitor.open(path, { workspace: 'handbook', ...query });
    const matching = (where, slug = 'handbook') =>
        stack.sql(`SELECT id::int, outcome FROM ledger_calls WHERE workspace = '${slug}' AND ${where}
                   ORDER BY at DESC, id DESC`);
    const addCalls = (workspace, count, columns) =>
        stack.sql(`INSERT INTO ledger (workspace_id, initiator, duration_us, at, tool, outcome, arguments)
                   SELECT '${workspace.id}', 'agent', 1, ${columns} FROM generate_series(1, ${count}) n`);

    test('totals, rows and exports agree with SQL under each filter', async () => {
        const { token } = await stack.addToken(owner);
        await stack.call(token, 'get_page', { workspace_id: 'handbook', path: 'missing.md' });
        const midnight = `date_trunc('day', now(), 'UTC')`;
        const lastWeek = new Date(Date.now() - 7 * 864e5).toISOString().slice(0, 10);
        for (const [query, where] of [
            [{ period: undefined }, `at >= ${midnight} - interval '696 hours'`],
            [{ period: 'day' }, `at >= date_trunc('hour', now(), 'UTC') - interval '23 hours'`],
            [
                { period: 'week', until: lastWeek },
                `at >= ${midnight} - interval '312 hours' AND at < ${midnight} - interval '144 hours'`,
            ],
            [{ outcome: 'forbidden' }, `outcome = 'forbidden'`],
            [{ outcome: 'not-ok', tool: 'get_page' }, `outcome <> 'ok' AND tool = 'get_page'`],
            [{ app, outcome: 'not_found' }, `app_id = '${app}' AND outcome = 'not_found'`],
            [
                { person: editor.email.toUpperCase(), app, outcome: 'not-ok' },
                `email = '${editor.email}' AND app_id = '${app}' AND outcome <> 'ok'`,
            ],
            [{ person: 'nobody@example.com' }, 'false'],
        ]) {
            const rows = await matching(where);
            const ids = rows.map(({ id }) => id);
            const filter = { workspace: 'handbook', period: 'all', ...query };
            const refused = rows.filter(({ outcome }) => outcome !== 'ok').length;
            assert.deepEqual(totalsOf(await open('ledger', filter)), [ids.length, refused], where);
            if (ids.length < 1000) {
                const pages = await visitor.openAll('ledger', filter);
                assert.deepEqual(pages.flatMap(idsOf), ids, where);
                const lines = linesOf((await open('ledger.jsonl', filter)).text);
                assert.deepEqual(lines.map(({ id }) => id).reverse(), ids, where);
            }
        }
    });

    test('the engine counts by itself, and takes in a row that comes late', async () => {
        await addCalls(handbook, 1, `now() - interval '3 days', 'slow_tool', 'ok', '{}'`);
        await stack.sql('SELECT pg_stat_force_next_flush()');
        const page = () => open('ledger', { tool: 'slow_tool' });
        await until(async () => {
            await stack.sql('UPDATE ledger_counting SET next_check_at = now()');
            await sleep(200);
            return totalsOf(await page())[0] === 1;
        }, 'the late row to be counted');
        assert.equal(idsOf(await page()).length, 1);
    });

    test('a search that reads too many calls goes on from where it stopped', async () => {
        const busy = await stack.addWorkspace(owner, 'busy');
        await addCalls(
            busy,
            60000,
            `date_trunc('hour', now()) - interval '90 minutes' + n / 3 * interval '1 ms', 'get_page',
             CASE WHEN n % 7000 = 1 THEN 'forbidden' ELSE 'ok' END, '{}'`,
        );
        await untilCounted(stack, busy);
        const filter = { workspace: 'busy', outcome: 'forbidden' };
        const ids = (await matching(`outcome = 'forbidden'`, 'busy')).map(({ id }) => id);
        const pages = await visitor.openAll('ledger', filter);
        assert.match(pages[0].text, /searched back to/);
        assert.deepEqual(pages.flatMap(idsOf), ids);
        const lines = linesOf((await open('ledger.jsonl', filter)).text);
        assert.deepEqual(lines.map(({ id }) => id).reverse(), ids);
    });

    test('what a caller sent stays text in the page and in a spreadsheet', async () => {
        await addCalls(handbook, 1, `now(), '=1+"<b>"', 'odd', '{"a":"é\u202e<b>,\\n"}'`);
        const list = await open('ledger', { outcome: 'odd' });
        const [, id] = list.text.match(/;id=(\d+_\d+)"/);
        const detail = await open('call', { id });
        assert.match(detail.text, /&quot;a&quot;: &quot;é/);
        assert.doesNotMatch(list.text + detail.text, /<b>|\u202e/);
        assert.equal((await open('call', { id, workspace: 'busy' })).status, 404);

        const [heading, row] = (await open('ledger.csv', { outcome: 'odd' })).text.split('\r\n');
        assert.match(heading, /^\ufeffat,id,.*,arguments,result,request_id,traceparent,/);
        const cells = `"'=1+""<b>""","agent","odd",1,"{""a"":""é\u202e<b>,\\n""}","null",,,,,,`;
        assert.ok(row.endsWith(cells), row);
    });

    describe('a download that is larger than any buffer', () => {
        const CALLS = 5000;
        let large;
        before(async () => {
            large = await stack.addWorkspace(editor, 'large');
            await stack.addMember(large, owner, 'owner');
            await addCalls(
                large,
                CALLS,
                `now() - n / 500 * interval '1 s', 'a', 'ok', '"' || repeat('x', 7000) || '"'`,
            );
        });

        /** Starts it, reads nothing, and waits until the engine has stopped reading too. */
        async function stalled() {
            const url = `${stack.url}/console/ledger.jsonl?workspace=large`;
            const request = http.get(url, { headers: { cookie: visitor.cookie }, agent: false });
            const [response] = await once(request, 'response');
            const sql = `SELECT FROM pg_stat_activity
                         WHERE query ~ '^(COMMIT|FETCH|DECLARE)|activity NO SCROLL'
                           AND pid <> pg_backend_pid() AND state_change > now() - interval '0.5 s'`;
            await until(async () => (await stack.sql(sql)).length === 0, 'the export to rest');
            return response;
        }

        test('waits for a slow client, and is complete', async () => {
            const lines = linesOf(await readText(await stalled()));
            assert.deepEqual(
                [lines.length, new Set(lines.map(({ id }) => id)).size],
                [CALLS, CALLS],
            );
        });

        test('does not hold up the engine’s stop, and is then cut off', async () => {
            const response = await stalled();
            await stack.engine.stop();
            await assert.rejects(readText(response), /aborted/);
            await stack.engine.start();
            await stack.ready();
        });

        test('is cut off when the person stops being an owner', async () => {
            const response = await stalled();
            await stack.addMember(large, owner, 'viewer');
            await assert.rejects(readText(response), /aborted/);
        });
    });
});

test('counting reads each call a few times, though the statistics know one workspace', async (t) => {
    const stack = await startStack({ engine: false, nginx: false });
    t.after(() => stack.stop());
    const add = (calls, workspace) =>
        stack.sql(`INSERT INTO ledger (workspace_id, initiator, duration_us, at, tool, outcome, arguments)
                   SELECT ${workspace}, 'agent', 1, now() - interval '10 s', 'get_info', 'ok', '{}'
                   FROM generate_series(1, ${calls})`);
    await stack.sql('SELECT prepare_ledger(now())');
    await add(3000, `md5('one')::uuid`);
    await stack.sql('ANALYZE ledger');
    await add(100, 'gen_random_uuid()');
    await stack.sql(`UPDATE ledger_counting
                     SET counted_until = now() - interval '1 minute', next_check_at = now()`);
    const [{ read, counted }] = await stack.sql(`SELECT count_ledger();
        SELECT sum(seq_tup_read + idx_tup_fetch)::int AS read,
               (SELECT sum(calls)::int FROM ledger_counts
                WHERE is_daily AND subject = workspace_id) AS counted
        FROM pg_stat_xact_user_tables WHERE relname ~ '^ledger_\\d+$'`);
    assert.equal(counted, 3100);
    assert.ok(read < 4 * counted, `${read} rows`);
});
