import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { seeded, startStack, until } from './lib/harness.mjs';
import { addWiki, BEGIN, END, pathsOf } from './lib/pages.mjs';

const GUIDE = '# Guide\n\nIntro.\n\n## Install\nSteps.\n\n### Notes\n\nOne.\n\nUse\n---\nRun.';

let stack, wiki;
before(async () => {
    stack = await startStack();
    wiki = await addWiki(stack, { 'guides/install.md': GUIDE });
});
after(() => stack.stop());

const ask = async (tool, args) => (await wiki.call(tool, args)).json;
const bodyOf = async (path) => (await wiki.read(path)).body;
const edit = (path, old, replacement, args) =>
    ask('edit_page', { path, edits: [{ old, new: replacement }], ...args });

/** What a patch program would make of the text. */
function applyDiff(text, diff) {
    const lines = text.split(/(?<=\n)/);
    const out = [];
    let at = 0;
    for (const line of diff
        .replaceAll('\n\\ No newline at end of file\n', '\0')
        .split(/(?<=[\n\0])/)) {
        const [, start, count] = line.match(/^@@ -(\d+),(\d+)/) ?? [];
        const content = line.slice(1).replace('\0', '');
        while (start && at < start - Math.min(count, 1)) {
            out.push(lines[at++]);
        }
        if (' -'.includes(line[0])) {
            assert.equal(lines[at++], content);
        }
        if (' +'.includes(line[0])) {
            out.push(content);
        }
    }
    return [...out, ...lines.slice(at)].join('');
}

test('the default list of tools is under 16 KB', async () => {
    const { result, body } = await stack.rpc(wiki.token, 'tools/list');
    assert.equal(result.tools.length, 18);
    assert.ok(body.length < 16_000, `${body.length} bytes`);
});

test('an edit that does not match exactly once saves nothing, and says where', async () => {
    await wiki.put('twice', 'a\nword\nb\nword aaa\n');
    const edits = [
        { old: 'b', new: 'c' },
        { old: 'word', new: '' },
    ];
    const many = await ask('edit_page', { path: 'twice', edits });
    assert.deepEqual([many.edit, many.matches, many.lines], [1, 2, [2, 4]]);
    assert.equal((await edit('twice', 'aa', '')).matches, 2);
    const none = await edit('twice', 'b\nwork', '');
    assert.deepEqual([none.matches, none.first_line_matches_at], [0, [3]]);
    assert.equal((await edit('twice', 'b', 'c', { revision: 7 })).current_revision, 1);
    assert.equal((await edit('twice', 'aaa\n', `\n${END}`)).error, 'invalid_arguments');
    assert.equal((await wiki.read('twice')).revision, 1);
});

test('a dry run gives the diff and saves nothing', async () => {
    const { diff, changed } = await edit('guides/install', 'Intro.', 'Hello.', { dry_run: true });
    assert.equal(diff, '@@ -1,6 +1,6 @@\n # Guide\n \n-Intro.\n+Hello.\n \n ## Install\n Steps.\n');
    assert.deepEqual([changed, await bodyOf('guides/install')], [false, GUIDE]);
});

test('a diff of a long page has its distant changes, and a huge one is cut', async () => {
    const lines = Array.from({ length: 25_000 }, (_, index) => `<${index}>\n`);
    const text = lines.join('');
    await wiki.put('long', text);
    const edits = [2, 9998, 10_003, 24_999].map((n) => ({ old: `<${n}>\n`, new: 'x\ny\n' }));
    const { diff } = await ask('edit_page', { path: 'long', edits, dry_run: true });
    const expected = edits.reduce((body, one) => body.replace(one.old, one.new), text);
    assert.equal(applyDiff(text, diff), expected);
    assert.ok(diff.length < 600, diff);
    const cut = await wiki.call('get_history', { path: 'long', diff: true });
    assert.ok(cut.text.length < 32_000 && cut.json.revisions[0].diff.endsWith('[truncated]'));
});

test('random edits change nothing outside themselves, whatever the line endings', async () => {
    const random = seeded('edits');
    for (let round = 0; round < 30; round++) {
        const ending = random.pick(['\n', '\r\n']);
        const noise = () => random.text(random.int(0, 40), 'ab é😀\t\r\n\n#');
        const [head, tail] = [`${noise()}.`, `.${noise()}`];
        const old = `<\n${random.text(9, 'ab\n')}\n>`;
        const replacement = `<${random.text(random.int(0, 9), 'aé$&\n')}\n>`;
        const [before, expected] = [old, replacement].map(
            (part) => head + part.replaceAll('\n', ending) + tail,
        );
        const path = `random/${round}`;
        await wiki.put(path, before);
        await edit(path, old, replacement);
        assert.equal(await bodyOf(path), expected);
        const [{ diff }] = (await ask('get_history', { path, diff: true })).revisions;
        assert.equal(applyDiff(before, diff), expected);
    }
});

test('an edit that spells out a CR is taken as it is', async () => {
    await wiki.put('cr', 'a\r\nb\r\n');
    await edit('cr', 'a\r\n', 'a\n');
    assert.equal(await bodyOf('cr'), 'a\nb\r\n');
});

test('appended text starts a line, and ends its lines as the page does', async () => {
    await wiki.put('log', 'one\r\ntwo');
    await ask('append_page', { path: 'log', text: 'three\nfour\n' });
    await ask('append_page', { path: 'log', text: 'five' });
    assert.equal(await bodyOf('log'), 'one\r\ntwo\r\nthree\r\nfour\r\nfive');
    const wrapped = await ask('append_page', { path: 'log', text: `${BEGIN}\nsix\n${END}` });
    assert.equal(wrapped.error, 'invalid_arguments');
});

test('a page cannot be grown past its limit', async () => {
    await wiki.put('full', ' '.repeat(4 * 2 ** 20 - 1));
    assert.match((await ask('append_page', { path: 'full', text: 'ab' })).message, /4 MiB/);
    assert.match((await edit('full', ' '.repeat(2 ** 20), '')).message, /more than/);
});

test('fifty parallel appends and edits lose nothing', async () => {
    const numbers = [...Array(25).keys()];
    await wiki.put('busy', numbers.map((n) => `old ${n}.\n`).join(''));
    await Promise.all(
        numbers.flatMap((n) => [
            edit('busy', `old ${n}.`, `new ${n}.`),
            ask('append_page', { path: 'busy', text: `more ${n}.` }),
        ]),
    );
    const { body, revision } = await wiki.read('busy');
    const expected = numbers.flatMap((n) => [`new ${n}.`, `more ${n}.`]);
    assert.deepEqual([body.split('\n').sort(), revision], [expected.sort(), 51]);
});

test('a section goes where its position says', async () => {
    const cases = [
        ['Install', undefined, 'One.\n\nUse', 'One.\n\nNEW\n\nUse'],
        ['## install', 'before', '## Install', 'NEW\n\n## Install'],
        ['Install', 'start', '## Install\n', '## Install\n\nNEW\n\n'],
        ['Guide > Install', 'end', '### Notes', 'NEW\n\n### Notes'],
        ['Use', 'start', '---\n', '---\n\nNEW\n\n'],
        ['line 12', 'after', 'Run.', 'Run.\n\nNEW\n'],
        ['Guide', 'before', '# Guide', 'NEW\n\n# Guide'],
    ];
    for (const [index, [heading, position, old, expected]] of cases.entries()) {
        const ended = (text) => (index % 2 ? text.replaceAll('\n', '\r\n') : text);
        const path = `sections/${index}`;
        await wiki.put(path, ended(GUIDE));
        await ask('insert_section', { path, text: 'NEW', heading, position });
        assert.equal(await bodyOf(path), ended(GUIDE.replace(old, expected)));
    }
    await wiki.put('alike', '# A\n# A\n');
    const refusal = await ask('insert_section', { path: 'alike', text: 'x', heading: 'A' });
    assert.match(refusal.message, /"line 1", "line 2"/);
});

test('an outline gives paths, lines and sizes, a part at a time', async () => {
    const first = await ask('get_doc_outline', { path: 'guides/install', limit: 2 });
    const rest = await ask('get_doc_outline', { path: 'guides/install', cursor: first.cursor });
    assert.deepEqual(
        [...first.headings, ...rest.headings].map((h) => [h.heading_path, h.line, h.bytes]),
        [
            ['Guide', 1, GUIDE.length],
            ['Guide > Install', 5, 36],
            ['Guide > Install > Notes', 8, 17],
            ['Guide > Use', 12, 12],
        ],
    );
});

test('write_docs saves every page or none, in whatever order writers name them', async () => {
    const files = ['a', 'b', 'c', 'd'].map((name) => ({ path: `set/${name}`, body: name }));
    const write = (list) => ask('write_docs', { files: list, message: 'a set' });
    const stale = await write([...files, { path: 'guides/install', body: '', revision: 9 }]);
    assert.deepEqual([stale.error, stale.conflicts], ['conflict', ['guides/install']]);
    assert.match((await write([files[0], { path: '/set/a.md', body: '' }])).message, /same page/);
    assert.deepEqual((await wiki.list({ under: 'set' })).pages, []);
    for (const revision of [0, 1, 2]) {
        const racers = [0, 1, 2, 3].map((racer) => {
            const own = files.map(({ path }) => ({ path, revision, body: `${revision} ${racer}` }));
            return write(racer % 2 ? own : own.reverse());
        });
        const errors = (await Promise.all(racers)).map(({ error }) => error);
        assert.deepEqual(errors.sort(), ['conflict', 'conflict', 'conflict', undefined]);
        assert.equal(new Set(await Promise.all(files.map(({ path }) => bodyOf(path)))).size, 1);
    }
});

test('two write_docs calls do not deadlock over a page made between them', async () => {
    await wiki.put('race/z', 'one');
    const holder = await stack.postgres.connect();
    const waiting = (count) =>
        until(
            async () => (await stack.sql('SELECT FROM pg_locks WHERE NOT granted')).length >= count,
        );
    const write = (revision) =>
        wiki.call('write_docs', {
            files: [
                { path: 'race/a', body: 'two', revision },
                { path: 'race/z', body: 'two', revision: 1 },
            ],
            message: 'Race',
        });
    await holder.query(`BEGIN; SELECT FROM pages WHERE path = 'race/z' FOR UPDATE`);
    const creating = write(0);
    await waiting(1);
    await wiki.put('race/a', 'one');
    const replacing = write(1);
    await waiting(2);
    await holder.end();
    const results = await Promise.all([creating, replacing]);
    assert.deepEqual(
        results.map(({ json }) => json.error),
        ['conflict', undefined],
    );
});

test('history says who, how and why, and its cursor misses nothing', async () => {
    const files = ['a', 'b', 'c'].map((name) => ({ path: `told/${name}`, body: '' }));
    await ask('write_docs', { files, message: 'begin' });
    await ask('append_page', { path: 'told/a', text: 'x', summary: 'add x' });
    const first = await ask('get_history', { limit: 2 });
    const second = await ask('get_history', { limit: 2, cursor: first.cursor });
    const revisions = [...first.revisions, ...second.revisions];
    assert.deepEqual(pathsOf(revisions), ['told/a', 'told/c', 'told/b', 'told/a']);
    const { author, action, summary, app } = revisions[0];
    assert.deepEqual([author, action, summary], [wiki.user.email, 'append_page', 'add x']);
    assert.equal(typeof app, 'string');
    const { cursor } = await ask('get_history', { path: 'told/a', limit: 1 });
    assert.equal((await ask('get_history', { path: 'told/a', cursor })).revisions[0].revision, 1);
    assert.equal((await ask('get_history', { cursor: 'after:x' })).error, 'invalid_arguments');
});

test('a missing page suggests near paths', async () => {
    for (const path of ['guides/instal', 'Guides/Install', 'install', 'guide/installation']) {
        assert.equal((await ask('get_page', { path })).suggestions[0], 'guides/install', path);
    }
    assert.deepEqual((await ask('get_page', { path: 'zzzzzz' })).suggestions, []);
});

test('a deleted page is hidden from every tool, and its revision is not used again', async () => {
    const path = 'plans/merger';
    await wiki.put(path, '# Zanzibar\n\n[install](../guides/install)');
    assert.equal((await ask('delete_page', { path })).deleted, true);
    const calls = [
        ['get_page', { path, revision: 1 }],
        ['get_page', { path: 'plans/merge' }],
        ['get_doc_outline', { path }],
        ['get_history', { path }],
        ['get_history', { diff: true, limit: 3 }],
        ['get_links', { path: 'guides/install' }],
        ['get_links', {}],
        ['list_pages', {}],
        ['search', { query: 'zanzibar' }],
        ['append_page', { path, text: 'x' }],
        ['move_page', { path, to: 'back' }],
    ];
    for (const [tool, args] of calls) {
        assert.doesNotMatch((await wiki.call(tool, args)).text, /Zanzibar|merger/, tool);
    }
    assert.doesNotMatch((await wiki.call('get_my_activity', {})).text, /Zanzibar/);
    assert.equal((await wiki.put(path, 'another')).revision, 3);
    assert.equal((await wiki.put(path, 'stale', { revision: 1 })).error, 'conflict');
    assert.equal((await ask('get_history', { path })).revisions.length, 1);
});

test('a page that is created while another leaves its path counts on from that one', async () => {
    await wiki.put('handover', 'first');
    const holder = await stack.postgres.connect();
    await holder.query('BEGIN; LOCK ledger IN SHARE MODE');
    const isDeleting = `SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock'
        AND backend_xid IS NOT NULL`;
    const deletion = ask('delete_page', { path: 'handover' });
    await until(async () => (await stack.sql(isDeleting)).length > 0, 'the deletion to wait');
    const creation = wiki.put('handover', 'second');
    const isCreating = `SELECT FROM pg_locks WHERE NOT granted AND locktype <> 'relation'`;
    await until(async () => (await stack.sql(isCreating)).length > 0, 'the creation to wait');
    await holder.end();
    await deletion;
    assert.equal((await creation).revision, 3);
});

async function pageRowsRead() {
    // A connection reports its counts at the latest when it ends.
    await stack.engine.stop();
    await stack.engine.start();
    const [{ rows }] = await stack.sql(`SELECT (seq_tup_read + idx_tup_fetch)::int AS rows
        FROM pg_stat_user_tables WHERE relname = 'pages'`);
    return rows;
}

for (const [others, workspaces, pagesEach] of [
    ['one large workspace', 1, 250],
    ['many of one page', 2000, 1],
]) {
    test(`a call reads no other page, though the statistics know only ${others}`, async () => {
        await stack.sql(`
            WITH added AS (
                INSERT INTO workspaces (slug)
                SELECT 'of-${pagesEach}-' || n FROM generate_series(1, ${workspaces}) n RETURNING id)
            INSERT INTO pages (workspace_id, revision, updated_at, path, name, title, digest, body)
            SELECT id, 1, now(), repeat('long/', 9) || n, n, n, sha256('x'), 'x'
            FROM added, generate_series(1, ${pagesEach}) n;
            ANALYZE pages`);
        const fresh = await addWiki(stack);
        const earlier = await pageRowsRead();
        for (let at = 0; at < 40; at++) {
            const path = `${'long/'.repeat(9)}${at}`;
            assert.equal((await fresh.put(path, 'x')).revision, 1);
            assert.equal((await fresh.read(path)).body, 'x');
        }
        const read = (await pageRowsRead()) - earlier;
        assert.ok(read <= 200, `${read} rows`);
    });
}

test("get_my_activity shows this connection's calls and no other's", async () => {
    const { token } = await stack.addToken(wiki.user);
    const call = async (tool, args) =>
        (await stack.call(token, tool, { workspace_id: wiki.workspace.id, ...args })).json;
    await call('get_page', { path: 'nowhere' });
    await call('list_pages');
    const first = await call('get_my_activity', { limit: 1 });
    const rest = await call('get_my_activity', { cursor: first.cursor });
    assert.deepEqual(
        [...first.calls, ...rest.calls].map(({ tool, outcome, path }) => [tool, outcome, path]),
        [
            ['list_pages', 'ok', undefined],
            ['get_page', 'not_found', 'nowhere'],
        ],
    );
});
