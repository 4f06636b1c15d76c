import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { enterConsole } from './lib/console.mjs';
import { startStack } from './lib/harness.mjs';
import { jsonOf } from './lib/mcp.mjs';
import { BEGIN, END, pathsOf, unwrap } from './lib/pages.mjs';

let stack, owner, token, editorToken, space;
before(async () => {
    stack = await startStack({
        server: `mcp_toolsets core pages site;
            location = /pinned { mcp; mcp_workspace $arg_at; mcp_anonymous on; }`,
    });
    ({ user: owner, workspace: space, token } = await stack.addTenant({ scope: 'mcp:admin' }));
    const editor = await stack.addUser();
    await stack.addMember(space, editor, 'editor');
    ({ token: editorToken } = await stack.addToken(editor));
});
after(() => stack.stop());

const call = (tool, args, as = token) =>
    stack.call(as, tool, { workspace_id: space.slug, ...args });
const errorOf = async (...args) => (await call(...args)).json?.error;
const ok = async (...args) => jsonOf(await call(...args));
async function read(path, language, args) {
    const { text, isError } = await call('get_page', { path, language, ...args });
    assert.ok(!isError, text);
    const begin = text.indexOf(BEGIN);
    return {
        notes: text.slice(0, begin),
        body: text.slice(begin + BEGIN.length + 1, text.lastIndexOf(END) - 1),
    };
}
const put = (path, body) => ok('put_page', { path, body });
const upload = (path, language, body, args) =>
    ok('upload_translation', { path, language, body, ...args });
async function publish(path, language, body) {
    await upload(path, language, body);
    return ok('approve_translation', { path, language });
}
const search = async (query, language, args) =>
    (await ok('search', { query, language, ...args })).results;
const list = async (args) => (await ok('list_translations', args)).translations;
async function withSettings(settings, body) {
    const old = await ok('get_settings');
    await ok('update_settings', settings);
    try {
        await body();
    } finally {
        await ok(
            'update_settings',
            Object.fromEntries(Object.keys(settings).map((key) => [key, old[key]])),
        );
    }
}

describe('translations', () => {
    test('a draft is served to nobody until it is approved', async () => {
        await put('kettle', '# Kettle\n\nBoil water.\n');
        const draft = await upload('/kettle.md', 'DE', '# Wasserkocher\n\nWasser kochen.\n');
        assert.deepEqual([draft.language, draft.status, draft.served], ['de', 'draft', false]);
        const original = await read('kettle', 'de');
        assert.match(original.notes, /^revision: 1\n\[language: this is the original/);
        assert.match(original.body, /Boil/);
        assert.deepEqual(await search('Wasserkocher', 'de'), []);
        assert.match(
            (await read('kettle', 'de', { draft: true })).notes,
            new RegExp(draft.version),
        );

        const args = { path: 'kettle', language: 'de' };
        assert.equal(
            await errorOf('approve_translation', { ...args, version: 'other' }),
            'conflict',
        );
        assert.ok((await ok('approve_translation', { ...args, version: draft.version })).served);
        await upload('kettle', 'de', '# Teekessel\n');
        const served = await read('kettle', 'de');
        assert.equal(served.body, '# Wasserkocher\n\nWasser kochen.\n');
        assert.doesNotMatch(served.notes, /^revision:|outdated/m);
        assert.deepEqual(await search('Wasserkocher', 'de'), [
            {
                path: 'kettle',
                title: 'Wasserkocher',
                heading_path: 'Wasserkocher',
                chunk_text: served.body.trim(),
                translated: true,
            },
        ]);
        assert.deepEqual(await search('Wasserkocher'), []);
        assert.match(unwrap(await call('get_page', { path: 'kettle' })).body, /Boil/);

        assert.deepEqual((await ok('delete_translation', { ...args, status: 'draft' })).deleted, [
            'draft',
        ]);
        assert.deepEqual((await ok('delete_translation', args)).deleted, ['approved']);
        assert.deepEqual(await search('Wasserkocher', 'de'), []);
        assert.equal(await errorOf('delete_translation', args), 'not_found');
        assert.equal(await errorOf('approve_translation', args), 'not_found');
    });

    test('it is outdated while its page differs from what was translated', async () => {
        await put('oven', '# Oven\n');
        await publish('oven', 'de', '# Backofen\n');
        await ok('append_page', { path: 'oven', text: 'Hot.' });
        assert.match((await read('oven', 'de')).notes, /\[outdated/);
        assert.equal((await search('Backofen', 'de'))[0].outdated, true);
        assert.deepEqual(pathsOf(await list({ status: 'outdated' })), ['oven']);
        assert.ok((await upload('oven', 'fr', '# Four\n', { revision: 1 })).outdated);
        await withSettings({ serve_outdated: false }, async () => {
            assert.match((await read('oven', 'de')).body, /Hot/);
            assert.deepEqual(await search('Backofen', 'de'), []);
        });
        await ok('put_page', { path: 'oven', body: '# Oven\n', revision: 2 });
        assert.deepEqual(await list({ status: 'outdated' }), []);
    });

    test('a search takes the original of each page that has no translation, and says so', async () => {
        const files = Array.from({ length: 12 }, (_, i) => ({
            path: `mix/p${i}`,
            body: `zebra ${i}`,
        }));
        await ok('write_docs', { files, message: 'Add' });
        for (const { path } of files.slice(0, 9)) {
            await publish(path, 'pt', `zebra listrada ${path}`);
        }
        const found = [];
        let cursor;
        do {
            const page = await ok('search', {
                query: 'zebra',
                language: 'pt_br',
                limit: 2,
                cursor,
            });
            assert.equal(page.language, 'pt');
            found.push(...page.results.map(({ path, translated }) => `${path} ${translated}`));
            ({ cursor } = page);
        } while (cursor);
        assert.deepEqual(found.sort(), files.map(({ path }, i) => `${path} ${i < 9}`).sort());
        assert.ok((await search('zebra', 'ja')).every(({ translated }) => translated === false));

        const first = await ok('list_translations', { path: 'mix', limit: 5 });
        const rest = await list({ path: 'mix', cursor: first.cursor });
        assert.deepEqual(pathsOf([...first.translations, ...rest]), pathsOf(files.slice(0, 9)));
    });

    test('a long one comes in pieces, and by section', async () => {
        await put('long', '# Long');
        const body = `# Lang\n\n${'Größe über alles.\n'.repeat(2500)}\n## Ende\n\nSchluss.\n`;
        await publish('long', 'de', body);
        const first = await read('long', 'de');
        const cursor = first.notes.match(/^cursor: (.+)$/m)[1];
        assert.equal(first.body + (await read('long', 'de', { cursor })).body, body);
        assert.equal((await read('long', 'de', { section: 'Ende' })).body, '## Ende\n\nSchluss.\n');
    });

    test('it follows a move, a deletion and a restore, and a new page inherits none', async () => {
        await put('old/lamp', '# Lamp');
        await publish('old/lamp', 'de', '# Stehlampe');
        await ok('move_page', { path: 'old/lamp', to: 'new/lamp' });
        assert.deepEqual(pathsOf(await search('Stehlampe', 'de', { under: 'new' })), ['new/lamp']);
        assert.equal((await read('old/lamp', 'de')).body, '# Stehlampe');
        assert.equal((await list({ path: 'new/lamp' }))[0].outdated, false);

        await ok('delete_page', { path: 'new/lamp' });
        await put('new/lamp', '# Another');
        assert.deepEqual([await list({ path: 'new' }), await search('Stehlampe', 'de')], [[], []]);
        await ok('move_page', { path: 'new/lamp', to: 'another' });
        const visitor = await enterConsole(stack, owner);
        const bin = await visitor.open('pages/deleted', { workspace: space.slug });
        const [, id] = bin.text.match(/name="id" value="([^"]*)"/);
        await visitor.act('pages/restore', { workspace: space.slug, id });
        assert.deepEqual(pathsOf(await search('Stehlampe', 'de')), ['new/lamp']);
    });

    test('an export and an import bring back every translation as it was', async () => {
        await put('trip/é', '# Trip');
        await publish('trip/é', 'de', '\ufeff# Reise\r\n');
        await ok('put_page', { path: 'trip/é', body: '# Journey', revision: 1 });
        await publish('trip/é', 'pt-BR', '# Viagem');
        await upload('trip/é', 'de', '# Fahrt');
        const dir = `${stack.dir}/exported`;
        await stack.cli('export', space.slug, dir);
        const copy = await stack.addWorkspace(owner);
        const as = (await stack.addToken(owner)).token;
        const inCopy = (tool, args) => ok(tool, { workspace_id: copy.slug, ...args }, as);
        const states = ({ id }) =>
            stack.sql(
                `SELECT path, language, status, is_outdated, body FROM translation_states
                 WHERE workspace_id = $1 ORDER BY 1, 2, 3`,
                [id],
            );
        const load = async (...flags) =>
            JSON.parse((await stack.tryCli('import', copy.slug, dir, '--json', ...flags)).stdout);
        const all = await states(space);
        assert.equal((await load()).translations_stored, all.length);
        assert.deepEqual(await states(copy), all);
        const { results } = await inCopy('search', { query: 'Viagem', language: 'pt-BR' });
        assert.deepEqual(pathsOf(results), ['trip/é']);

        await inCopy('delete_translation', { path: 'trip/é', language: 'pt-BR' });
        await inCopy('upload_translation', { path: 'trip/é', language: 'de', body: 'Hier' });
        writeFileSync(`${dir}/.translations/de/draft/trip/é.md`, 'Dort');
        appendFileSync(`${dir}/.translations/index.jsonl`, '\r\n{"path": "../x"}\r\n');
        const changed = await states(copy);
        assert.deepEqual(
            (await load()).notes.map(({ file, status }) => `${status} ${file}`),
            [
                'failed .translations/de/draft/trip/é.md',
                'kept .translations/pt-BR/approved/trip/é.md',
                'failed .translations/index.jsonl',
            ],
        );
        assert.deepEqual(await states(copy), changed);
        assert.equal((await load('--overwrite')).translations_stored, 2);
        await stack.sql('DELETE FROM translations WHERE workspace_id = $1', [copy.id]);
        await ok('delete_page', { path: 'trip/é' });
    });

    test('an import takes many translations, up to the most languages, and each once', async () => {
        const dir = `${stack.dir}/many`;
        const write = (name, text) => {
            mkdirSync(dirname(`${dir}/${name}`), { recursive: true });
            writeFileSync(`${dir}/${name}`, text);
        };
        const source_sha256 = '0'.repeat(64);
        const lines = [];
        for (const path of ['a', 'b', 'c', 'd', 'e']) {
            write(`${path}.md`, '# Page');
            for (let n = 10; n <= 60; n++) {
                write(
                    `.translations/de-${n}/approved/${path}.md`,
                    path === 'e' ? '' : `${path}wort${n}`,
                );
                lines.push({ path, language: `de-${n}`, status: 'approved', source_sha256 });
            }
        }
        const index = [lines[0], ...lines].map((line) => JSON.stringify(line));
        write('.translations/index.jsonl', index.join('\n'));
        const { slug } = await stack.addWorkspace(owner);
        const as = (await stack.addToken(owner)).token;
        const load = async () =>
            JSON.parse((await stack.tryCli('import', slug, dir, '--json')).stdout);
        const found = async (query, language) =>
            pathsOf((await ok('search', { workspace_id: slug, query, language }, as)).results);
        const first = await load();
        assert.deepEqual([first.translations_stored, first.skipped, first.failed], [250, 1, 5]);
        assert.deepEqual(await found('"dwort59"', 'de-59'), ['d']);
        write('.translations/de-59/approved/d.md', 'Neu');
        const second = await load();
        assert.deepEqual([second.translations_stored, second.translations_unchanged], [1, 249]);
        assert.deepEqual(
            [await found('"dwort59"', 'de-59'), await found('Neu', 'de-59')],
            [[], ['d']],
        );
    });

    test('a purge leaves its secret in no translation', async () => {
        const visitor = await enterConsole(stack, owner);
        const form = { workspace: space.slug, id: 'keys', confirm: 'on' };
        const holders = async (word) => {
            const rows = await stack.sql(
                `SELECT 'translations' AS name FROM translations WHERE convert_from(body, 'UTF8') ~ $1
                 UNION SELECT 'index' FROM search_chunks WHERE body ~ $1
                 UNION SELECT 'ledger' FROM ledger_calls c WHERE c::text ~ $1 ORDER BY 1`,
                [word],
            );
            return rows.map(({ name }) => name);
        };
        await put('keys', 'The key is K3y4Deploy9.');
        await publish('keys', 'de', 'Der Schlüssel ist K3y4Deploy9.');
        await ok('put_page', { path: 'keys', body: 'Ask for the key.', revision: 1 });
        await publish('keys', 'fr', 'Demandez la clé K3y4Deploy9.');
        await search('clé', 'fr');
        assert.deepEqual(await holders('K3y4Deploy9'), ['index', 'ledger', 'translations']);
        await visitor.act('pages/purge-revisions', { ...form, revision: 1 });
        assert.deepEqual(await holders('K3y4Deploy9'), []);
        assert.deepEqual(
            (await list({ path: 'keys' })).map(({ language }) => language),
            ['fr'],
        );
        await visitor.act('pages/purge', form);
        assert.deepEqual(await holders('Demandez'), []);
    });

    test('bad input is refused, and says why', async () => {
        await put('strict', '# Strict');
        const args = { path: 'strict', language: 'de', body: 'Text' };
        for (const language of ['', 'German', 'd', 'de-', 'de]\n', 'dé', '../de']) {
            assert.equal(
                await errorOf('upload_translation', { ...args, language }),
                'invalid_arguments',
            );
        }
        const wrapped = (await call('get_page', { path: 'strict', language: 'de' })).text;
        assert.equal(
            await errorOf('upload_translation', { ...args, body: wrapped }),
            'invalid_arguments',
        );
        assert.equal(await errorOf('upload_translation', { ...args, path: 'none' }), 'not_found');
        assert.equal(await errorOf('upload_translation', { ...args, revision: 9 }), 'not_found');
        const page = { path: 'strict', language: 'de' };
        assert.equal(await errorOf('get_page', { ...page, revision: 1 }), 'invalid_arguments');
        assert.equal(await errorOf('get_page', { ...page, draft: true }), 'not_found');
        assert.equal(
            await errorOf('get_page', { path: 'strict', draft: true }),
            'invalid_arguments',
        );
        assert.equal((await upload('strict', 'ZH_hant_tw', '嚴格')).language, 'zh-Hant-TW');
    });
});

describe('settings', () => {
    test('one wrong value changes none', async () => {
        const old = await ok('get_settings');
        for (const wrong of [
            { default_language: 'English' },
            { languages: ['de', 'x'] },
            { description: 'two\nlines' },
            { skills_folder: '../up' },
            { skills_folder: '/' },
            { skills_folder: 'widgets/' },
            { approver_role: 'viewer' },
            { colour: 'red' },
        ]) {
            assert.equal(
                await errorOf('update_settings', { name: 'New', ...wrong }),
                'invalid_arguments',
                JSON.stringify(wrong),
            );
        }
        assert.equal(await errorOf('update_settings', {}), 'invalid_arguments');
        assert.deepEqual(await ok('get_settings'), old);
    });

    test('the languages decide what is taken and served', async () => {
        await put('door', '# Door');
        await publish('door', 'de', '# Haustür');
        await withSettings({ default_language: 'EN', languages: ['fr', 'FR'] }, async () => {
            assert.deepEqual((await ok('get_settings')).languages, ['fr']);
            for (const language of ['en', 'de']) {
                assert.equal(
                    await errorOf('upload_translation', { path: 'door', language, body: 'x' }),
                    'invalid_arguments',
                );
            }
            assert.equal((await read('door', 'de')).body, '# Door');
            assert.deepEqual(await search('Haustür', 'de'), []);
            assert.doesNotMatch((await read('door', 'en-GB')).notes, /language/);
            assert.deepEqual(await search('door', 'en'), await search('door'));
        });
        assert.equal((await read('door', 'de')).body, '# Haustür');
    });

    test('approval can be kept for owners', async () => {
        await put('roof', '# Roof');
        const args = { path: 'roof', language: 'de' };
        await withSettings({ approver_role: 'owner' }, async () => {
            await ok('upload_translation', { ...args, body: 'Dach' }, editorToken);
            assert.equal(await errorOf('approve_translation', args, editorToken), 'forbidden');
            await ok('approve_translation', args);
            assert.equal(await errorOf('delete_translation', args, editorToken), 'forbidden');
        });
        await ok('delete_translation', args, editorToken);
    });
});

describe('create_workspace', () => {
    const create = async (name, as = token, options) =>
        (await stack.call(as, 'create_workspace', { name }, options)).json;

    test('the new workspace is usable at once, by this connection alone', async () => {
        const other = await stack.addToken(owner);
        const made = await create(' Café & Crème ');
        assert.match(made.slug, /^cafe-creme-[0-9a-f]{10}$/);
        assert.equal(made.public, false);
        const page = { workspace_id: made.slug, path: 'a', body: 'A' };
        await ok('put_page', page);
        assert.equal(await errorOf('put_page', page, other.token), 'insufficient_scope');
        await ok('update_settings', { workspace_id: made.id, description: 'Drinks' });
        const { workspaces } = (await stack.call(token, 'list_workspaces')).json;
        assert.deepEqual(workspaces[0], {
            id: made.id,
            slug: made.slug,
            role: 'owner',
            name: 'Café & Crème',
            description: 'Drinks',
        });
        assert.match((await create('文档')).slug, /^workspace-/);
        assert.equal((await create(' ')).error, 'invalid_arguments');
    });

    test('a person gets twenty, even from calls at once', async () => {
        const fresh = await stack.addToken(await stack.addUser(), { scope: 'mcp:admin' });
        const results = await Promise.all(
            Array.from({ length: 24 }, () => create('Same', fresh.token)),
        );
        assert.equal(results.filter(({ slug }) => slug).length, 20);
        assert.equal(results.filter(({ error }) => error === 'forbidden').length, 4);
        const { tools } = (await stack.rpc(fresh.token, 'tools/list')).result;
        assert.ok(tools.some(({ name }) => name === 'update_settings'));
    });

    test('a pinned endpoint creates none', async () => {
        const pinned = await stack.addToken(owner, {
            scope: 'mcp:admin',
            resource: `${stack.url}/pinned`,
        });
        assert.equal(
            (await create('No', pinned.token, { path: `/pinned?at=${space.slug}` })).error,
            'forbidden',
        );
    });
});
