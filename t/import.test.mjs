import assert from 'node:assert/strict';
import {
    mkdirSync,
    mkdtempSync,
    readdirSync,
    readFileSync,
    rmSync,
    symlinkSync,
    writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { after, before, test } from 'node:test';
import { run, seeded, startStack, until } from './lib/harness.mjs';
import { addWiki, pathsOf } from './lib/pages.mjs';

let stack;
before(async () => {
    stack = await startStack();
});
after(() => stack.stop());

/** A new workspace, and a folder to import into it. */
async function prepare(files) {
    const wiki = await addWiki(stack);
    const dir = join(mkdtempSync(join(stack.dir, 'import-')), 'docs');
    function write(name, content) {
        mkdirSync(dirname(join(dir, name)), { recursive: true });
        writeFileSync(join(dir, name), content);
    }
    async function load(...flags) {
        const result = await stack.tryCli('import', wiki.workspace.slug, dir, '--json', ...flags);
        return { ...result, ...JSON.parse(result.stdout) };
    }
    Object.entries(files).forEach(([name, content]) => write(name, content));
    return { ...wiki, dir, write, load, paths: async () => pathsOf((await wiki.list()).pages) };
}

function filesIn(dir, below = '') {
    const files = {};
    for (const entry of readdirSync(join(dir, below), { withFileTypes: true })) {
        const name = join(below, entry.name);
        if (entry.isFile()) {
            files[name] = readFileSync(join(dir, name));
        } else if (entry.isDirectory()) {
            Object.assign(files, filesIn(dir, name));
        }
    }
    return files;
}

const asBytes = (files) =>
    Object.fromEntries(
        Object.entries(files).map(([name, content]) => [name, Buffer.from(content)]),
    );

const notesOf = ({ notes }) => notes.map(({ status, file }) => `${status} ${file}`);

test('Markdown files become pages, whatever their extension, case and accents', async () => {
    const { load, paths } = await prepare({
        'README.MD': '',
        'a b/One.Markdown': 'one',
        'cafe\u0301/two.mdx': 'two',
        'logo.PNG': 'not text',
        'mkdocs.yml': 'settings',
        '.git/notes.md': 'hidden',
        '.draft.md': 'hidden',
    });
    const { code, created, media_stored, other_files, stderr } = await load();
    assert.deepEqual([code, created, media_stored, other_files, stderr], [0, 3, 1, 1, '']);
    assert.deepEqual(await paths(), ['README', 'a b/One', 'caf\u00e9/two']);
});

test('a file gives the same page however it was saved', async () => {
    const text = '---\ntitle: Crème 😀\n---\n\n## Recipe\n\nWhisk.\n';
    const crlf = text.replaceAll('\n', '\r\n');
    const cr = text.replaceAll('\n', '\r');
    const { load, read, list, search } = await prepare({
        'plain.md': text,
        'bom.md': `\uFEFF${text}`,
        'le.md': Buffer.from(`\uFEFF${text}`, 'utf16le'),
        'be.md': Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
        'crlf.md': crlf,
        'cr.md': cr,
    });
    assert.equal((await load()).created, 6);
    for (const { path, title } of (await list()).pages) {
        assert.equal(title, 'Crème 😀', path);
        assert.equal((await read(path)).body, { crlf, cr }[path] ?? text);
    }
    const headings = (await search('whisk')).results.map((result) => result.heading_path);
    assert.deepEqual(headings, Array(6).fill('Recipe'));
});

test('another encoding is reported by file, and --encoding reads it', async () => {
    const { load, read, dir, workspace } = await prepare({
        'latin.md': Buffer.from('one\ncafé', 'latin1'),
        'utf8.md': 'café',
    });
    const first = await load();
    assert.deepEqual([first.code, first.created], [1, 1]);
    assert.match(first.stderr, /latin\.md: line 2 is not UTF-8.*--encoding/);
    assert.equal((await load('--encoding', 'windows-1252')).code, 0);
    assert.equal((await read('latin')).body, 'one\ncafé');
    assert.equal((await read('utf8')).body, 'café');
    const unknown = await stack.tryCli('import', workspace.slug, dir, '--encoding', 'klingon');
    assert.equal(unknown.code, 2);
});

test('files that cannot be pages are reported, and the rest are imported', async () => {
    const { load, paths, dir } = await prepare({
        'good.md': 'good',
        'twin.md': 'one',
        'twin.mdx': 'two',
        '\u00e9/a.md': 'composed',
        'e\u0301/a.md': 'decomposed',
        'huge.md': 'x'.repeat(4 * 1024 * 1024 + 1),
        'nul.md': 'a\0b\0',
        'red\u001b[31m.md': '',
    });
    writeFileSync(Buffer.concat([Buffer.from(`${dir}/`), Buffer.from('é.md', 'latin1')]), '');
    await run('mkfifo', [join(dir, 'pipe.md')]);
    const { code, failed, stderr } = await load();
    assert.deepEqual([code, failed], [1, 8]);
    assert.match(stderr, /twin\.md: it and twin\.mdx would be the same page/);
    assert.match(stderr, /huge\.md: .*4 MiB/);
    assert.match(stderr, /nul\.md: .*UTF-16LE/);
    assert.ok(!stderr.includes('\u001b'));
    assert.deepEqual(await paths(), ['good']);
});

test('links are followed only inside the folder', async () => {
    const { load, paths, dir } = await prepare({
        'v2/a.md': 'a',
        '.private/key.md': 'hidden',
        '../docs-private/key.md': 'outside',
    });
    const links = {
        latest: 'v2',
        'alias.md': 'v2/a.md',
        'gone.md': 'nothing.md',
        'hidden.md': '.private/key.md',
        loop: '.',
        out: '../docs-private',
        'out.md': '../docs-private/key.md',
    };
    Object.entries(links).forEach(([name, target]) => symlinkSync(target, join(dir, name)));
    const result = await load();
    assert.equal(result.code, 0);
    assert.deepEqual(
        notesOf(result),
        ['gone.md', 'hidden.md', 'loop', 'out', 'out.md'].map((name) => `skipped ${name}`),
    );
    assert.deepEqual(await paths(), ['alias', 'latest/a', 'v2/a']);
});

test('a second import changes only what changed, and keeps what was edited here', async () => {
    const names = ['both', 'edited', 'file', 'removed', 'same'];
    const site = await prepare(Object.fromEntries(names.map((name) => [`${name}.md`, 'first'])));
    const state = async () => {
        const pages = await Promise.all((await site.paths()).map((path) => site.read(path)));
        return pages.map(({ body, revision }) => `${body} ${revision}`).join(', ');
    };
    await site.load();
    await site.put('both', 'here', { revision: 1 });
    await site.put('edited', 'here', { revision: 1 });
    await site.put('written', 'here');
    ['both.md', 'file.md', 'written.md'].forEach((name) => site.write(name, 'second'));
    rmSync(join(site.dir, 'removed.md'));

    const second = await site.load();
    assert.deepEqual([second.code, second.updated, second.unchanged], [1, 1, 1]);
    assert.deepEqual(notesOf(second), ['failed both.md', 'kept edited.md', 'failed written.md']);
    assert.equal(await state(), 'here 2, here 2, second 2, first 1, first 1, here 1');

    const forced = await site.load('--overwrite');
    assert.deepEqual([forced.code, forced.updated, forced.notes.length], [0, 3, 3]);
    assert.equal(await state(), 'second 3, first 3, second 2, first 1, first 1, second 2');
    assert.equal((await site.read('both', { revision: 2 })).body, 'here');
    assert.equal((await site.load()).unchanged, 5);
});

test('a file that takes over an edit made here is followed again', async () => {
    const { load, put, write, read } = await prepare({ 'a.md': 'first' });
    await load();
    await put('a', 'here', { revision: 1 });
    write('a.md', 'here');
    assert.equal((await load()).unchanged, 1);
    write('a.md', 'third');
    assert.equal((await load()).updated, 1);
    assert.equal((await read('a')).body, 'third');
});

test('an import spans batches, and shows progress on a terminal', async () => {
    const files = Array.from({ length: 450 }, (_, index) => [`p${index}.md`, `page ${index}`]);
    const { dir, workspace, read } = await prepare(Object.fromEntries(files));
    const { binary, config } = stack.engine;
    const command = `${binary} import ${workspace.slug} ${dir} --config ${config}`;
    const { stdout } = await run('script', ['--quiet', '--command', command, '/dev/null']);
    assert.match(stdout, /400 of 450 files.*450 created/s);
    assert.equal((await read('p99')).body, 'page 99');
});

test('a missing workspace or folder is named', async () => {
    const { dir, workspace } = await prepare({ 'a.md': '' });
    const cases = [
        ['nowhere', dir, /nowhere/],
        [workspace.slug, join(dir, 'absent'), /absent: No such file/],
        [workspace.slug, join(dir, 'a.md'), /a\.md: Not a directory/],
    ];
    for (const [slug, folder, message] of cases) {
        const { code, stderr } = await stack.tryCli('import', slug, folder);
        assert.equal(code, 1);
        assert.match(stderr, message);
    }
});

test('a second import does not bring back what was moved or deleted here', async () => {
    const site = await prepare({ 'a.mdx': '\uFEFFa', 'b.md': 'b', 'i.png': 'i' });
    await site.load();
    await site.call('move_page', { path: 'a', to: 'x/a' });
    await site.call('delete_page', { path: 'b' });
    await site.call('move_media', { path: 'i.png', to: 'j.png' });
    assert.deepEqual(notesOf(await site.load()).sort(), ['kept a.mdx', 'kept b.md', 'kept i.png']);
    await site.put('new', 'n');
    await stack.cli('export', site.workspace.slug, `${site.dir}-out`);
    assert.deepEqual(
        filesIn(`${site.dir}-out`),
        asBytes({ 'j.png': 'i', 'new.md': 'n', 'x/a.mdx': '\uFEFFa' }),
    );
    site.write('b.md', 'changed');
    assert.equal((await site.load()).failed, 1);
    const { created, media_stored } = await site.load('--overwrite');
    assert.deepEqual([created, media_stored], [2, 1]);
});

test('an import that waits for a move holds nothing that the move needs', async () => {
    const wiki = await prepare({ 'a.md': 'one', 'i.png': 'one' });
    await wiki.load();
    wiki.write('a.md', 'two');
    wiki.write('i.png', 'two');
    const mover = await stack.postgres.connect();
    await mover.query('BEGIN');
    await mover.query('SELECT pg_advisory_xact_lock(uuid_hash_extended($1, 0))', [
        wiki.workspace.id,
    ]);
    const loading = wiki.load();
    try {
        await until(
            async () => (await mover.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount,
        );
        await mover.query('SELECT FROM media FOR UPDATE NOWAIT');
    } finally {
        await mover.end();
    }
    assert.equal((await loading).media_stored, 1);
});

test('an export after an import gives the same files, byte for byte', async () => {
    const random = seeded('export');
    const part = () => random.pick(['a', 'B c', '\u00e9', 'o\u0308', '日本', 'v1.2']);
    const files = { 'large.md': 'line\r\n'.repeat(20_000), 'large.pdf': Buffer.alloc(70_000, 1) };
    for (let index = 0; index < 60; index++) {
        const name = `${random.array(random.int(1, 3), part).join('/')}-${index}`;
        const text = random.text(random.int(0, 60), '#-[]() aé😀\t\r\n\uFEFF');
        files[name + random.pick(['.md', '.MD', '.markdown', '.mdx'])] =
            random.pick(['', '\uFEFF']) + text;
        files[name + random.pick(['.png', '.JPG'])] = random.bytes(random.int(0, 60));
    }
    const { load, dir, workspace } = await prepare(files);
    assert.equal((await load()).code, 0);
    assert.equal((await load()).media_unchanged, 61);
    const [{ pages, media }] = await stack.cliJson('export', workspace.slug, `${dir}-out`);
    assert.deepEqual([pages, media], [61, 61]);
    assert.deepEqual(filesIn(`${dir}-out`), asBytes(files));
});

test('an export replaces files only when told to, and follows no link', async () => {
    const site = await prepare({
        'a.md': 'a',
        'b.md': 'b',
        'c/d.md': 'd',
        '../other/b.md': 'other',
    });
    await site.load();
    site.write('a.md', 'changed');
    for (const [name, target] of Object.entries({ 'b.md': '../other/b.md', c: '../other' })) {
        rmSync(join(site.dir, name), { recursive: true });
        symlinkSync(target, join(site.dir, name));
    }
    const save = (...flags) => stack.tryCli('export', site.workspace.slug, site.dir, ...flags);
    assert.match((await save()).stderr, /not empty; --overwrite/);
    const { code, stderr } = await save('--overwrite');
    assert.deepEqual([code, /failed c\/d\.md/.test(stderr)], [1, true]);
    assert.deepEqual(filesIn(site.dir), asBytes({ 'a.md': 'a', 'b.md': 'b' }));
    assert.deepEqual(filesIn(join(site.dir, '../other')), asBytes({ 'b.md': 'other' }));
});
