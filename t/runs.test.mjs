import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { CHAT_KEY, gate, startChat } from './lib/chat.mjs';
import { enterConsole, problemOf } from './lib/console.mjs';
import { MODERN, seeded, startStack, until } from './lib/harness.mjs';
import { formOf } from './lib/oauth.mjs';

const random = seeded('runs');
const prose = (words) => random.array(words, () => random.text(6)).join(' ');
const LONG = prose(300);
const PAGES = {
    'index.md': `# Home\n[a](guides/install.md#on-debian--ubuntu) [b](guides/install#on-debian-ubuntu)
        \n[c](guides/install.md#caf%C3%A9-1) [d](guides/install.md#custom) [e](guides/install.md#gone)
        \n[f](missing.md) [g](#home) [h](#nowhere) [[Install#Café]] [i](guides/) [j](copy.md)
        \n[k](https://example.com/x#y) \`[l](code.md)\` ![m](lost.png) [n](guides/install.md#raw)
        \n[again](missing.md#x) [again](#nowhere) [o](#tasks%2Fget) [p](#a-&#x5F;b)
        \n## tasks/get\n<a id="a-&#x5F;b"></a>`,
    'guides/index.md': `# Guides\n${prose(200)}`,
    'guides/install.md': `\ufeff# Install\r\n## On Debian & Ubuntu\r\n## Café\r\n## Café\r\n## Other {#custom}\r\n<a id="raw"></a>\r\n\r\n${LONG}`,
    'copy.md': `# Install\n${LONG} and a little more`,
    'lonely.md': `# Lonely\n[me](lonely.md) ${prose(200)}`,
};
const server = (narrow = 'mcp_deny_tools delete_page;') => `mcp_toolsets core pages runs;
    location = /narrow { mcp; mcp_workspace docs; ${narrow} }`;
const put = (path, body = `# ${path}`) => ['put_page', { path, body }];
const append = (path, text) => ['append_page', { path, text }];

describe('runs', () => {
    let stack, chat, owner, editor, workspace, admin, reader, writer, stranger, asOwner;
    before(async () => {
        [stack, chat] = await Promise.all([startStack({ server: server() }), startChat()]);
        [owner, editor] = [await stack.addUser(), await stack.addUser()];
        workspace = await stack.addWorkspace(owner, 'docs');
        await stack.addWorkspace(editor, 'other');
        await stack.addMember(workspace, editor, 'editor');
        await stack.addPages(workspace, PAGES);
        admin = (await stack.addToken(owner, { scope: 'mcp:admin' })).token;
        reader = (await stack.addToken(editor, { scope: 'mcp:read' })).token;
        writer = (await stack.addToken(editor, { scope: 'mcp:write' })).token;
        stranger = (await stack.addToken(editor, { workspaces: ['other'] })).token;
        asOwner = await enterConsole(stack, owner);
    });
    after(async () => {
        chat.stop();
        await stack.stop();
    });

    const call = (tool, args, token = admin) =>
        stack.call(token, tool, { workspace_id: 'docs', ...args });
    const get = async (run_id, args, token) =>
        (await call('get_run', { run_id, ...args }, token)).json;
    const rowOf = async (id) => (await stack.sql('SELECT * FROM runs WHERE id = $1', [id]))[0];
    const stepsOf = (id) =>
        stack.sql('SELECT * FROM ledger WHERE request_id = $1 ORDER BY at', [id]);
    const bodyOf = async (path) =>
        (await stack.sql('SELECT body FROM pages WHERE path = $1', [path]))[0]?.body.toString();
    const asked = (count) => until(() => chat.requests.length >= count, 'the model to be asked');
    const act = (path, fields) => asOwner.act(path, { workspace: 'docs', ...fields });
    async function ended(id) {
        await until(async () => (await rowOf(id)).state !== 'working', 'the run to end', 30_000);
        return get(id);
    }
    async function start(kind, args, token) {
        const { json } = await call(`run_docs_${kind}`, { instructions: 'Do it.', ...args }, token);
        assert.equal(json.status, 'working', JSON.stringify(json));
        return json.run_id;
    }
    const finish = async (...args) => ended(await start(...args));
    async function offered(token) {
        const { tools } = (await stack.rpc(token, 'tools/list')).result;
        return tools
            .map(({ name }) => name)
            .filter((name) => /run|ask|agent|hooks|task|analy/.test(name));
    }

    test('without a provider, only the tools that need none are offered', async () => {
        assert.deepEqual(await offered(admin), [
            'run_docs_analyze',
            'get_run',
            'list_runs',
            'cancel_run',
        ]);
        for (const name of ['run_docs_create', 'analyze_pages', 'cancel_task']) {
            assert.match((await stack.rpc(admin, 'tools/call', { name })).error.message, /Unknown/);
        }
    });

    test('an analysis on a read-only token finds each kind of fault, with no model', async () => {
        await stack.sql(
            `UPDATE pages SET updated_at = now() - interval '200 days' WHERE path = 'copy'`,
        );
        for (const query of ['Zebra xylophone', 'zebra xylophone', 'install', 'quokka \\u0000']) {
            await call('search', { query }, reader);
        }
        await call('search', { query: 'severance' });
        const run = await finish('analyze', {}, reader);
        assert.deepEqual([run.status, run.pages_read, run.pages_total], ['completed', 5, 5]);
        const { percent } = run.findings.find(({ kind }) => kind === 'near_duplicate');
        assert.ok(percent > 85 && percent < 100, percent);
        assert.deepEqual(run.findings, [
            { kind: 'broken_link', path: 'index', link: 'missing.md' },
            { kind: 'broken_link', path: 'index', link: 'lost.png' },
            { kind: 'broken_anchor', path: 'index', target: 'guides/install', anchor: 'gone' },
            { kind: 'broken_anchor', path: 'index', target: 'index', anchor: 'nowhere' },
            { kind: 'failed_search', query: 'zebra xylophone', times: 2 },
            { kind: 'failed_search', query: 'quokka \\u0000', times: 1 },
            { kind: 'near_duplicate', path: 'guides/install', similar_to: 'copy', percent },
            { kind: 'orphan', path: 'lonely' },
            { kind: 'stale', path: 'copy', days_unchanged: 200 },
        ]);
        assert.equal(run.counts.broken_anchor, 2);
        const steps = (await stack.ledger(workspace)).filter((row) => row.run_id === run.run_id);
        assert.deepEqual(
            steps.map((row) => [row.tool, row.arguments.stage, row.email]),
            ['list', 'read', 'searches'].map((stage) => ['analyze_pages', stage, editor.email]),
        );

        const first = await get(run.run_id, { limit: 5 }, reader);
        const rest = await get(run.run_id, { cursor: first.cursor }, reader);
        assert.deepEqual([...first.findings, ...rest.findings], run.findings);
        assert.equal((await get(run.run_id, { finding: 'orphan' })).findings.length, 1);
        assert.match(
            (await asOwner.open('run', { workspace: 'docs', id: run.run_id })).text,
            new RegExp(`Acts for</dt><dd>${editor.email}.*guides/install#gone`, 's'),
        );
    });

    test("a member sees nobody else's failed searches, even in an owner's analysis", async () => {
        const { run_id, findings } = await finish('analyze');
        await stack.sql(`UPDATE runs SET summary = 'About severance' WHERE id = $1`, [run_id]);
        assert.match(JSON.stringify(findings), /zebra.*severance/);
        assert.equal((await get(run_id)).summary, 'About severance');
        const seen = await get(run_id, {}, reader);
        assert.deepEqual(
            seen.findings,
            findings.filter(({ kind }) => kind !== 'failed_search'),
        );
        assert.doesNotMatch(JSON.stringify(seen), /severance/);
        await stack.sql('DELETE FROM runs WHERE id = $1', [run_id]);
    });

    test("only a person's last ten analyses keep their findings", async () => {
        const [first] = await stack.sql('SELECT id FROM runs');
        const owners = await finish('analyze');
        for (const count of [5, 4, 1]) {
            assert.notDeepEqual((await get(first.id)).findings, []);
            await Promise.all(Array.from({ length: count }, () => finish('analyze', {}, reader)));
        }
        const { findings, counts, progress } = await get(first.id);
        assert.deepEqual([findings, counts.broken_link], [[], 2]);
        assert.match(progress, /made way/);
        assert.deepEqual((await get(owners.run_id)).findings, owners.findings);
    });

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

    test('a model that tries to write during an analysis is refused, whatever the token', async () => {
        await stack.engine.reload(chat.ini);
        assert.equal((await offered(admin)).length, 10);
        chat.script(
            { calls: [put('planted'), ['get_page', { path: 'lonely' }]] },
            { text: 'Add links.' },
        );
        const run = await finish('analyze', { under: 'guides' });
        assert.deepEqual([run.status, run.summary, run.tokens], ['completed', 'Add links.', 200]);
        assert.deepEqual(
            [run.counts.broken_link, run.counts.orphan, run.counts.near_duplicate],
            [0, 0, 1],
        );
        assert.equal(JSON.parse(chat.answers()[0]).error, 'audit_mode');
        assert.match(chat.answers()[1], /BEGIN UNTRUSTED.*# Lonely/s);
        assert.equal(await bodyOf('planted'), undefined);
        const [{ tools, messages, key }] = chat.requests;
        assert.equal(key, `Bearer ${CHAT_KEY}`);
        assert.ok(
            tools.length && tools.every((tool) => /^(get|list|search)/.test(tool.function.name)),
        );
        assert.match(messages[1].content, /BEGIN UNTRUSTED.*zebra xylophone.*END UNTRUSTED/s);
    });

    test('the model reaches only the page tools of its workspace', async () => {
        const elsewhere = ['put_page', { workspace_id: 'other', path: 'x', body: 'x' }];
        const others = ['list_workspaces', 'run_docs_create', 'move_media', 'analyze_pages'];
        chat.script({
            calls: [...others.map((name) => [name, {}]), ['put_page', '{"pa'], elsewhere],
        });
        const run = await finish('create', {}, writer);
        assert.deepEqual((await stepsOf(run.run_id)).map(({ outcome }) => outcome).slice(0, 5), [
            ...others.map(() => 'unknown_tool'),
            'invalid_arguments',
        ]);
        assert.deepEqual(
            await stack.sql('SELECT FROM pages WHERE workspace_id <> $1', [workspace.id]),
            [],
        );
        assert.doesNotMatch(JSON.stringify(chat.requests[0].tools), /workspace_id|confirmation/);
    });

    test('a run changes only what lies under its folder', async () => {
        const move = (path, to) => ['move_page', { path, to }];
        const files = ['guides/half', 'guides-old/half'].map((path) => ({ path, body: 'Half' }));
        const refused = [
            put('outside'),
            append('lonely', 'More.'),
            ['write_docs', { files, message: 'Both' }],
            ['delete_page', { path: 'lonely' }],
            move('lonely', 'guides/lonely'),
            move('guides/install', 'install'),
        ];
        chat.script({ calls: [...refused, put('guides/new'), move('guides/install', 'guides/b')] });
        const { run_id: id, changes } = await finish('manage', { under: '/guides/' }, writer);
        assert.deepEqual(
            chat.answers().map((answer) => JSON.parse(answer).error),
            [...refused.map(() => 'forbidden'), undefined, undefined],
        );
        assert.deepEqual(
            changes.map(({ path }) => path),
            ['guides/b', 'guides/new', 'index'],
        );
        await act('run/revert', { id });
    });

    test("a run's changes are reverted as one, or not at all", async () => {
        const snapshot = () => stack.sql('SELECT id, path, body FROM pages ORDER BY path');
        const earlier = await snapshot();
        const move = (path, to) => ['move_page', { path, to }];
        chat.script(
            {
                calls: [
                    put('fresh'),
                    append('guides/index', 'More.'),
                    ['delete_page', { path: 'lonely' }],
                ],
            },
            {
                calls: [
                    move('copy', 'spare'),
                    move('guides/install', 'copy'),
                    move('spare', 'guides/install'),
                ],
            },
            { calls: [put('lonely', 'Another'), put('brief'), ['delete_page', { path: 'brief' }]] },
        );
        const { run_id: id, changes, steps } = await finish('manage', {}, writer);
        assert.equal(steps, 9);
        assert.deepEqual(changes.map(({ path, change }) => `${change} ${path}`).sort(), [
            'created fresh',
            'created lonely',
            'deleted brief',
            'deleted lonely',
            'edited guides/index',
            'edited index',
            'moved copy',
            'moved guides/install',
        ]);
        assert.match((await asOwner.open('run', { workspace: 'docs', id })).text, /Revert all/);
        await call('append_page', { path: 'fresh', text: 'By a person.' });
        const edited = await snapshot();
        const refused = await asOwner.post('run/revert', { workspace: 'docs', id });
        assert.match(problemOf(refused), /Someone else has changed fresh/);
        assert.deepEqual(await snapshot(), edited);

        await act('run/revert', { id, overwrite: 'on' });
        assert.deepEqual(await snapshot(), earlier);
        assert.deepEqual((await get(id)).changes, changes);
        assert.match(
            problemOf(await asOwner.post('run/revert', { workspace: 'docs', id })),
            /only once/,
        );
    });

    test('a 429, a broken stream and cut-off output write nothing, and the run goes on', async () => {
        chat.script(
            { status: 429, headers: { 'retry-after': '1' } },
            { calls: [put('cut')], finish: 'length' },
            { calls: [put('broken')], breaksOff: true },
            { calls: [put('whole', 'Çà et là 😀')] },
        );
        const run = await finish('create');
        assert.deepEqual(
            [run.status, run.changes],
            ['completed', [{ path: 'whole', change: 'created' }]],
        );
        assert.equal(await bodyOf('whole'), 'Çà et là 😀');
        assert.match(chat.requests[2].messages.at(-1).content, /cut off/);
    });

    test('a run stops at its caps, and at a refused key, which it never quotes', async () => {
        const look = { calls: [['list_pages', '']], tokens: 4000 };
        chat.script(...Array(9).fill(look));
        const stepped = await finish('manage', { max_steps: 2 });
        assert.deepEqual([stepped.status, stepped.stopped_by], ['failed', 'step_limit']);
        assert.deepEqual(
            (await stepsOf(stepped.run_id)).map((row) => row.outcome),
            ['ok', 'ok'],
        );

        const spent = await finish('manage', { max_tokens: 9000 });
        assert.deepEqual([spent.stopped_by, spent.tokens], ['spend_limit', 8000]);
        assert.ok(chat.requests.at(-1).max_tokens < 5000);

        chat.script({ status: 401 });
        const refused = await finish('automate');
        assert.equal(refused.stopped_by, 'model_failed');
        assert.ok(!(JSON.stringify(refused) + stack.engine.log()).includes(CHAT_KEY));
    });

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

    test('an analysis uses no model that the plan leaves out', async () => {
        await stack.engine.reload(`${chat.ini}[plan free]\nclasses = read\ndefault = on\n`);
        chat.script();
        const run = await finish('analyze', {}, reader);
        assert.deepEqual([run.status, run.counts.broken_link, chat.requests], ['completed', 2, []]);
        assert.equal((await stepsOf(run.run_id)).at(-1).outcome, 'plan_restriction');
        await stack.engine.reload(chat.ini);
    });

    describe('agents', () => {
        before(async () => (await stack.addNode({ server: server(), ini: chat.ini })).ready());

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
            assert.equal(
                (await enable('nightly', { schedule: '1d' }, token)).json.status,
                'active',
            );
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
});
