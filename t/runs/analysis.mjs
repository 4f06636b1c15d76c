// Checking pages, with and without a model.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CHAT_KEY } from '../lib/chat.mjs';
import {
    admin,
    asOwner,
    bodyOf,
    call,
    chat,
    editor,
    finish,
    get,
    offered,
    put,
    reader,
    stack,
    stepsOf,
    workspace,
} from './fixture.mjs';

export function analysis() {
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

    test('an analysis uses no model that the plan leaves out', async () => {
        await stack.engine.reload(`${chat.ini}[plan free]\nclasses = read\ndefault = on\n`);
        chat.script();
        const run = await finish('analyze', {}, reader);
        assert.deepEqual([run.status, run.counts.broken_link, chat.requests], ['completed', 2, []]);
        assert.equal((await stepsOf(run.run_id)).at(-1).outcome, 'plan_restriction');
        await stack.engine.reload(chat.ini);
    });
}
