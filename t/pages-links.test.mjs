import assert from 'node:assert/strict';
import { posix } from 'node:path';
import { after, before, test } from 'node:test';
import { seeded, startStack } from './lib/harness.mjs';
import { addWiki, pathsOf } from './lib/pages.mjs';

let stack;
before(async () => {
    stack = await startStack();
});
after(() => stack.stop());

async function prepare(files) {
    const wiki = await addWiki(stack, files);
    const ask = async (tool, args) => (await wiki.call(tool, args)).json;
    async function move(path, to, tool = 'move_page') {
        const result = await ask(tool, { path, to });
        assert.equal(result.error, undefined, result.message);
        return result;
    }
    async function bodyOf(path) {
        let piece = await wiki.read(path);
        let { body } = piece;
        while (piece.cursor) {
            piece = await wiki.read(path, { cursor: piece.cursor });
            body += piece.body;
        }
        return body;
    }
    return { ...wiki, ask, move, bodyOf };
}

/** Each row is a block before and after the move; one with no second form must not change. */
const blocks = (rows, column) => rows.map((row) => row[column] ?? row[0]).join('\n\n');

test('a move rewrites every kind of link, and nothing in code', async () => {
    const rows = [
        ['[a](old.md) [b](./old#top "T")', '[a](../n/new%20one.md) [b](../n/new%20one#top "T")'],
        ['[a](/g/old/?q=1) ![i](<old.md>)', '[a](/n/new%20one/?q=1) ![i](<../n/new one.md>)'],
        ['[a](%6Fld\\.md) [b](&#111;ld)', '[a](../n/new%20one.md) [b](../n/new%20one)'],
        [
            '[r]: old.md#x\n[s]:\n  <old>\n"T"',
            '[r]: ../n/new%20one.md#x\n[s]:\n  <../n/new one>\n"T"',
        ],
        ['> - [`]`\n>   b](\n>   old)', '> - [`]`\n>   b](\n>   ../n/new%20one)'],
        ['[![i](x.png)](old) [[1]](old)', '[![i](x.png)](../n/new%20one) [[1]](../n/new%20one)'],
        ['<p><a id=a href="old.md#x">', '<p><a id=a href="../n/new%20one.md#x">'],
        ['See <a\nHREF=old>.', 'See <a\nHREF=../n/new%20one>.'],
        ['!!! note\n\n    [a](old)', '!!! note\n\n    [a](../n/new%20one)'],
        ['[a]({{< relref "old.md#x" >}})', '[a]({{< relref "new one.md#x" >}})'],
        ['[a](../old/)', '[a](../../n/new%20one/)'],
        ['[[Old]] ![[g/old#H|l]] [[old\\|l]]', '[[new one]] ![[n/new one#H|l]] [[new one\\|l]]'],
        ['`[a](old)` ``[[old]]`` \\[a](old) [a]\\(old) a](old)'],
        ['```\n[a](old)\n```\n\n    [r]: old\n\n<!-- <a href="old"> -->'],
        ['[a](https://example.com/g/old) [b](//example.com/old) [c](older) [d](#old)'],
        ['text\n[r]: old\n\n[^1]: old\n\n[a](old "unclosed) old.md'],
    ];
    const crlf = (text) => text.replaceAll('\n', '\r\n');
    const wiki = await prepare({
        'g/old.md': '# Old',
        'g/lf.md': blocks(rows, 0),
        'g/crlf.md': crlf(blocks(rows, 0)),
    });
    const result = await wiki.move('g/old', 'n/new one');
    assert.equal(await wiki.bodyOf('g/lf'), blocks(rows, 1));
    assert.equal(await wiki.bodyOf('g/crlf'), crlf(blocks(rows, 1)));
    assert.deepEqual([result.revision, result.mended], [2, ['g/crlf', 'g/lf']]);
});

test('a move rewrites links inside MDX components, and what MDX imports', async () => {
    const moving = (text) => [text.replaceAll('$', 'old'), text.replaceAll('$', 'n/new')];
    const rows = [
        moving("import A from 'old';\nimport B from './$.mdx';"),
        moving('<Note>\nSee [a]($).\n</Note>'),
        moving(
            '<Tabs>\n  <Tab>\n\n    [a]($)\n\n    ```\n    [a](old)\n    ```\n  </Tab>\n</Tabs>',
        ),
        moving('<Frame>\n  <a style={{ a: 1 }} href="$">`[a](old)`</a>\n</Frame>'),
        moving('<Link to="./$">a</Link> <animate to="old"/> [a](@site/$.mdx) a <b [c]($)'),
        moving('<figure markdown="span">\n  ![a]($)\n</figure>'),
        ['<Tabs>\n```html\n<a href="old">\n```\n</Tabs>'],
    ];
    const plain = '```jsx\n<App>\n</App>\n```\n\n<Enter>\n\n    [a](old)\n';
    const wiki = await prepare({ 'old.mdx': '', 'p.mdx': blocks(rows, 0), 'plain.md': plain });
    await wiki.move('old', 'n/new');
    assert.equal(await wiki.bodyOf('p'), blocks(rows, 1));
    assert.equal(await wiki.bodyOf('plain'), plain);
});

test('a move rewrites media in front matter, srcset, shortcodes and require()', async () => {
    const body = (path) =>
        blocks(
            [
                [`---\ntitle: a.png\nimage: ${path}\nicon: theme.svg\nabout: See a.png`],
                [`all: ["${path}", ${path}]\nmore:\n  - ${path} # note\n---`],
                [`<img srcset="data:,a.png 1x, ${path} 2x,${path}">`],
                [`{{< figure src="${path}" >}} {{< figure src="theme.svg" >}}`],
                [`<img src={require('${path.startsWith('.') ? '' : './'}${path}').default} />`],
            ],
            0,
        );
    const wiki = await prepare({ 'a.png': '', 'p.md': body('a.png') });
    await wiki.move('a.png', 'i/b.png', 'move_media');
    assert.equal(await wiki.bodyOf('p'), body('i/b.png'));
    await wiki.move('p', 'g/p');
    assert.equal(await wiki.bodyOf('g/p'), body('../i/b.png'));
});

test('links in a Hugo site start from its content folder', async () => {
    const body = (path) => `[a](/${path}/) {{< ref "${path}.md" >}} {{< relref "/${path}" >}}`;
    const wiki = await prepare({ 'content/a/p.md': body('posts/one'), 'content/posts/one.md': '' });
    await wiki.move('content/posts/one', 'content/blog/two');
    assert.equal(await wiki.bodyOf('content/a/p'), body('blog/two'));
});

test('a move names the links that it cannot follow, and breaks none that would still work', async () => {
    const wiki = await prepare({
        'en/01-setup.md': '---\nid: start\n---\n[bare](Glossary.md) [lost](lost.md)',
        'terms/Glossary.md': '# Glossary',
        'intro.md': '---\nslug: /intro\n---\n# Intro',
        'obsidian.md': '[a](01-setup.md)',
        'hugo.md': '[a](/de/setup/)',
        'docusaurus.md': '[a](/docs/en/start) [b](/docs/intro) [c](intro.md)',
        'other/setup.md': '# Another',
        'sound.md': '[a](other/setup) [b](en/01-setup)',
    });
    const { check_links_in } = await wiki.move('en/01-setup', 'guides/setup');
    assert.deepEqual(check_links_in, ['docusaurus', 'hugo', 'obsidian']);
    assert.match(await wiki.bodyOf('guides/setup'), /\(Glossary.md\) \[lost\]\(..\/en\/lost.md\)/);
    assert.equal((await wiki.move('intro', 'basics/intro')).check_links_in, undefined);
    assert.equal(
        await wiki.bodyOf('docusaurus'),
        '[a](/docs/en/start) [b](/docs/intro) [c](basics/intro.md)',
    );

    await stack.sql(
        `INSERT INTO page_links SELECT workspace_id, id, generate_series(1, 50000), '', '', ''
         FROM pages WHERE path = 'hugo'`,
    );
    assert.match((await wiki.ask('move_page', { path: 'hugo', to: 'x' })).message, /Split it/);
});

test('a moved page keeps its own links and its history, and leaves a redirect', async () => {
    const rows = [
        ['[a](b.md) ![i](i.png) [me](a#x)', '[a](../../g/b.md) ![i](../../g/i.png) [me](c#x)'],
        ['[gone](gone) [out](../../src/x.c)', '[gone](../../g/gone) [out](../../../src/x.c)'],
        ['[up](./) [root](/g/b) [[b]]', '[up](../../g/) [root](/g/b) [[b]]'],
    ];
    const wiki = await prepare({
        'g/a.md': blocks(rows, 0),
        'g/b.md': '',
        'g/index.md': '',
        'g/i.png': 'i',
    });
    assert.equal((await wiki.ask('move_page', { path: 'g/a', to: 'g/b.md' })).error, 'conflict');
    await wiki.move('g/a', 'x/y/c');
    assert.equal(await wiki.bodyOf('x/y/c'), blocks(rows, 1));
    assert.equal((await wiki.read('x/y/c', { revision: 1 })).body, blocks(rows, 0));
    const { revisions } = await wiki.ask('get_history', { path: 'g/a' });
    assert.deepEqual(
        revisions.map(({ path, former_path, action }) => [path, former_path, action]),
        [
            ['x/y/c', undefined, 'move_page'],
            ['x/y/c', 'g/a', 'import'],
        ],
    );
    assert.match((await wiki.read('g/a')).outside, /moved/);
    assert.equal((await wiki.ask('append_page', { path: 'g/a', text: 'x' })).moved_to, 'x/y/c');
    await wiki.put('late', '[a](g/a)');
    assert.deepEqual(pathsOf((await wiki.ask('get_links', { path: 'x/y/c' })).back_links), [
        'late',
    ]);
    await wiki.move('x/y/c', 'd');
    assert.equal(await wiki.bodyOf('late'), '[a](d)');
    assert.equal((await wiki.put('g/a', 'anew')).created, true);
    assert.equal(await wiki.bodyOf('g/a'), 'anew');
});

test('wiki links keep their page when names clash, or the move is refused', async () => {
    const wiki = await prepare({
        'Home.md': '---\nup: "[[Café]]"\n---\n[[café]] [[note]] [[read this|Long Name]] [g](g/)',
        'deep/er/Note.md': '',
        'cafe\u0301/Cafe\u0301.md': '',
        'Long-Name.md': '',
        'g/README.md': '',
    });
    await wiki.move('café/Café', 'a/note');
    await wiki.move('Long-Name', 'Short');
    await wiki.move('g/README', 'h/index');
    const body = '---\nup: "[[note]]"\n---\n[[note]] [[deep/er/Note]] [[read this|Short]] [g](h/)';
    assert.equal(await wiki.bodyOf('Home'), body);
    assert.equal((await wiki.ask('move_page', { path: 'a/note', to: 'C#' })).page, 'Home');
    assert.equal((await wiki.read('a/note')).revision, 2);
});

test('media are shown, read in pieces and moved', async () => {
    const picture = seeded('media').bytes(30_000);
    const rows = [
        ['![a](static/i/a%20b.png) ![b](/i/a%20b.png)', '![a](static/c.png) ![b](/c.png)'],
        ['<img src="static/i/a b.png">', '<img src="static/c.png">'],
        ['![[A B.png|200]]', '![[c.png|200]]'],
    ];
    const wiki = await prepare({
        'p.md': blocks(rows, 0),
        'static/i/a b.png': picture,
        'x.pdf': '',
    });
    const path = 'static/i/a b.png';
    assert.equal((await wiki.ask('move_media', { path, to: 'c.pdf' })).error, 'invalid_arguments');
    await wiki.move(path, 'static/c.png', 'move_media');
    assert.equal(await wiki.bodyOf('p'), blocks(rows, 1));
    const { content, structuredContent } = await wiki.call('get_media', { path });
    assert.equal(structuredContent.path, 'static/c.png');
    const data = picture.toString('base64');
    assert.deepEqual(content[1], { type: 'image', mimeType: 'image/png', data });
    const first = await wiki.ask('get_media', { path, base64: true });
    const second = await wiki.ask('get_media', { path, cursor: first.cursor });
    assert.deepEqual([first.base64 + second.base64, second.cursor], [data, undefined]);
    assert.deepEqual((await wiki.ask('get_media', { path: 'c.png' })).suggestions, [
        'static/c.png',
    ]);
    assert.deepEqual(pathsOf((await wiki.ask('get_links', { path: 'static/c.png' })).back_links), [
        'p',
    ]);
});

test('get_links lists both directions, and wanted and orphan pages', async () => {
    const wiki = await prepare({
        'a.md': '[b](b) [b](b.md#x) [no](no) ![i](i.png) `[c](c)` [[Some Day]] [out](../x)',
        'b.md': '# B\n[[d]]',
        'c.md': '[c](c) [b](/b)',
        'e/d.md': '',
        'i.png': '',
    });
    assert.deepEqual((await wiki.ask('get_links', { path: 'a' })).outgoing, [
        { path: '../x', missing: true },
        { path: 'Some Day', missing: true },
        { path: 'b', title: 'B' },
        { path: 'i.png', media: true },
        { path: 'no', missing: true },
    ]);
    async function walk(path, keys) {
        const seen = [];
        for (let result = {}, more = true; more; more = result.cursor) {
            result = await wiki.ask('get_links', { path, limit: 1, cursor: result.cursor });
            assert.equal(result.error, undefined, stack.engine.log());
            seen.push(...keys.flatMap((key) => result[key].map((link) => `${key} ${link.path}`)));
        }
        return seen.join(', ');
    }
    assert.equal(
        await walk('b', ['outgoing', 'back_links']),
        'outgoing e/d, back_links a, back_links c',
    );
    assert.equal(
        await walk(undefined, ['wanted', 'orphans']),
        'wanted Some Day, wanted no, orphans a, orphans c',
    );
    await wiki.put('a', '', { revision: 1 });
    assert.deepEqual((await wiki.ask('get_links')).wanted, []);
});

test('no link is missed in a huge paragraph, or among many pages', async () => {
    const huge = (name) => `${'[](a'.repeat(20_000)} ${`[x](${name}) \`[y](t)\` `.repeat(10_000)}`;
    const linkers = Array.from({ length: 210 }, (_, index) => [`p/${index}.md`, '[t](../t)']);
    const wiki = await prepare({
        't.md': '',
        'huge.md': huge('t'),
        ...Object.fromEntries(linkers),
    });
    const { links_mended, pages_mended } = await wiki.move('t', 'u');
    assert.deepEqual([links_mended, pages_mended], [10_210, 211]);
    assert.ok((await wiki.bodyOf('huge')) === huge('u'));
});

test('JSX that never closes does not hold up a page of the largest size', async () => {
    const wiki = await prepare({});
    const pieces = [`a={require('`, `<a b="<a b='`, '{{< a b="'];
    for (const [index, piece] of pieces.entries()) {
        const body = `<a ${piece.repeat(4e6 / piece.length)}`;
        assert.equal((await wiki.put(`p${index}`, body)).created, true);
    }
});

test('through random moves there and back, every link keeps its target', async () => {
    const random = seeded('moves');
    const folder = () => random.array(random.int(0, 2), () => `${random.pick(['a', 'b c', 'é'])}/`);
    const name = (index) => `${folder().join('')}${random.text(2, 'xé(&% ')}p${index}`;
    const paths = random.array(6, name);
    const escape = (way) =>
        encodeURI(way).replace(/[(&]/g, (c) => `%${c.charCodeAt().toString(16)}`);
    function link(from, to) {
        const relative = posix.relative(posix.dirname(`/${paths[from]}`), `/${paths[to]}`);
        const way = escape(random.pick([relative, `./${relative}`, `/${paths[to]}`]));
        const url = way + random.pick(['', '.md']) + random.pick(['', '#part']);
        return random.pick([`[${to}](${url})`, `![${to}](<${url}> "t")`, `[${to}]: ${url}`]);
    }
    const bodies = paths.map((_, from) => random.array(6, (to) => link(from, to)).join('\n\n'));
    const wiki = await prepare(Object.fromEntries(paths.map((p, i) => [`${p}.md`, bodies[i]])));
    const LINK = /(\[(\d)\](?:\(<?|: ))([^#>)\s]+)/g;
    async function check() {
        for (const [index, path] of paths.entries()) {
            const body = (await wiki.bodyOf(path)).replace(/<.*>/g, (s) =>
                s.replaceAll(' ', '%20'),
            );
            assert.equal(body.replace(LINK, '$1'), bodies[index].replace(LINK, '$1'));
            for (const [, , to, url] of body.matchAll(LINK)) {
                const target = posix.resolve('/', posix.dirname(path), decodeURIComponent(url));
                assert.equal(target.replace(/\.md$/, ''), `/${paths[to]}`, body);
            }
        }
    }
    const moves = random.array(8, (round) => [random.int(0, 5), name(round + 6)]);
    const back = [];
    for (const list of [moves, back]) {
        for (const [index, to] of [...list]) {
            await wiki.move(paths[index], to);
            back.unshift([index, paths[index]]);
            paths[index] = to;
            await check();
        }
    }
});

test('moves and edits side by side lose nothing', async () => {
    const wiki = await prepare({
        'a.md': '[b](b)\n',
        'b.md': '[a](a)\n',
        'c.md': '[a](a) [b](b)\n',
    });
    const append = () => wiki.ask('append_page', { path: 'c', text: 'x\n' });
    await Promise.all([append(), wiki.move('a', 'x/a'), append(), wiki.move('b', 'y/b'), append()]);
    assert.deepEqual(await Promise.all(['x/a', 'y/b', 'c'].map(wiki.bodyOf)), [
        '[b](../y/b)\n',
        '[a](../x/a)\n',
        '[a](x/a) [b](y/b)\nx\nx\nx\n',
    ]);
});
