// What a model may change, how it is reverted, and a provider that fails.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CHAT_KEY } from '../lib/chat.mjs';
import { problemOf } from '../lib/console.mjs';
import {
    act,
    append,
    asOwner,
    bodyOf,
    call,
    chat,
    finish,
    get,
    put,
    stack,
    stepsOf,
    workspace,
    writer,
} from './fixture.mjs';

export function editing() {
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
}
