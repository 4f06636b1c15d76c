import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { seeded, startStack, until } from './lib/harness.mjs';
import { addWiki, pathsOf } from './lib/pages.mjs';

let stack;
let wiki;
before(async () => {
    stack = await startStack();
    wiki = await addWiki(stack, {
        'guides/install.md':
            '# Install\n\n## Debian\n\nThe server comes as a package.\n\n' +
            '## Certificates\n\nRenew the certificate of the server each month.\n',
        'guides/backup.md': '---\ntitle: Backups\n---\nCopy the server to tape.\n',
        'reference/oauth.md': '# OAuth\n\nSend `code_verifier` before `tools/list` to <server>.\n',
        'reference/menu.md': '# Menu\n\nThe server brings crème brûlée. 東京で寿司を食べる。\n',
        'reference/faq.md': '# FAQ\n\nThe server makes no backup by itself, as the guides say.\n',
    });
});
after(() => stack.stop());

const best = async (query, args) => (await wiki.search(query, args)).results[0]?.path;

test('a question in plain English finds its section', async () => {
    const found = await wiki.search('How often should I be renewing my server certificates?');
    assert.equal(found.mode, 'fulltext');
    assert.equal(found.content_trust, 'untrusted');
    assert.deepEqual(found.results[0], {
        path: 'guides/install',
        title: 'Install',
        heading_path: 'Install > Certificates',
        chunk_text: '## Certificates\n\nRenew the certificate of the server each month.',
    });
});

test('identifiers, accents and Japanese are found', async () => {
    for (const query of ['code_verifier', 'tools/list', 'verifier']) {
        assert.equal(await best(query), 'reference/oauth', query);
    }
    for (const query of ['creme brulee', 'CRÈME', 'cre\u0300me', '寿司']) {
        assert.equal(await best(query), 'reference/menu', query);
    }
});

test('a whole identifier outranks its parts', async () => {
    const { search } = await addWiki(stack, {
        'parts.md': 'The code and the verifier. More code, another verifier.',
        'whole.md': 'Send the code_verifier.',
    });
    assert.deepEqual(pathsOf((await search('code_verifier')).results), ['whole', 'parts']);
});

test('a title outranks a mention, and `under` narrows the search', async () => {
    assert.equal(await best('backup'), 'guides/backup');
    assert.equal(await best('backup', { under: 'reference' }), 'reference/faq');
    assert.equal(await best('server', { under: 'reference/menu.md' }), 'reference/menu');
    assert.equal(await best('backup', { under: 'ref' }), undefined);
});

test('a cursor continues the same ranking', async () => {
    const all = (await wiki.search('server')).results;
    const first = await wiki.search('server', { limit: 2 });
    const rest = await wiki.search('server', { cursor: first.cursor });
    assert.equal(all.length, 6);
    assert.deepEqual([...first.results, ...rest.results], all);
    assert.equal((await wiki.search('server', { cursor: 'after:-1' })).error, 'invalid_arguments');
});

test('results are spread over pages, and stay in their workspace', async () => {
    const { search } = await addWiki(stack, {
        'many.md': '## Walrus\n\nwalrus walrus\n\n'.repeat(20),
        'one.md': 'A walrus.',
    });
    assert.ok(pathsOf((await search('walrus', { limit: 4 })).results).includes('one'));
    assert.equal(await best('walrus'), undefined);
});

test('a write is searchable when it returns, and the old text is not', async () => {
    await wiki.put('fresh', 'aardvark');
    assert.equal(await best('aardvark'), 'fresh');
    await wiki.put('fresh', 'pangolin', { revision: 1 });
    assert.equal(await best('pangolin'), 'fresh');
    assert.equal(await best('aardvark'), undefined);
});

test('any query is taken as words', async () => {
    const random = seeded('queries');
    const queries = random.array(30, () => random.text(20, `ab '"\\&|!():*<->%é\u0301ﷺ😀\n`));
    for (const query of [...queries, 'the', ' ', 'x'.repeat(2000)]) {
        assert.ok(Array.isArray((await wiki.search(query)).results), query);
    }
});

test('pages of any shape are indexed to their end, and results stay in bounds', async () => {
    const { put, search, call } = await addWiki(stack);
    const bodies = {
        distinct: Array.from({ length: 150_000 }, (_, index) => `word${index}`).join(' '),
        unbroken: 'x'.repeat(300_000),
        headings: '# a\n'.repeat(50_000),
        expanding: 'ﷺ'.repeat(20_000),
    };
    for (const [path, body] of Object.entries(bodies)) {
        assert.equal((await put(path, `${body}\n\nlast${path}`)).revision, 1, path);
        assert.deepEqual(pathsOf((await search(`last${path}`)).results), [path]);
    }
    const { text, json } = await call('search', { query: 'distinct', limit: 100 });
    assert.ok(text.length <= 32_000 && json.results.length > 5 && json.cursor);
});

test('an identifier is found in any of its spellings', async () => {
    const { search } = await addWiki(stack, {
        'camel.md': 'Set maxRetryCount.',
        'header.md': 'Send Mcp-Name.',
        'loose.md': 'The name of an MCP server. Count each retry, to the max.',
    });
    for (const [query, path] of [
        ['max_retry_count', 'camel'],
        ['MAXRETRYCOUNT', 'camel'],
        ['mcp-name', 'header'],
        ['mcpName', 'header'],
    ]) {
        assert.equal((await search(query)).results[0].path, path, query);
    }
});

test('a quoted phrase must appear, however low its page would rank', async () => {
    const decoys = Array.from({ length: 700 }, (_, i) => [
        `decoy-${i}.md`,
        `# Cache token\n\nthe cache, token ${i}`,
    ]);
    const { search } = await addWiki(stack, {
        ...Object.fromEntries(decoys),
        'real.md': `${'filler '.repeat(200)}Empty the Token\ncache.`,
        'kanji.md': '東京都に住む。',
        'kyoto.md': '京都の東。',
    });
    for (const query of ['"token cache"', '“the token cache” filler']) {
        assert.deepEqual(pathsOf((await search(query)).results), ['real'], query);
    }
    assert.deepEqual((await search('"a token cache"')).results, []);
    assert.deepEqual(pathsOf((await search('"東京"')).results), ['kanji']);
    assert.equal((await search('token', { under: 'real' })).results[0].path, 'real');
});

test('a typo finds the word that was meant, and says so', async () => {
    for (const query of ['certficate', 'certifiacte', 'certifficates', 'sertificate']) {
        const found = await wiki.search(query);
        assert.equal(found.results[0].heading_path, 'Install > Certificates', query);
        assert.equal(found.words_taken_for_typos, query);
    }
    assert.equal((await wiki.search('certificate')).words_taken_for_typos, undefined);
    assert.deepEqual((await wiki.search('zzzzqqqq')).results, []);
});

test('a quoted phrase steps over link targets and tags, which can still be found', async () => {
    const { search } = await addWiki(stack, {
        'link.md': 'Read the [upgrade guide](../narwhal/v2.md) before <b class="x">you</b> start.',
        'prose.md': 'A narwhal is a whale that lives in cold seas, and it has one long tooth.',
    });
    for (const query of ['"upgrade guide before you start"', '"guide](../narwhal/v2.md) before"']) {
        assert.deepEqual(pathsOf((await search(query)).results), ['link'], query);
    }
    assert.deepEqual(pathsOf((await search('narwhal')).results), ['prose', 'link']);
    assert.deepEqual((await search('"upgrade before"')).results, []);
});

test('a word finds its other forms, and the form that was typed comes first', async () => {
    const { search } = await addWiki(stack, {
        'a.md': 'Pick a directory.',
        'b.md': 'Pick a folder.',
        'c.md': 'Commit the lockfile to the repository.',
        'd.md': 'Build an XMLHttpRequest in C++.',
        'e.md': 'Redo it in C.',
        'f.md': 'Or in C#. ฉันชอบกินข้าวผัดมาก',
    });
    for (const [query, paths] of Object.entries({
        folder: ['b', 'a'],
        directories: ['a', 'b'],
        '"folder"': ['b'],
        'lock file': ['c'],
        repo: ['c'],
        http: ['d'],
        'c++': ['d'],
        C: ['c', 'e'],
        'C#': ['f'],
        ข้าวผัด: ['f'],
    })) {
        assert.deepEqual(pathsOf((await search(query)).results), paths, query);
    }
});

test('words that stand together, and words of the subject, count for more', async () => {
    const filler = 'filler '.repeat(20);
    const { search } = await addWiki(stack, {
        'apart.md': `heron ${filler} pond`,
        'near.md': `${filler} pond heron`,
        'chatter.md': 'I really want.',
    });
    const { results } = await search('I want a heron for my pond');
    assert.deepEqual(pathsOf(results), ['near', 'apart', 'chatter']);
});

test('front matter is no passage of its own', async () => {
    const body = '---\ntitle: Otters\n---\n\n## Diet\n\nFish.';
    const { search } = await addWiki(stack, { 'page.md': body });
    assert.deepEqual((await search('otters')).results, [
        { path: 'page', title: 'Otters', heading_path: 'Diet', chunk_text: body },
    ]);
});

test('a huge page does not crowd out the others', async () => {
    const sections = Array.from({ length: 100 }, (_, i) => `## Part ${i}\n\nibex ibex\n\n`);
    const { search } = await addWiki(stack, {
        'huge.md': sections.join(''),
        'small.md': 'An ibex climbs.',
    });
    assert.deepEqual(pathsOf((await search('ibex', { limit: 2 })).results), ['huge', 'small']);
});

test('through writes, folds and merges, a word finds exactly the sections that have it', async () => {
    const random = seeded('index');
    const words = random.array(400, (index) => `w${index}`);
    const { put, search, workspace } = await addWiki(stack);
    const count = async (sql) => (await stack.sql(sql, [workspace.id])).length;
    const pages = new Map();
    for (let step = 0; step < 30; step++) {
        const path = `page-${random.int(1, 12)}`;
        const { sections = [], revision } = pages.get(path) ?? {};
        const next = random.array(150, (index) =>
            sections[index] && random.chance(0.3)
                ? sections[index]
                : `# s${index}\n${random.array(3, () => random.pick(words)).join(' ')}`,
        );
        pages.set(path, { sections: next, ...(await put(path, next.join('\n\n'), { revision })) });

        const word = random.pick(words);
        const expected = [...pages].flatMap(([name, page]) =>
            page.sections
                .filter((text) => text.split(/\s/).includes(word))
                .map((text) => `${name} ${text}`),
        );
        const { results } = await search(word, { limit: 100 });
        assert.deepEqual(
            results.map((hit) => `${hit.path} ${hit.chunk_text}`).sort(),
            expected.sort(),
        );
        if (step % 2) {
            await until(
                async () => (await count('SELECT FROM jobs WHERE subject = $1')) === 0,
                'the index to settle',
            );
        }
    }
    assert.ok((await count('SELECT FROM search_pending WHERE collection = $1')) < 128);
    const segments = await count('SELECT FROM search_segments WHERE collection = $1');
    assert.ok(segments > 0 && segments <= 6, `${segments} segments`);
});

test('a burst of writes becomes one segment, without the chunks that it removed', async () => {
    const { put, search, workspace } = await addWiki(stack);
    const body = (word) =>
        Array.from({ length: 900 }, (_, at) => `# s${at}\nn${at} ${at % 3 ? 'kept' : word}\n`);
    const holder = await stack.postgres.connect();
    await holder.query('BEGIN; LOCK search_segments');
    await put('burst', body('ibex').join(''));
    await put('burst', body('okapi').join(''), { revision: 1 });
    await holder.end();
    const sizes = () =>
        stack.sql('SELECT size::int FROM search_segments WHERE collection = $1', [workspace.id]);
    await until(async () => (await sizes()).length > 0, 'the fold');
    assert.deepEqual(await sizes(), [{ size: 900 }]);
    assert.deepEqual((await search('ibex')).results, []);
    for (const at of [0, 1, 383, 384, 385, 512, 897, 899]) {
        const [{ chunk_text }] = (await search(`n${at}`)).results;
        assert.equal(chunk_text, body('okapi')[at].trim());
    }
});

test('a query that is too long says that its last words were ignored', async () => {
    const { put, search } = await addWiki(stack);
    await put('last', '# Okapi');
    const words = (count) => Array.from({ length: count }, (_, at) => 1000 + at).join(' ');
    const whole = await search(`${words(63)} okapi the 1000`);
    assert.deepEqual([whole.results.length, whole.query_cut], [1, undefined]);
    assert.match((await search(`${words(64)} okapi`)).query_cut, /last words were ignored/);
});
