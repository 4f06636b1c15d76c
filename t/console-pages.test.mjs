import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { enterConsole, problemOf } from './lib/console.mjs';
import { launchBrowser, run, startStack, until } from './lib/harness.mjs';
import { addWiki, pathsOf } from './lib/pages.mjs';
import { stdoutOf } from './lib/process.mjs';

const HOSTILE = `# Hostile

<script>document.title = 'ran'</script> <img src=x onerror="document.title = 'ran'">

[script](javascript:document.title='ran') [entity](&#106;avascript:alert(1)) [data](data:text/html,x)
[quote](https://example.com/"onmouseover="alert(1) "a \\" onfocus=\\"x") <vbscript:x>
![tracker "\\>" <b>](http://127.0.0.1:1/t.png) {{csrf}} {{>fields}} [sibling](../start.md#top)
`;
const FILLER = 'Some words that make the result a shared one.\n'.repeat(20);

describe("the console's pages about pages", () => {
    let stack, wiki, owner, workspace;
    const act = (path, fields) => owner.act(path, { workspace, ...fields });
    const post = (path, fields) => owner.post(path, { workspace, ...fields });
    const open = (path, query) => owner.open(path, { workspace, ...query });
    const edit = (path, old, text, summary) =>
        wiki.call('edit_page', { path, edits: [{ old, new: text }], summary });
    const deletedId = async (path) =>
        (await open('pages/deleted', { q: path })).text.match(/name="id" value="([^"]*)"/)[1];
    const logged = async (tool) =>
        (await stack.sql('SELECT * FROM ledger_calls WHERE tool = $1 ORDER BY at', [tool])).map(
            (row) => [row.initiator, row.email, JSON.parse(row.arguments).path],
        );
    const count = async (table) =>
        Number((await stack.sql(`SELECT count(*) FROM ${table}`))[0].count);
    const readsOf = async (path) =>
        (await stack.ledger(wiki.workspace))
            .filter((row) => row.tool === 'get_page' && row.arguments.path === path)
            .map((row) => row.result);

    /** The tables that hold the word, as text or as bytes. */
    async function tablesWith(word) {
        const dump = stdoutOf(await run('pg_dump', ['--data-only', stack.databaseUrl]), 'pg_dump');
        const pattern = new RegExp(`${word}|${Buffer.from(word).toString('hex')}`, 'i');
        const tables = dump.split(/^COPY public\./m).filter((table) => pattern.test(table));
        return tables.map((table) => table.match(/^\w+/)[0].replace(/_\d+$/, ''));
    }

    /** Has every tool quote the page, in its arguments or its result. */
    async function quote(path, word) {
        await wiki.read(path);
        await wiki.read(`/${path}.md`);
        await wiki.search(word);
        await wiki.list();
        await wiki.call('get_history', { path, diff: true });
        await wiki.call('get_history', { diff: true });
        await wiki.call('get_links', {});
        await wiki.call('get_doc_outline', { path });
        await wiki.call('edit_page', { path, edits: [{ old: word, new: 'x' }], dry_run: true });
        await wiki.call('get_my_activity', {});
    }

    const waiters = (wanted) =>
        until(async () => (await count('pg_locks WHERE NOT granted')) === wanted, 'the lock');

    /** Lets a page that was read expire, and holds the job up in the ledger for `meanwhile`. */
    async function whileExpiring(path, body, meanwhile) {
        await wiki.put(path, body);
        await wiki.read(path);
        await wiki.call('delete_page', { path });
        const blocker = await stack.postgres.connect();
        await blocker.query('BEGIN; SELECT FROM ledger WHERE quoted_page IS NOT NULL FOR UPDATE');
        await stack.sql(`UPDATE deleted_pages SET deleted_at = now() - interval '31 days'
                         WHERE path = '${path}';
                         UPDATE jobs SET run_at = now() WHERE kind = 'page expiry'`);
        await waiters(1);
        try {
            await meanwhile(await deletedId(path));
        } finally {
            await blocker.end();
        }
        await until(() => count(`jobs WHERE kind = 'page expiry' AND run_at > now() + '50 min'`));
    }

    before(async () => {
        stack = await startStack();
        wiki = await addWiki(stack, { 'start.md': '# Start\n', 'notes/hostile.md': HOSTILE });
        workspace = wiki.workspace.slug;
        owner = await enterConsole(stack, wiki.user);
    });
    after(() => stack.stop());

    test('a revert is a new revision, unless the page changed meanwhile', async () => {
        await wiki.put('plan', 'Good\r\n');
        await edit('plan', 'Good', '<Bad>');
        const { text } = await open('pages/revision', { id: 'plan', revision: 2 });
        assert.match(text, /"removed">-Good<.*"added">\+&lt;Bad&gt;</);
        const form = { id: 'plan', revision: 1 };
        assert.match(problemOf(await post('pages/revert', { ...form, latest: 1 })), /meanwhile/);
        await act('pages/revert', { ...form, latest: 2 });
        const { body, revision } = await wiki.read('plan');
        assert.deepEqual([body, revision], ['Good\r\n', 3]);
        assert.deepEqual(await logged('revert_page'), [['console', wiki.user.email, 'plan']]);
        for (const query of [{ id: 'none' }, { id: 'plan', revision: 9 }, { id: '/9/plan' }]) {
            assert.equal((await open('pages/show', query)).status, 404);
        }
    });

    test('a deleted page comes back with its history, and never over another', async () => {
        await wiki.put('lost', 'A quokka');
        await wiki.call('delete_page', { path: 'lost' });
        await wiki.put('lost', 'Another');
        const id = await deletedId('lost');
        assert.match((await open('pages/show', { id })).text, /A quokka/);
        assert.match(problemOf(await post('pages/restore', { id })), /Another page has that path/);
        await act('pages/restore', { id, to: 'found' });
        assert.equal((await wiki.read('found', { revision: 1 })).body, 'A quokka');
        assert.equal((await wiki.read('lost')).body, 'Another');
        assert.deepEqual(pathsOf((await wiki.search('quokka')).results), ['found']);
        assert.deepEqual(await logged('restore_page'), [['console', wiki.user.email, 'lost']]);
        assert.equal((await post('pages/restore', { id })).status, 404);
    });

    test('after 30 days a job erases a deleted page, but not the record of its reads', async () => {
        const reads = [];
        for (const days of [29, 31]) {
            await wiki.put(`old-${days}`, `A "long" text\n`.repeat(50));
            for (let times = 0; times < 2; times++) {
                reads.push((await wiki.call('get_page', { path: `old-${days}` })).text);
            }
            await wiki.call('delete_page', { path: `old-${days}` });
            await stack.sql(`UPDATE deleted_pages SET deleted_at = now() - interval '${days} days'
                             WHERE path = 'old-${days}'`);
        }
        // As if the engine's clock were behind that of Postgres.
        await stack.sql(`UPDATE page_revisions SET at = at + '1 hour' WHERE path = 'old-31';
                         UPDATE jobs SET run_at = now() WHERE kind = 'page expiry'`);
        await until(async () => (await count('deleted_pages')) === 1, 'the job');
        const left = await stack.sql(
            `SELECT DISTINCT path FROM page_revisions WHERE path ~ '^old'`,
        );
        assert.deepEqual(left, [{ path: 'old-29' }]);
        const recorded = (await stack.ledger(wiki.workspace)).filter(
            (row) => row.tool === 'get_page' && row.arguments.path.startsWith('old'),
        );
        assert.deepEqual(
            recorded.map((row) => row.result),
            reads,
        );
    });

    test('a page that is restored and deleted again as it expires has another 30 days', async () => {
        await whileExpiring('phoenix', FILLER, async (id) => {
            await act('pages/restore', { id });
            await wiki.call('delete_page', { path: 'phoenix' });
        });
        assert.equal(await count(`deleted_pages WHERE path = 'phoenix'`), 1);
        assert.equal(await count(`page_revisions WHERE path = 'phoenix'`), 4);
    });

    test('purged revisions leave the secret in no table, and the ledger its rows', async () => {
        await wiki.put('setup', `# Setup\n\n${FILLER}End\n`);
        await edit(
            'setup',
            'End',
            '## swordfish\n\n[[swordfish]]\nK3y4Deploy9 End',
            'Add swordfish',
        );
        await quote('setup', 'swordfish');
        await wiki.call('move_page', { path: 'setup', to: 'ops/setup' });
        await wiki.call('append_page', { path: 'ops/setup', text: 'More' });
        await quote('ops/setup', 'swordfish');
        await wiki.search('K3y4Deploy9', { under: 'notes' });
        await wiki.put('ops/setup', `# Setup\n\n${FILLER}Clean`, {
            revision: 4,
            summary: 'Drop K3y4Deploy9',
        });
        await wiki.read('start');
        for (const table of ['page_revisions', 'ledger', 'ledger_payloads']) {
            assert.ok((await tablesWith('swordfish')).includes(table), table);
        }
        const [rows, payloads] = [await count('ledger'), await count('ledger_payloads')];

        const form = { id: 'ops/setup', revision: 2, last: 4 };
        assert.match(problemOf(await post('pages/purge-revisions', form)), /Tick the box/);
        await act('pages/purge-revisions', { ...form, confirm: 'on' });
        assert.deepEqual(await tablesWith('swordfish'), []);
        assert.deepEqual(await tablesWith('K3y4Deploy9'), []);
        assert.deepEqual(
            [await count('ledger'), await count('ledger_payloads')],
            [rows + 1, payloads],
        );
        assert.deepEqual(await logged('purge_revisions'), [['console', wiki.user.email, form.id]]);
        assert.equal(await count(`ledger_calls WHERE tool = 'get_page' AND result ~ '# Start'`), 1);
        assert.match((await wiki.read('ops/setup')).body, /Clean$/);
        assert.match((await wiki.read('ops/setup', { revision: 1 })).body, /End\n$/);
        assert.equal(await count(`ledger_calls WHERE result ~ 'Clean'`), 1);
    });

    test('a secret of ordinary words also goes from calls that never named the page', async () => {
        const secret = 'Pelican contraseña 483920 true k9$Lm2#pQ7!';
        await wiki.put('vault', `# Vault\n\n${secret}\n`);
        for (const query of ['is\npelican “contraseña”', 'pin 483920', 'pelicans', 'k9$Lm2#pQ7!']) {
            await wiki.search(query, { under: 'elsewhere' });
        }
        const form = { id: 'vault', confirm: 'on' };
        const typo = await post('pages/purge', { ...form, secret: 'Pelikan' });
        assert.match(problemOf(typo), /does not hold that secret/);
        await act('pages/purge', { ...form, secret });
        const rows = await stack.sql(
            `SELECT arguments::json ->> 'query' AS query, result::json FROM ledger_calls
             WHERE arguments ~ 'elsewhere' ORDER BY at`,
        );
        assert.deepEqual(
            rows.map(({ query }) => query),
            ['is\n******* “***********”', 'pin 999999', 'pelicans', '**********!'],
        );
        assert.deepEqual(await tablesWith('contraseña'), []);
    });

    test('a purge masks its secret in the recorded reads of another page', async () => {
        await wiki.put('origin', 'The key is Sh4ckle77Pin.');
        await wiki.put('copy', `${FILLER}Use "Sh4ckle77Pin".`);
        const { text } = await wiki.call('get_page', { path: 'copy' });
        await wiki.read('start');
        await wiki.read('copy');
        await edit('copy', 'Sh4ckle77Pin', 'another');
        const clean = (await wiki.call('get_page', { path: 'copy' })).text;
        await wiki.read('copy');
        await act('pages/purge', { id: 'origin', confirm: 'on' });
        const masked = text.replace('Sh4ckle77Pin', '************');
        assert.deepEqual(await readsOf('copy'), [masked, masked, clean, clean]);
        assert.equal(await count(`ledger_calls WHERE result ~ 'Sh4ckle77Pin'`), 0);
    });

    test('purging the latest revision takes the page back to the one before', async () => {
        await wiki.put('latest', '# Before');
        await edit('latest', 'Before', 'marlinspike');
        await quote('latest', 'marlinspike');
        const form = { id: 'latest', confirm: 'on' };
        const all = await post('pages/purge-revisions', { ...form, revision: 1, last: 2 });
        assert.match(problemOf(all), /purge the whole page/);
        await act('pages/purge-revisions', { ...form, revision: 2 });
        assert.deepEqual(await tablesWith('marlinspike'), []);
        assert.equal((await wiki.read('latest')).body, '# Before');
    });

    test('a purged page, live or deleted, is gone, even from a call recorded late', async () => {
        for (const path of ['live', 'binned']) {
            const files = [
                { path, body: '# halyard\n\n[halyard](halyard)' },
                { path: `${path}-peer`, body: 'Peer' },
            ];
            await wiki.call('write_docs', { files, message: 'Add halyard' });
            await quote(path, 'halyard');
        }
        await wiki.call('delete_page', { path: 'binned' });
        await act('pages/purge', { id: await deletedId('binned'), confirm: 'on' });
        await act('pages/purge', { id: 'live', confirm: 'on' });
        assert.deepEqual(await tablesWith('halyard'), []);
        assert.equal((await wiki.call('get_page', { path: 'live' })).json.error, 'not_found');
        assert.deepEqual(
            (await logged('purge_page')).slice(-2).map(([, , path]) => path),
            ['binned', 'live'],
        );

        await stack.sql(
            `INSERT INTO ledger (at, workspace_id, duration_us, tool, initiator, outcome, arguments, result)
             SELECT max(at), $1, 1, 'get_page', 'agent', 'ok', '{"path":"live"}', '"halyard"'
             FROM ledger WHERE tool = 'purge_page'`,
            [wiki.workspace.id],
        );
        await stack.sql(`UPDATE jobs SET run_at = now() WHERE kind = 'scrub'`);
        await until(async () => (await count('ledger_scrubs')) === 0, 'the second scrub');
        assert.deepEqual(await tablesWith('halyard'), []);
    });

    test('a page that is purged as it expires leaves no copy in the ledger', async () => {
        let purged;
        await whileExpiring('late', `${FILLER}bowsprit`, async (id) => {
            purged = act('pages/purge', { id, confirm: 'on' });
            await waiters(2);
        });
        await purged;
        assert.deepEqual(await tablesWith('bowsprit'), []);
    });

    test('a purge takes a page’s terms out of a segment, and leaves the others’', async () => {
        const names = Array.from({ length: 12 }, (_, n) => `page${n}`);
        const pages = names.map((name) => [`${name}.md`, `# Rope\n\nAbout ${name}knot.`]);
        const other = await addWiki(stack, Object.fromEntries(pages));
        const visitor = await enterConsole(stack, other.user);
        const lists = () =>
            stack.sql(
                `SELECT segment, term, ARRAY(
                     SELECT substr(chunks, 1 + 8 * (256 * get_byte(postings, at) + get_byte(postings, at + 1)), 8)
                     FROM generate_series(0, length(postings) - 1, 3) at)::text[] AS chunks
                 FROM search_postings p JOIN search_segments s ON s.id = segment
                 WHERE p.collection = $1 ORDER BY term`,
                [other.workspace.id],
            );
        for (const id of names.splice(4, 2)) {
            const earlier = await lists();
            const sql = 'SELECT int8send(id)::text AS gone FROM search_chunks WHERE path = $1';
            const [{ gone }] = await stack.sql(sql, [id]);
            await visitor.act('pages/purge', {
                workspace: other.workspace.slug,
                id,
                confirm: 'on',
            });
            await until(
                async () => (await count('ledger_scrubs WHERE is_main')) === 0,
                'the scrub',
            );
            const expected = earlier
                .map((list) => ({ ...list, chunks: list.chunks.filter((chunk) => chunk !== gone) }))
                .filter(({ chunks }) => chunks.length > 0);
            assert.ok(expected.length < earlier.length);
            assert.deepEqual(await lists(), expected);
        }
        const { results } = await other.search('rope', { limit: 20 });
        assert.deepEqual(results.map(({ path }) => path).sort(), names.sort());
    });

    test('rendered Markdown runs nothing and loads nothing, even without the CSP', async () => {
        const browser = await launchBrowser();
        try {
            const context = await browser.newContext({ bypassCSP: true });
            await context.addCookies(
                [...owner.cookies].map(([name, value]) => ({ name, value, url: stack.url })),
            );
            const page = await context.newPage();
            await page.goto(`${stack.url}/console/pages?workspace=${workspace}`);
            const loaded = [];
            page.on('request', (request) => loaded.push(new URL(request.url()).pathname));
            await page.getByRole('link', { name: 'notes/hostile' }).click();
            const article = page.locator('article');
            assert.match(await article.innerText(), /<script>[^]*\{\{csrf\}\} \{\{>fields\}\}/);
            const markup = await article.evaluate((root) =>
                [...root.querySelectorAll('*')].flatMap((element) => [
                    element.localName,
                    ...element.getAttributeNames(),
                    element.href && element.protocol,
                ]),
            );
            assert.deepEqual([...new Set(markup)].filter(Boolean).sort(), [
                'a',
                'class',
                'h1',
                'href',
                'http:',
                'https:',
                'p',
                'rel',
                'span',
            ]);
            assert.deepEqual(
                loaded.filter((path) => !/^\/console\/(pages\/show|style\.css)$/.test(path)),
                [],
            );
            await article.getByRole('link', { name: 'sibling' }).click();
            await article.getByRole('heading', { name: 'Start' }).waitFor();
        } finally {
            await browser.close();
        }
    });
});
