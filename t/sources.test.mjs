import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, afterEach, before, beforeEach, describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { enterConsole, problemOf } from './lib/console.mjs';
import { startStack, until } from './lib/harness.mjs';
import {
    GITHUB_TOKEN,
    contentOf,
    redirect,
    sourcesIni,
    startGitHub,
    startWebsite,
    typed,
} from './lib/sources.mjs';

const links = (...hrefs) => hrefs.map((href) => `<a href="${href}">link</a>`).join(' ');

describe('sources', () => {
    let stack, github, site, user, workspace, token, owner;
    const tryCall = (tool, args, as = token) =>
        stack.call(as, tool, { workspace_id: workspace.slug, ...args });
    const errorOf = async (...args) => (await tryCall(...args)).json?.error;
    const form = (fields) => ({ workspace: workspace.slug, ...fields });
    const read = async (source, path) => contentOf(await tryCall('read_source', { source, path }));
    const page = async (path) => contentOf(await call('get_page', { path }));
    const paths = async (under) =>
        (await call('list_pages', { under })).json.pages.map(({ path }) => path);
    const described = async (name) =>
        (await call('list_sources')).json.sources.find((source) => source.name === name);
    const blobRequests = () => github.take().filter((url) => url.includes('/blobs/'));

    async function call(...args) {
        const result = await tryCall(...args);
        assert.ok(!result.isError, result.text);
        return result;
    }

    async function settled(name) {
        const sql = 'SELECT FROM sources WHERE name = $1 AND (is_syncing OR due_at <= now())';
        await until(async () => (await stack.sql(sql, [name])).length === 0, 'the sync to end');
        return (await described(name)).mirror;
    }

    async function mirror(url, name, more, as = token) {
        await call('connect_source', { url, name, mirror: true, ...more }, as);
        return settled(name);
    }

    async function sync(source) {
        await call('configure_source', { source, sync: true });
        return settled(source);
    }

    async function passTime() {
        await stack.sql('UPDATE sources SET due_at = now() WHERE due_at IS NOT NULL');
        const due = `SELECT FROM jobs WHERE kind LIKE 'source %' AND (run_at <= now() OR attempts > 0)`;
        await stack.sql(`UPDATE jobs SET run_at = now() WHERE kind LIKE 'source %'`);
        await until(async () => (await stack.sql(due)).length === 0, 'the jobs to run');
    }

    before(async () => {
        github = await startGitHub();
        stack = await startStack({
            ini: sourcesIni(github, 'max_pages = 25'),
            server: 'mcp_toolsets pages sources;',
        });
        ({ user, workspace, token } = await stack.addTenant({ scope: 'mcp:admin' }));
        owner = await enterConsole(stack, user);
    });
    beforeEach(async () => {
        site = await startWebsite();
        github.intercept = undefined;
        github.take();
        await stack.sql('DELETE FROM sources');
    });
    afterEach(() => site.close());
    after(() => {
        github.close();
        return stack.stop();
    });

    test('a source is proved readable first, and its token is never shown', async () => {
        const { url } = github.add('acme/Secret.Docs', { 'a.md': 'A' }, { isPrivate: true });
        assert.equal(await errorOf('connect_source', { url }), 'not_found');
        assert.equal((await tryCall('connect_source', { url, token: 'wrong' })).json.status, 401);
        assert.equal(await errorOf('connect_source', { url: site.url }), 'not_found');
        const misplaced = { url: `${site.url}/a`, token: GITHUB_TOKEN };
        assert.equal(await errorOf('connect_source', misplaced), 'invalid_arguments');
        const cloned = { url: url.replace('//', `//git:${GITHUB_TOKEN}@`) };
        assert.equal(await errorOf('connect_source', cloned), 'invalid_arguments');
        assert.deepEqual((await call('list_sources')).json.sources, []);

        const { json } = await call('connect_source', { url: `${url}.git`, token: GITHUB_TOKEN });
        const source = 'secret-docs';
        assert.deepEqual([json.name, json.url, json.has_token], [source, url, true]);
        assert.equal(await errorOf('connect_source', { url, token: GITHUB_TOKEN }), 'conflict');
        assert.equal(await errorOf('configure_source', { source, token: 'wrong' }), 'http_error');
        assert.ok((await stack.tryCli('key', 'reseal')).code === 0);
        assert.equal(await read(source, 'a.md'), 'A');
        const seen = JSON.stringify([
            await stack.ledger(workspace),
            await stack.sql(`SELECT s::text, encode(sealed_token, 'escape') FROM sources s`),
            (await owner.open('sources', form())).text,
            stack.engine.log(),
            site.requests,
        ]);
        assert.ok(!seen.includes(GITHUB_TOKEN));

        const stranger = await stack.addTenant();
        const args = { workspace_id: stranger.workspace.slug, source: json.id };
        assert.equal(
            (await stack.call(stranger.token, 'read_source', args)).json.error,
            'not_found',
        );
        await call('configure_source', { source, token: '' });
        assert.equal(await errorOf('read_source', { source }), 'not_found');
    });

    test('read_source reads files, whole folders and every page of issues', async () => {
        const many = Array.from({ length: 1100 }, (_, n) => [`docs/many/${n}.txt`, '']);
        const files = {
            'top.md': 'Outside',
            'docs/é #1.md': '\ufeffCafé\r\n'.padEnd(200, '.'),
            'docs/big.txt': 'x'.repeat(2 ** 20 + 1),
            'docs/logo.png': Buffer.from([0x89, 0, 0xff]),
            ...Object.fromEntries(many),
        };
        const repo = github.add('acme/read', files, { branch: 'release/2' });
        await call('connect_source', { url: `${repo.url}/tree/release/2/docs` });
        assert.equal(await read('read'), 'é #1.md\nbig.txt\nlogo.png\nmany/\n');
        assert.equal(await read('read', '/é #1.md'), files['docs/é #1.md'].slice(1));
        assert.match(await read('read', 'big.txt'), /^x{31000}/);
        assert.equal((await read('read', 'many')).split('\n').length, 1101);
        assert.match(await read('read', '../top.md'), /invalid_arguments/);
        assert.match(await read('read', 'logo.png'), /unsupported_type/);
        repo.issues = Array.from({ length: 250 }, (_, n) => ({ number: n + 1, title: 'Typo' }));
        repo.issues[0].pull_request = {};
        const issues = contentOf(await call('read_source', { source: 'read', issues: true }));
        assert.match(issues, /^#250 Typo\n(#\d+ Typo\n){247}#2 Typo\n$/);
    });

    test('redirects are followed, and a token goes to no other host', async () => {
        const old = github.add('acme/old', { 'a.md': 'Old' });
        await call('connect_source', { url: old.url, token: GITHUB_TOKEN });
        const renamed = github.add('acme/new', { 'a.md': 'New' }, { isPrivate: true });
        old.movedTo = `${github.url}/repos/acme/new`;
        assert.equal(await read('old', 'a.md'), 'New');
        await call('create_issue', { title: 'Moved', body: '' });
        assert.equal(renamed.issues.length, 1);

        old.movedTo = site.url;
        assert.match(await read('old', 'a.md'), /not_found/);
        assert.equal(await errorOf('create_issue', { title: 'A', body: '' }), 'http_error');
        await stack.engine.reload(sourcesIni(site));
        assert.match(await read('old', 'a.md'), /source_paused/);
        await stack.engine.reload(stack.options.ini);
        const sent = site.requests.map(({ url, headers }) => [url, headers.authorization]);
        assert.deepEqual(sent, [['/contents/a.md', undefined]]);
    });

    test('create_issue files one issue, and says when it cannot tell', async () => {
        const issue = { title: 'Typo “here”', body: 'Line 2', labels: ['docs'] };
        assert.equal(await errorOf('create_issue', issue), 'not_found');
        const repo = github.add('acme/issues', { 'a.md': 'A' });
        await call('connect_source', { url: repo.url });
        assert.equal(await errorOf('create_issue', issue), 'forbidden');
        await call('configure_source', { source: 'issues', token: GITHUB_TOKEN });
        const { json } = await call('create_issue', issue);
        assert.deepEqual(
            [json.number, json.url, json.labels],
            [1, `${repo.url}/issues/1`, ['docs']],
        );
        assert.deepEqual([repo.issues[0].title, repo.issues[0].body], [issue.title, issue.body]);

        github.take();
        github.intercept = (request) => request.socket.destroy() && [500, {}];
        assert.equal(await errorOf('create_issue', issue), 'outcome_unknown');
        assert.equal(github.take().length, 1);
        github.intercept = () => [422, { message: 'Validation Failed' }];
        assert.equal(await errorOf('create_issue', issue), 'http_error');
    });

    test('a mirror follows its repository, and a partial sync deletes nothing', async () => {
        const files = {
            'README.md': '\ufeff# Zebra\r\n',
            'a/one.md': 'One',
            'a/b/two.MDX': Buffer.from('\ufeffTwö', 'utf16le'),
            'a/latin.md': Buffer.from('caf\xe9', 'latin1'),
            'mine.md': 'Theirs',
            '.github/hidden.md': 'Hidden',
            'main.c': 'int main;',
        };
        const repo = github.add('acme/wiki', files, { maxTree: 3 });
        await call('put_page', { path: 'wiki/mine', body: 'Mine' });
        await stack.sql(`INSERT INTO subscribers (workspace_id, events, adopter_id)
            SELECT workspace_id, '{workspace.indexed}', user_id FROM members WHERE role = 'owner'`);
        const first = await mirror(repo.url, 'wiki');
        assert.deepEqual(await stack.sql('SELECT data FROM outbox'), [
            { data: { cause: 'sync', source: 'wiki', error: null } },
        ]);
        const all = ['wiki/README', 'wiki/a/b/two', 'wiki/a/one', 'wiki/mine'];
        assert.deepEqual([first.state, first.pages, await paths('wiki')], ['synced', 3, all]);
        assert.deepEqual(first.problems.map(({ item }) => item).sort(), [
            '/a/latin.md',
            '/mine.md',
        ]);
        assert.deepEqual(await Promise.all(all.map(page)), ['# Zebra\r\n', 'Twö', 'One', 'Mine']);
        assert.equal((await call('search', { query: 'zebra' })).json.results[0].path, all[0]);

        for (const name of ['a/latin.md', 'mine.md', 'README.md']) {
            delete files[name];
        }
        files['a/one.md'] = 'Uno';
        github.intercept = ({ url }) => (url.includes('/blobs/') ? [502, {}] : undefined);
        const partial = await sync('wiki');
        assert.deepEqual([partial.state, await paths('wiki')], ['failed', all]);
        assert.match(
            (await owner.open('sources', form())).text,
            /HTTP 502\)\. Nothing was deleted.*a problem: 1<.*one\.md/s,
        );

        github.intercept = undefined;
        github.take();
        assert.equal((await sync('wiki')).state, 'synced');
        assert.equal(blobRequests().length, 1);
        assert.deepEqual([await paths('wiki'), await page('wiki/a/one')], [all.slice(1), 'Uno']);

        await call('configure_source', { source: 'wiki', mirror_to: 'moved' });
        await settled('wiki');
        assert.deepEqual(await paths('wiki'), ['wiki/mine']);
        await call('configure_source', { source: 'wiki', mirror: false });
        await call('append_page', { path: 'moved/a/one', text: 'Edited' });
        await call('configure_source', { source: 'wiki', mirror_to: 'moved' });
        assert.equal((await settled('wiki')).pages, 1);
        await call('configure_source', { source: 'wiki', remove: true, delete_pages: true });
        assert.deepEqual(await paths('moved'), ['moved/a/one']);
    });

    test('a private repository is mirrored in public only if an owner allows it', async () => {
        const set = (flag) => stack.tryCli('workspace', 'set', workspace.slug, flag);
        const repo = github.add('acme/closed', { 'a.md': 'Open' });
        const source = 'closed';
        await set('--public');
        await mirror(repo.url, source, { token: GITHUB_TOKEN });
        Object.assign(repo, { isPrivate: true, files: { 'a.md': 'Secret' } });
        assert.match((await sync(source)).error, /is private/);
        assert.equal(await page('closed/a'), 'Open');
        await call('configure_source', { source, remove: true });

        const asked = { url: repo.url, token: GITHUB_TOKEN };
        assert.equal(await errorOf('connect_source', { ...asked, mirror: true }), 'forbidden');
        await call('connect_source', asked);
        assert.equal(await errorOf('configure_source', { source, mirror_to: 'x' }), 'forbidden');
        await set('--private');
        await call('configure_source', { source, mirror: true });
        assert.equal((await settled(source)).state, 'synced');
        assert.match((await set('--public')).stderr, /private sources \(closed\)/);
        assert.deepEqual(await stack.sql('SELECT FROM workspaces WHERE is_public'), []);

        await owner.act('sources/publish', form({ source, allow: 'yes' }));
        assert.equal((await set('--public')).code, 0);
        assert.equal((await sync(source)).state, 'synced');
        assert.match(problemOf(await owner.post('sources/publish', form({ source }))), /public/);
        await set('--private');
    });

    test('an intranet site and an Enterprise repository are private too', async (t) => {
        const setPublic = (value) => stack.sql('UPDATE workspaces SET is_public = $1', [value]);
        t.after(() => setPublic(false));
        site.pages['/'] = '<h1>Salaries</h1>';
        const repo = github.add('acme/staff', { 'a.md': 'Salaries' }, { isEnterprise: true });
        for (const [name, { url }] of Object.entries({ intranet: site, staff: repo })) {
            await setPublic(true);
            assert.equal(await errorOf('connect_source', { url, mirror: true }), 'forbidden');
            await setPublic(false);
            await mirror(url, name);
        }
        const { stderr } = await stack.tryCli('workspace', 'set', workspace.slug, '--public');
        assert.match(stderr, /private sources \(intranet, staff\)/);
    });

    test('only an owner can revive the token of a connection that has ended', async () => {
        const agent = await stack.addToken(user, { scope: 'mcp:admin' });
        const { url } = github.add('acme/left', { 'a.md': 'A' }, { isPrivate: true });
        await call('connect_source', { url, token: GITHUB_TOKEN }, agent.token);
        await stack.cli('token', 'revoke', agent.id);
        assert.equal(await errorOf('configure_source', { source: 'left' }), 'source_paused');
        await call('configure_source', { source: 'left', token: GITHUB_TOKEN });
        assert.equal(await read('left', 'a.md'), 'A');
    });

    test('the search for sitemaps reads each once, and keeps none', async () => {
        const large = gzipSync(`<urlset><!--${' '.repeat(4 << 20)}--></urlset>`);
        const names = Array.from({ length: 10 }, (_, n) => `/map${n}`);
        site.pages['/'] = '<h1>Home</h1>';
        site.pages['/robots.txt'] = { body: names.map((name) => `Sitemap: ${name}\n`).join('') };
        for (const name of names) {
            site.pages[name] = redirect(`${name}a`);
            site.pages[`${name}a`] = redirect(`${name}b`);
            site.pages[`${name}b`] = typed('application/gzip', large);
        }
        const peakMiB = () =>
            readFileSync(`/proc/${stack.engine.pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1] /
            1024;
        const earlier = peakMiB();
        assert.equal((await call('connect_source', { url: site.url })).json.kind, 'crawl');
        assert.ok(peakMiB() - earlier < 400, `${peakMiB() - earlier} MiB`);
    });

    test('with no token, files come from the raw host unless they are stale there', async () => {
        const repo = github.add('acme/open', { 'a b.md': 'Fresh', 'c.md': 'New' });
        site.pages['/acme/open/HEAD/a%20b.md'] = { body: 'Fresh' };
        site.pages['/acme/open/HEAD/c.md'] = { body: 'Stale' };
        await stack.engine.reload(sourcesIni(github, `github_raw = ${site.url}`));
        await mirror(repo.url, 'open');
        await stack.engine.reload(stack.options.ini);
        assert.deepEqual([await page('open/a b'), await page('open/c')], ['Fresh', 'New']);
        assert.equal(blobRequests().length, 1);
    });

    test('no way of writing changes a mirrored page', async () => {
        const repo = github.add('acme/fixed', { 'a.md': 'First' });
        await mirror(repo.url, 'fixed');
        const body = (repo.files['a.md'] = '# A\n\nSee [notes](../notes.md).\n');
        await sync('fixed');
        await call('put_page', { path: 'notes', body: 'Notes' });
        const path = 'fixed/a';
        for (const [tool, args] of [
            ['put_page', { path, body: 'B' }],
            ['put_page', { path: '/fixed/a.md', body, revision: 2 }],
            ['append_page', { path, text: 'B' }],
            ['edit_page', { path, edits: [{ old: 'See', new: 'Read' }] }],
            ['insert_section', { path, heading: 'A', text: '## B' }],
            ['delete_page', { path }],
            ['move_page', { path, to: 'elsewhere' }],
            ['move_page', { path: 'notes', to: path }],
            ['write_docs', { message: 'B', files: [{ path, body: 'B', revision: 2 }] }],
        ]) {
            assert.equal(await errorOf(tool, args), 'source_read_only', tool);
        }
        const moved = await call('move_page', { path: 'notes', to: 'archive/notes' });
        assert.equal(moved.json.pages_mended, 0);
        await assert.rejects(stack.addPages(workspace, { 'fixed/a.md': 'B' }), /mirrored/);
        const fields = form({ id: path, revision: 1, latest: 2, confirm: 'yes' });
        for (const action of ['pages/revert', 'pages/purge']) {
            assert.match(problemOf(await owner.post(action, fields)), /mirrored/);
        }
        await call('delete_page', { path: 'archive/notes' });
        const deleted = await owner.open('pages/deleted', form({ q: 'archive' }));
        const id = deleted.text.match(/name="id" value="([^"]*)"/)[1];
        const restored = await owner.post('pages/restore', form({ id, to: path }));
        assert.match(problemOf(restored), /another page has that path/i);
        await owner.act('pages/purge-revisions', fields);
        assert.equal(await page(path), body);
        assert.equal((await described('fixed')).mirror.pages, 1);
    });

    test('a crawl keeps to its folder and robots.txt, and asks what has changed', async () => {
        const hrefs = ['a.html#x', 'old', 'index.html', 'closed', 'broken', '?page=2', '/blog'];
        const start = `<title>Start *</title><nav>${links(...hrefs)}</nav><p>Welcome`;
        Object.assign(site.pages, {
            '/robots.txt': { body: 'User-agent: *\nDisallow: /docs/closed\nCrawl-delay: 0.05' },
            '/docs': redirect('/docs/', 301),
            '/docs/': start,
            '/docs/index.html': start,
            '/docs/a.html': `<h1>A</h1>${links('caf%C3%A9/')}`,
            '/docs/caf%C3%A9/': '<h1>Café</h1>',
            '/docs/old': redirect('/docs/new', 301),
            '/docs/new': '<h1>New</h1>',
        });
        const first = await mirror(`${site.url}/docs`, 'web');
        const all = ['web/a', 'web/café/index', 'web/index', 'web/new'];
        assert.deepEqual([first.state, await paths('web')], ['synced', all]);
        assert.match(first.problems.map(({ problem }) => problem).join('\n'), /^[^\n]*robots.*$/);
        assert.match(await page('web/index'), /^# Start \\\*\n\nWelcome\n?$/);
        assert.ok(site.requests.at(-1).at - site.requests.at(-3).at >= 100);
        assert.doesNotMatch(site.take().join(), /closed|blog|page=/);
        assert.match(await read('web', '/a.html'), /# A/);
        assert.match(await read('web', '../blog'), /invalid_arguments/);

        delete site.pages['/docs/new'];
        site.pages['/docs/caf%C3%A9/'] = '<h1>Tea</h1>';
        await sync('web');
        assert.ok(
            site.requests.findLast(({ url }) => url === '/docs/a.html').headers['if-none-match'],
        );
        assert.deepEqual(await paths('web'), all.slice(0, 3));
        assert.match(await page('web/café/index'), /Tea/);

        site.pages = {};
        assert.equal((await sync('web')).state, 'failed');
        assert.deepEqual(await paths('web'), all.slice(0, 3));
    });

    test('a site under maintenance changes no page, and only its own answer deletes one', async () => {
        const names = ['a', 'b', 'c'];
        const pages = Object.fromEntries(names.map((name) => [`/${name}`, `<h1>${name}</h1>`]));
        site.pages = { ...pages, '/': `<h1>Home</h1>${links(...names)}` };
        await mirror(site.url, 'kept');
        const texts = async () => Promise.all((await paths('kept')).map(page));
        const before = await texts();
        assert.equal(before.length, 4);
        for (const answer of [{ status: 404 }, '<h1>Back soon</h1>', redirect('/down', 301)]) {
            site.pages = Object.fromEntries(['', ...names].map((name) => [`/${name}`, answer]));
            assert.equal((await sync('kept')).state, 'failed');
            assert.deepEqual(await texts(), before);
        }

        site.pages = {
            '/': '<h1>No links</h1>',
            '/a': '<h1>New</h1>',
            '/b': typed('application/json', '{}'),
        };
        assert.equal((await sync('kept')).problems[0].item, `${site.url}/b`);
        assert.deepEqual((await texts()).join('').match(/\w[\w ]*/g), ['New', 'b', 'No links']);
    });

    test('a maintenance page that varies by address replaces nothing, and real changes do', async () => {
        const facts = {
            back: 'Restore from tape',
            keys: 'Rotate them yearly',
            'sign-in': 'Use a passkey',
        };
        const serveAs = (pageOf) => {
            const paths = Object.keys(facts).map(
                (name) => `<url><loc>${site.url}/v/${name}</loc></url>`,
            );
            site.pages = {
                '/v/sitemap.xml': typed('text/xml', `<urlset>${paths.join('')}</urlset>`),
            };
            Object.entries(facts).forEach(
                ([name, fact], n) => (site.pages[`/v/${name}`] = pageOf(name, fact, n)),
            );
        };
        const layout = (
            title,
            text,
            footer = 'Written by the platform team for everyone who runs our services',
        ) => `<h1>${title}</h1><p>${text}</p><p>${footer}</p>`;
        const titles = ['Backups', 'Secrets', 'Accounts'];
        serveAs((name, fact, n) => layout(titles[n], fact));
        await mirror(`${site.url}/v/sitemap.xml`, 'varied');
        const texts = async () => Promise.all((await paths('varied')).map(page));
        const before = await texts();
        assert.equal(before.length, 3);
        for (const notice of [
            (name) => `<h1>Back soon</h1><p>${site.url}/v/${name} is down for maintenance.</p>`,
            (name, fact, n) => `<h1>Down for maintenance</h1><p>Request 8f3a${n}c at 10:0${n}</p>`,
            (name, fact, n) => layout(titles[n], 'Back soon'),
        ]) {
            serveAs(notice);
            assert.equal((await sync('varied')).state, 'failed');
            assert.deepEqual(await texts(), before);
        }
        serveAs((name, fact, n) => layout(titles[n], fact, 'A new footer'));
        await sync('varied');
        assert.ok((await texts()).every((text) => text.includes('A new footer')));
    });

    test('a token ends with its giver, and syncs wait while a connection is in audit mode', async () => {
        const giver = await stack.addToken(user, { scope: 'mcp:admin' });
        const repo = github.add('acme/lent', { 'a.md': 'One' }, { isPrivate: true });
        await mirror(repo.url, 'lent', { token: GITHUB_TOKEN }, giver.token);
        await call('configure_source', { source: 'lent', schedule: 'daily' });
        const audit = (isOn) =>
            stack.sql('UPDATE grants SET audit_mode = $1 FROM sources WHERE grants.id = grant_id', [
                isOn,
            ]);
        repo.files['a.md'] = 'Two';
        await audit(true);
        await passTime();
        assert.equal((await described('lent')).mirror.state, 'paused');
        assert.deepEqual([await page('lent/a'), await read('lent', 'a.md')], ['One', 'Two']);
        await audit(false);
        await stack.cli('token', 'revoke', giver.id);
        assert.match(await read('lent', 'a.md'), /source_paused/);
        await owner.act('sources/adopt', form({ source: 'lent' }));
        await settled('lent');
        assert.equal(await page('lent/a'), 'Two');
    });

    test('sites that hang hold up no other kind of job', async () => {
        site.pages['/robots.txt'] = () => {};
        await stack.sql(
            `WITH made AS (
                 INSERT INTO workspaces (slug) SELECT 'slow' || generate_series(1, 4) RETURNING id
             ), owned AS (
                 INSERT INTO members SELECT made.id, users.id, 'owner' FROM made, users
                 WHERE email = $2 RETURNING *
             ), added AS (
                 INSERT INTO sources (workspace_id, id, name, url, scope, adopted_by, mirror_to, due_at)
                 SELECT workspace_id, workspace_id, 's', $1, $1, user_id, 's', now() FROM owned RETURNING id
             )
             INSERT INTO jobs (kind, subject) SELECT 'source sync', id FROM added`,
            [site.url, user.email],
        );
        await until(() => site.requests.length >= 3, 'the syncs to hang');
        await stack.sql(`UPDATE jobs SET run_at = now() WHERE kind = 'recheck'`);
        const due = `SELECT FROM jobs WHERE kind = 'recheck' AND run_at <= now()`;
        await until(async () => (await stack.sql(due)).length === 0, 'a slow job to run');
        assert.equal(site.requests.length, 3);
        await stack.sql(`DELETE FROM workspaces WHERE slug LIKE 'slow_'`);
    });

    test('sitemaps are found and read, and a sync stops at max_pages', async () => {
        const entry = (path) => `<url><lastmod>2020-01-01</lastmod><loc>${path}</loc></url>`;
        const urlset = (...list) =>
            `<?xml version="1.0"?>\n<urlset>${list.map((p) => entry(site.url + p)).join('')}</urlset>`;
        const publish = (xml) =>
            (site.pages['/m.xml.gz'] = typed('application/gzip', gzipSync(xml)));
        const index = `<sitemapindex><sitemap><loc><![CDATA[${site.url}/m.xml.gz]]></loc></sitemap></sitemapindex>`;
        Object.assign(site.pages, {
            '/robots.txt': { body: `Sitemap: ${site.url}/index.xml` },
            '/index.xml': typed('application/xml', index),
            '/': `<h1>Home</h1>${links('/unlisted')}`,
            '/p?a=1&b=2': '<h1>P</h1>',
        });
        publish(urlset('/', '/p?a=1&amp;b=2'));
        await mirror(site.url, 'map');
        const all = ['map/index', 'map/p-a=1&b=2'];
        assert.deepEqual([(await described('map')).kind, await paths('map')], ['sitemap', all]);
        assert.ok((await read('map', 'm.xml.gz')).includes(`- ${site.url}/p?a=1&b=2\n`));

        site.take();
        publish(urlset('/', ...Array.from({ length: 40 }, (_, n) => `/gone/${n}`)));
        assert.match((await sync('map')).error, /more than 25 items/);
        assert.equal(site.take().length, 24);
        publish(urlset('/').slice(0, -5));
        assert.match((await sync('map')).error, /not a whole sitemap/);
        assert.deepEqual(await paths('map'), all);
    });

    test('a workspace syncs one source at a time', async () => {
        const urls = ['one', 'two'].map((name) => github.add(`acme/${name}`, { 'a.md': name }).url);
        const jobs = `SELECT max(id)::int AS id FROM jobs WHERE kind = 'source sync'`;
        let release;
        github.intercept = ({ url }) =>
            url.includes('one/git/blobs/') ? new Promise((done) => (release = done)) : undefined;
        await call('connect_source', { url: urls[0], mirror: true });
        await until(() => release);
        await call('connect_source', { url: urls[1], mirror: true });
        const [asked] = await stack.sql(jobs);
        await until(async () => (await stack.sql(jobs))[0].id > asked.id, 'it to be put off');
        assert.equal((await described('two')).mirror.items_found, 0);
        release();
        assert.deepEqual([(await settled('one')).pages, (await settled('two')).pages], [1, 1]);
    });

    test('a source stops with its grant, until an owner adopts it', async () => {
        const agent = await stack.addToken(user, { scope: 'mcp:admin' });
        const repo = github.add('acme/timed', { 'a.md': 'One' });
        const hasty = { url: repo.url, mirror: true, schedule: '1s' };
        assert.equal(await errorOf('connect_source', hasty), 'invalid_arguments');
        const first = await mirror(repo.url, 'timed', { schedule: 'hourly' }, agent.token);
        assert.equal(Date.parse(first.next_at) - Date.parse(first.finished_at), 3600_000);

        // The grant ends while the next sync waits for the file.
        repo.files['a.md'] = 'Two';
        github.intercept = async ({ url }) => {
            if (url.includes('/blobs/')) {
                github.intercept = undefined;
                await stack.cli('token', 'revoke', agent.id);
            }
        };
        await passTime();
        assert.equal(github.intercept, undefined);
        github.take();
        await passTime();
        assert.equal(await errorOf('read_source', { source: 'timed' }), 'source_paused');
        assert.match(
            problemOf(await owner.post('sources/sync', form({ source: 'timed' }))),
            /adopt/,
        );
        assert.deepEqual([github.take(), await page('timed/a')], [[], 'One']);

        await owner.act('sources/adopt', form({ source: 'timed' }));
        await settled('timed');
        assert.equal(await page('timed/a'), 'Two');
        await owner.act('sources/remove', form({ source: 'timed' }));
        await call('append_page', { path: 'timed/a', text: 'Ours now' });
    });

    test('a sync waits out a rate limit, and goes on after a crash', async () => {
        const repo = github.add('acme/limited', { 'a.md': 'A', 'b.md': 'B' });
        const reset = Math.ceil(Date.now() / 1000) + 1800;
        const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset };
        let blobs = 0;
        github.intercept = ({ url }) =>
            url.includes('/blobs/') && ++blobs === 2 ? [403, {}, headers] : undefined;
        await call('connect_source', { url: repo.url, mirror: true });
        await until(async () => (await described('limited')).mirror.state === 'waiting');
        const { next_at, items_done, items_found } = (await described('limited')).mirror;
        assert.ok(Date.parse(next_at) >= reset * 1000);
        assert.equal(items_found - items_done, 1);
        github.take();
        const { json } = await tryCall('read_source', { source: 'limited' });
        assert.deepEqual([json.error, json.retry_after_seconds > 1700], ['rate_limited', true]);
        assert.deepEqual(github.take(), []);

        await stack.engine.kill();
        await stack.engine.start();
        await stack.ready();
        await passTime();
        assert.equal((await settled('limited')).pages, 2);
        assert.equal(github.take().length, 1);
    });
});
