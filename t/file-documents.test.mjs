import assert from 'node:assert/strict';
import { chmodSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { docx, office, paragraph, part, pdf, relations } from './lib/documents.mjs';
import { startStack, until } from './lib/harness.mjs';
import { SHARES_INI, addShare, contentOf, cursorOf } from './lib/shares.mjs';

const numbered = (level) => `<w:numPr><w:ilvl w:val="${level}"/><w:numId w:val="1"/></w:numPr>`;
const level = (n, format, text) =>
    `<w:lvl w:ilvl="${n}"><w:start w:val="1"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/></w:lvl>`;
const cells = (...texts) =>
    `<w:tr>${texts.map((t) => `<w:tc>${paragraph(t)}</w:tc>`).join('')}</w:tr>`;
const shape = (text, type = 'body') =>
    `<sp><ph type="${type}"/><txBody><a:p><a:r><a:t>${text}</a:t></a:r></a:p></txBody></sp>`;
const LINES = Array.from({ length: 4000 }, (_, n) => `Línea ${n} 語`);

const DOCUMENTS = {
    'Report.PDF': pdf(['Quarterly turbine output', '', 'Appendix']),
    'page.html': Buffer.from(
        '<title>Menu</title><nav>no</nav><h2>Caf\xe9</h2><script>no()</script>',
        'latin1',
    ),
    'contract.docx': office(
        part(
            'w:document',
            paragraph('Terms', '<w:pStyle w:val="berschrift2"/>') +
                paragraph('Pay', numbered(0)) +
                paragraph('on time', numbered(1)) +
                paragraph('Leave', numbered(0)) +
                '<w:p><w:del><w:r><w:t>old</w:t></w:r></w:del><w:r><w:rPr><w:vanish/></w:rPr><w:t>hid</w:t></w:r>' +
                '<w:hyperlink r:id="url"><w:r><w:t>R&amp;D</w:t></w:r></w:hyperlink>' +
                '<w:r><w:footnoteReference w:id="2"/></w:r></w:p>' +
                `<w:tbl>${cells('A', 'B')}${cells('', 'x|y')}</w:tbl>`,
        ),
        {
            url: ['hyperlink', 'https://example.com/?a=1&amp;b=2'],
            s: ['styles', 'styles.xml'],
            n: ['numbering', '/doc/numbering.xml'],
            c: ['comments', 'absent.xml'],
            f: ['footnotes', '../notes.xml'],
        },
        {
            'doc/styles.xml': part(
                'w:styles',
                '<w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style>',
            ),
            'doc/numbering.xml': part(
                'w:numbering',
                `<w:abstractNum w:abstractNumId="7">${level(0, 'decimal', '%1.')}${level(1, 'lowerRoman', '%1(%2)')}</w:abstractNum>` +
                    '<w:num w:numId="1"><w:abstractNumId w:val="7"/></w:num>',
            ),
            'notes.xml': part(
                'w:footnotes',
                `<w:footnote w:id="2">${paragraph('See annex')}</w:footnote>`,
            ),
        },
    ),
    'budget.xlsx': office(
        part('workbook', '<sheet name="Costs" sheetId="1" r:id="one"/>'),
        {
            one: ['worksheet', 'one.xml'],
            t: ['sharedStrings', 'strings.xml'],
            s: ['styles', 'styles.xml'],
        },
        {
            'doc/strings.xml': part(
                'sst',
                '<si><r><t>Re</t></r><r><t>nt</t></r><rPh><t>no</t></rPh></si>',
            ),
            'doc/styles.xml': part(
                'styleSheet',
                '<cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/><xf numFmtId="14"/></cellXfs>',
            ),
            'doc/one.xml': part(
                'worksheet',
                '<row><c r="A1" t="s"><v>0</v></c><c r="C1" s="1"><v>45351</v></c></row><row/>' +
                    '<row><c r="B3"><f>A1*3</f><v>0.30000000000000004</v></c><c t="b"><v>1</v></c></row>',
            ),
        },
    ),
    'deck.pptx': office(
        part('presentation', '<sldId id="9" r:id="b"/><sldId id="8" r:id="a"/>'),
        { a: ['slide', 'a.xml'], b: ['slide', 'b.xml'] },
        {
            'doc/a.xml': part('sld', shape('Thanks') + shape('2', 'sldNum')),
            'doc/b.xml': part('sld', shape('Plan', 'title') + shape('Grow')),
            'doc/_rels/b.xml.rels': relations({ n: ['notesSlide', 'n.xml'] }),
            'doc/n.xml': part('notes', shape('Speak slowly')),
        },
    ),
    'long.docx': docx(...LINES),
};
const EXPECTED = {
    'Report.PDF':
        '[Page 1]\nQuarterly turbine output\n\n[Page 2 has no text: it is blank, or a scan]\n\n[Page 3]\nAppendix\n',
    'page.html': 'Title: Menu\n\n## Café\n',
    'contract.docx':
        '## Terms\n\n1. Pay\n   1(i) on time\n2. Leave\n\n[R&D](https://example.com/?a=1&b=2)[^f2]\n\n' +
        '| A | B |\n| --- | --- |\n| | x\\|y |\n\n[^f2]: See annex\n',
    'budget.xlsx': '## Costs\n\n| Rent | | 2024-02-29 |\n| --- | --- | --- |\n| | 0.3 | TRUE |\n',
    'deck.pptx':
        '## Slide 1\n\n### Plan\n\nGrow\n\n### Notes\n\nSpeak slowly\n\n## Slide 2\n\nThanks\n',
};
const REFUSED = {
    'locked.pdf': [pdf(['x'], { locked: true }), 'encrypted', /password/],
    'scan.pdf': [pdf(['']), 'no_text', /no text.*scan/],
    'cut.pdf': ['%PDF-1.4\n1 0 obj', 'unreadable', /damaged/],
    'locked.xlsx': [
        Buffer.concat([Buffer.from('d0cf11e0', 'hex'), Buffer.from('EncryptedPackage', 'utf16le')]),
        'encrypted',
        /password/,
    ],
    'cut.docx': [docx('text').subarray(0, 200), 'unreadable', /damaged/],
    'unclosed.docx': [office('<document><p><r><t>half'), 'unreadable', /damaged/],
    'entity.docx': [
        office(`<!DOCTYPE d [<!ENTITY e "expanded">]>${part('w:document', paragraph('&e;'))}`),
        'unreadable',
        /entities/,
    ],
    'bomb.docx': [
        office(part('w:document', `<x>${' '.repeat(1e6)}</x>`.repeat(24))),
        'too_large',
        /unpacks/,
    ],
};

let stack, tenant, notes, held;
before(async () => {
    stack = await startStack({ ini: SHARES_INI });
    tenant = await stack.addTenant({ scope: 'mcp:read files.write' });
    const refused = Object.entries(REFUSED).map(([name, [bytes]]) => [name, bytes]);
    await addShare(stack, tenant.workspace, 'docs', {
        ...DOCUMENTS,
        ...Object.fromEntries(refused),
    });
    held = await addShare(stack, tenant.workspace, 'board', {
        'minutes.txt': 'The merger is secret.',
    });
    notes = await addShare(stack, tenant.workspace, 'notes', {
        'plans/merger.md': 'The merger closes in May.\n\n'.repeat(3000) + 'merger',
        'plans-old/other.txt': Buffer.from('\ufeffA merger of two crèches', 'utf16le'),
        'photos/harbour-sunset.raw': '\0\x01\x02',
        'closed/kept.txt': 'Walrus',
        '.env': 'merger',
    });
    symlinkSync(join(held.dir, 'minutes.txt'), join(notes.dir, 'link.txt'));
});
after(() => stack.stop());

const call = (tool, args, token = tenant.token) =>
    stack.call(token, tool, { workspace_id: tenant.workspace.slug, ...args });
const read = (path, args) => call('read_file', { share: 'docs', path, ...args });
const search = async (query, args, token) =>
    (await call('search_files', { query, ...args }, token)).json;
const pathsOf = ({ results }) => results.map(({ share, path }) => `${share}/${path}`).sort();
const untilFound = (query, paths) =>
    until(
        async () => String(pathsOf(await search(query))) === String(paths),
        `${query} in ${paths}`,
    );

test('documents are read as text', async () => {
    for (const [path, text] of Object.entries(EXPECTED)) {
        assert.equal(contentOf(await read(path)), text);
    }
    assert.match(contentOf(await read('page.html', { encoding: 'latin1' })), /<h2>Café/);
    assert.doesNotMatch(
        readFileSync(`/proc/${stack.engine.pid}/maps`, 'utf8'),
        /libxml2|libzip|poppler/,
    );
});

test('a long document comes in pieces, and is parsed once', async () => {
    await until(
        async () => (await search('x')).index.every(({ status }) => status === 'complete'),
        'the index',
    );
    const childFaults = () => readFileSync(`/proc/${stack.engine.pid}/stat`, 'utf8').split(' ')[10];
    const untouched = childFaults();
    const pieces = [await read('long.docx')];
    const parsed = childFaults();
    for (let cursor; (cursor = cursorOf(pieces.at(-1)));) {
        pieces.push(await read('long.docx', { cursor }));
    }
    assert.equal(pieces.length, 3);
    assert.equal(pieces.map(contentOf).join(''), `${LINES.join('\n\n')}\n`);
    assert.notEqual(parsed, untouched);
    assert.equal(childFaults(), parsed);
    assert.equal(contentOf(await read('long.docx', { offset: -3 })), '\n');
});

test('encrypted, damaged and swollen documents are refused with the reason and a link', async () => {
    for (const [path, [bytes, error, message]] of Object.entries(REFUSED)) {
        const { json } = await read(path);
        assert.equal(json.error, error, path);
        assert.match(json.message, message);
        assert.deepEqual(
            Buffer.from(await (await fetch(json.download_url)).arrayBuffer()),
            Buffer.from(bytes),
        );
    }
});

test('search covers names and text, gives each file once, and says what it has not covered', async () => {
    const found = await search('merger');
    assert.deepEqual(pathsOf(found), [
        'board/minutes.txt',
        'notes/plans-old/other.txt',
        'notes/plans/merger.md',
    ]);
    assert.equal(found.content_trust, 'untrusted');
    assert.deepEqual(
        found.index.map((entry) => [
            entry.share,
            entry.files_indexed_by_name_only,
            entry.files_that_could_not_be_read,
        ]),
        [
            ['board', undefined, undefined],
            ['docs', 1, 7],
            ['notes', 1, undefined],
        ],
    );
    assert.deepEqual(pathsOf(await search('merger', { share: 'Notes', under: '/plans/' })), [
        'notes/plans/merger.md',
    ]);
    assert.deepEqual(pathsOf(await search('turbines')), ['docs/Report.PDF']);
    assert.deepEqual(pathsOf(await search('sunset')), ['notes/photos/harbour-sunset.raw']);

    const first = await search('merger', { limit: 2 });
    const second = await search('merger', { limit: 2, cursor: first.cursor });
    assert.deepEqual([...first.results, ...second.results], found.results);
});

test('search says when it has ignored the last words of a query', async () => {
    const words = (count) => Array.from({ length: count }, (_, at) => 1000 + at).join(' ');
    const whole = await search(`${words(63)} merger`, { share: 'board' });
    assert.deepEqual([whole.results.length, whole.index[0].query_cut], [1, undefined]);
    const cut = await search(`${words(64)} merger`, { share: 'board' });
    assert.deepEqual(cut.results, []);
    assert.match(cut.index[0].query_cut, /last words were ignored/);
});

test('search shows nothing of a share that the caller cannot reach', async () => {
    await stack.sql("UPDATE shares SET is_held = true WHERE name = 'board'");
    const found = await search('merger secret');
    assert.doesNotMatch(JSON.stringify(found), /board|minutes|secret/);
    assert.deepEqual(
        await search('merger', { share: 'board' }),
        await search('merger', { share: 'nowhere' }),
    );
    await stack.sql("DELETE FROM shares WHERE name = 'board'");
    assert.deepEqual(await stack.sql("SELECT FROM search_chunks WHERE path = 'minutes.txt'"), []);
});

test('the index follows our changes and outside ones, and keeps what it has while the folder is away', async () => {
    await call('rename_item', { share: 'notes', path: 'plans', name: 'deals' });
    writeFileSync(join(notes.dir, 'new.txt'), 'A merger of otters');
    rmSync(join(notes.dir, 'plans-old'), { recursive: true });
    await untilFound('merger', ['notes/deals/merger.md', 'notes/new.txt']);

    writeFileSync(join(notes.dir, 'new.txt'), 'A parade of otters');
    chmodSync(join(notes.dir, 'closed'), 0);
    await untilFound('parade walrus', ['notes/new.txt']);
    assert.equal(
        (await search('x', { share: 'notes' })).index[0].folders_that_could_not_be_read,
        1,
    );
    chmodSync(join(notes.dir, 'closed'), 0o755);

    renameSync(notes.dir, `${notes.dir}-away`);
    await until(
        async () => (await search('x', { share: 'notes' })).index[0].status === 'unreachable',
        'the loss to show',
    );
    assert.deepEqual(pathsOf(await search('parade')), ['notes/new.txt']);
});

test('search says that it covers only the start of a long text', async () => {
    await addShare(stack, tenant.workspace, 'long', {
        'a.txt': `Ocelot${' '.repeat(2 ** 21)}Zebu`,
    });
    const index = async () => (await search('zebu', { share: 'long' })).index[0];
    assert.match(await until(async () => (await index()).note), /only the first 2 MiB/);
    assert.equal((await index()).files_indexed_in_part, 1);
});

test('search gives no hint of dot-files that were turned off, nor of a root that has gone', async () => {
    const files = { '.env': 'correcthorse', 'open.txt': 'Pelican' };
    await addShare(stack, tenant.workspace, 'dots', files, '--dotfiles', 'on');
    const hint = async () => JSON.stringify(await search('correcthorsx', { share: 'dots' }));
    await until(async () => (await hint()).includes('correcthorse'), 'the hint');
    await stack.cli('share', 'set', tenant.workspace.slug, 'dots', '--dotfiles', 'off');
    assert.doesNotMatch(await hint(), /correcthorse/);
    await untilFound('pelican', ['dots/open.txt']);
    assert.doesNotMatch(await hint(), /correcthorse/);

    assert.ok(await stack.engine.reload(''));
    const closed = await search('pelican', { share: 'dots' });
    assert.deepEqual([closed.results, closed.index[0].status], [[], 'unreachable']);
});
