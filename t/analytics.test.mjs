import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { enterConsole, problemOf } from './lib/console.mjs';
import { seeded, startStack, until } from './lib/harness.mjs';
import { BROWSER, fillViews, REAL_IP, storedViews, untilStored, writeSite } from './lib/views.mjs';

const PAGES = ['index', 'install', 'usage', 'api/index', 'api/calls', '<b>é'];
const FILES = Object.fromEntries(PAGES.map((page) => [`docs/${page}.html`, page]));
const server = (stack) => `
    ${REAL_IP}
    root ${writeSite(stack, { ...FILES, 'docs/logo.jpg': 'x' })};
    mcp_toolsets pages analytics;
    location ^~ /docs/ { mcp_site handbook country=$http_x_country; try_files $uri $uri.html $uri/ =404; }
    location ^~ /app/ { mcp_site other; try_files $uri @app; }
    location ^~ /many/ { mcp_site many; try_files $uri @app; }
    location @app { default_type text/html; return 200 app; }`;

describe('analytics', () => {
    let stack, token, asOwner, handbook, other, many, old;
    before(async () => {
        stack = await startStack({ server, workers: 2 });
        const owner = await stack.addUser();
        [handbook, other, many, old] = await stack.sql(
            `WITH made AS (INSERT INTO workspaces (slug) SELECT unnest($1::text[]) RETURNING id, slug),
             owned AS (INSERT INTO members SELECT made.id, users.id, 'owner' FROM made, users)
             TABLE made`,
            [['handbook', 'other', 'many', 'old']],
        );
        ({ token } = await stack.addToken(owner, { scope: 'mcp:admin' }));
        asOwner = await enterConsole(stack, owner);
    });
    after(() => stack.stop());

    const call = async (tool, args, { slug } = handbook) =>
        (await stack.call(token, tool, { workspace_id: slug, ...args })).json;
    const view = (reader, path, headers, node = stack) =>
        node.http(encodeURI(path), {
            headers: { 'user-agent': BROWSER, 'x-real-ip': reader, ...headers },
        });
    async function visit(reader, paths, headers) {
        for (const path of paths) {
            assert.equal((await view(reader, path, headers)).status, 200);
            // Two workers' views are put in order by the millisecond.
            const now = Date.now();
            await until(() => Date.now() > now, 'the clock');
        }
    }
    const idle = (minutes) =>
        stack.sql('UPDATE open_visits SET last_second = last_second - $1', [60 * minutes]);

    test('pages that people read are counted, and nothing else', async () => {
        const reader = '192.0.2.1';
        for (const agent of [
            undefined,
            'curl/8.5.0',
            'Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)',
            BROWSER.replace('Chrome', 'HeadlessChrome'),
            BROWSER.replace('Linux', 'myBOT'),
        ]) {
            await view(reader, '/docs/usage', { 'user-agent': agent });
        }
        await view(reader, '/docs/logo.jpg');
        await view(reader, '/docs/missing');
        await view(reader, '/docs/usage', { 'sec-purpose': 'prefetch' });
        await stack.http('/docs/usage', { method: 'HEAD', headers: { 'user-agent': BROWSER } });

        await visit(reader, ['/docs/', '/docs/install?token=x', '/docs/usage.html'], {
            'x-country': 'de',
        });
        await visit('2001:db8::2', ['/docs/index.html', '/docs/install.html', '/docs/api/'], {
            'x-country': '<>',
        });
        await visit('192.0.2.3', ['/docs/usage', '/docs/install', '/docs/'], {
            'user-agent': `${BROWSER} CUBOT X30`,
        });
        const { headers } = await view('192.0.2.4', '/docs/');
        assert.equal(headers['set-cookie'], undefined);
        assert.equal(
            (await view('192.0.2.4', '/docs/', { 'if-none-match': headers.etag })).status,
            304,
        );
        await untilStored(stack, handbook, 11);

        const { views, visits, pages } = await call('get_top_pages');
        assert.deepEqual([views, visits], [11, 4]);
        assert.deepEqual(pages, [
            { path: '/docs', views: 5, entries: 3, exits: 2 },
            { path: '/docs/install', views: 3, entries: 0, exits: 0 },
            { path: '/docs/usage', views: 2, entries: 1, exits: 1 },
            { path: '/docs/api', views: 1, entries: 0, exits: 1 },
        ]);
        const { cursor } = await call('get_top_pages', { limit: 3 });
        assert.deepEqual((await call('get_top_pages', { cursor })).pages, pages.slice(3));
    });

    test('journeys say how visits begin, and what surrounds a page', async () => {
        const spelled = ({ journeys }) => journeys.map(({ pages }) => pages.join(' ')).sort();
        assert.deepEqual(spelled(await call('get_page_journeys')), [
            '/docs /docs/install /docs/api',
            '/docs /docs/install /docs/usage',
            '/docs/usage /docs/install /docs',
        ]);
        const around = await call('get_page_journeys', { path: 'install' });
        assert.deepEqual(around.came_from, [
            { path: '/docs', times: 2 },
            { path: '/docs/usage', times: 1 },
        ]);
        assert.deepEqual(
            [around.visits, around.entries, around.exits, around.went_to.length],
            [3, 0, 0, 3],
        );
        assert.ok(spelled(around).every((journey) => journey.startsWith('/docs/install ')));
        assert.equal((await call('get_page_journeys', { path: 'stall' })).visits, 0);
    });

    test('goals and funnels apply to past views, in order, and mark the biggest drop', async () => {
        const goals = {
            Home: 'https://example.com/docs/?a#b',
            Install: 'install.md',
            Usage: '/docs/usage',
            API: '/docs/api/*',
        };
        for (const [name, path] of Object.entries(goals)) {
            assert.ok((await call('create_goal', { name, path })).created);
        }
        await call('create_funnel', { name: 'Start', goals: ['home', 'Install', 'Usage'] });
        const report = await call('get_goal_report');
        assert.deepEqual(
            report.goals.map(({ visits, percent }) => [visits, percent]),
            [
                [4, 100],
                [3, 75],
                [2, 50],
                [1, 25],
            ],
        );
        assert.deepEqual(report.funnels[0].steps, [
            { goal: 'Home', visits: 4, percent: 100, drop_percent: 0 },
            { goal: 'Install', visits: 2, percent: 50, drop_percent: 50, biggest_drop: true },
            { goal: 'Usage', visits: 1, percent: 25, drop_percent: 50 },
        ]);
        assert.deepEqual((await call('get_goal_report', { name: 'start' })).goals, []);
        for (const [tool, args, error] of [
            ['create_goal', { name: 'START', path: '/x' }, 'conflict'],
            ['create_goal', { name: 'x', path: '/a*b' }, 'invalid_arguments'],
            ['create_goal', { name: 'a\nb', path: '/a' }, 'invalid_arguments'],
            ['create_funnel', { name: 'x', goals: ['Home', 'Start'] }, 'not_found'],
            ['delete_goal', { name: 'Home' }, 'conflict'],
            ['get_goal_report', { name: 'x' }, 'not_found'],
            ['get_visitor_activity', { visitor: '192.0.2.1' }, 'invalid_arguments'],
        ]) {
            assert.equal((await call(tool, args)).error, error, JSON.stringify(args));
        }
        assert.equal((await call('delete_goal', { name: 'API' }, other)).error, 'not_found');
        assert.ok((await call('delete_goal', { name: 'API' })).deleted);
    });

    test('a visit ends after 30 idle minutes, and goes on across nodes', async () => {
        const node = await stack.addNode();
        await idle(29);
        await view('192.0.2.1', '/docs/api/calls', {}, node);
        await untilStored(stack, handbook, 12);
        await idle(30);
        await view('192.0.2.1', '/docs/<b>é', { 'x-country': 'DE' }, node);
        await node.nginx.stop();
        await node.engine.stop();
        assert.equal(await storedViews(stack, handbook), 13);

        const { visitors, total_visitors, countries } = await call('get_top_visitors');
        const [{ visitor, views, visits, country }] = visitors;
        assert.deepEqual([total_visitors, views, visits, country], [4, 5, 2, 'DE']);
        assert.deepEqual(countries, [{ country: 'DE', visits: 2 }]);
        const activity = await call('get_visitor_activity', { visitor });
        assert.deepEqual(
            activity.visits.map(({ pages }) => pages.map(({ path }) => path)),
            [['/docs/<b>é'], ['/docs', '/docs/install', '/docs/usage', '/docs/api/calls']],
        );
    });

    test('no address or email is kept or shown, and workspaces share no visitor', async () => {
        await visit('192.0.2.1', ['/app/people/reader@example.com/posts']);
        await untilStored(stack, other, 1);
        const [{ visitor }] = (await call('get_top_visitors', {}, other)).visitors;
        assert.match(visitor, /^[0-9a-f]{16}$/);
        assert.equal((await call('get_visitor_activity', { visitor })).total_visits, 0);
        assert.equal(
            (await call('get_top_pages', {}, other)).pages[0].path,
            '/app/people/[email]/posts',
        );
        const stored = await stack.sql(
            `SELECT b::text FROM view_blocks b UNION ALL SELECT v::text FROM open_visits v
             UNION ALL SELECT p::text FROM site_pages p`,
        );
        assert.doesNotMatch(JSON.stringify(stored), /192\.0\.2|c0000201|example\.com|token/);

        await stack.addPages(handbook, { 'install.md': '# Install' });
        for (const query of [
            'Zebra  crossing',
            'zebra crossing ',
            'install',
            'qq@example.com 192.0.2.1',
        ]) {
            await call('search', { query });
        }
        const { searches } = await call('get_failed_searches');
        assert.deepEqual(
            searches.map(({ query, times }) => [query, times]),
            [
                ['zebra crossing', 2],
                ['[email] [address]', 1],
            ],
        );
        assert.deepEqual((await call('get_failed_searches', {}, other)).searches, []);

        const member = await stack.addUser();
        await stack.addMember(handbook, member, 'editor');
        const { token: theirs } = await stack.addToken(member);
        const args = { workspace_id: 'handbook' };
        await stack.call(theirs, 'search', { ...args, query: 'quokka' });
        const { json } = await stack.call(theirs, 'get_failed_searches', args);
        assert.deepEqual(
            [json.made_by, json.searches.map(({ query }) => query)],
            ['this user', ['quokka']],
        );
    });

    test('reports agree with a plain count, through an outage and merged blocks', async () => {
        const random = seeded('views');
        const trails = Array.from({ length: 12 }, () =>
            Array.from({ length: random.int(1, 8) }, () => `/many/${random.int(0, 4)}`),
        );
        await until(async () => (await stack.http('/many/0')).status === 200, 'the site');
        await stack.engine.stop();
        await Promise.all(trails.map((paths, n) => visit(`198.51.100.${n}`, paths)));
        await stack.engine.start();
        await stack.ready();
        await untilStored(stack, many, trails.flat().length);
        await stack.sql(
            `SELECT add_view_block($1, current_date + 1, '\\x00000000', '\\xffffffff', '\\x00000000', '', '')`,
            [many.id],
        );

        const count = (list, path) => list.filter((seen) => seen === path).length;
        const { pages } = await call('get_top_pages', {}, many);
        assert.equal(pages.length, new Set(trails.flat()).size);
        for (const { path, views, entries, exits } of pages) {
            const lists = [
                trails.flat(),
                trails.map((paths) => paths[0]),
                trails.map((paths) => paths.at(-1)),
            ];
            assert.deepEqual(
                [views, entries, exits],
                lists.map((list) => count(list, path)),
            );
        }
        const steps = ['/many/0', '/many/1', '/many/0'];
        await call('create_goal', { name: steps[0], path: steps[0] }, many);
        await call('create_goal', { name: steps[1], path: steps[1] }, many);
        await call('create_funnel', { name: 'Loop', goals: steps }, many);
        const depths = trails.map((paths) =>
            paths.reduce((depth, path) => depth + (path === steps[depth]), 0),
        );
        assert.deepEqual(
            (await call('get_goal_report', {}, many)).funnels[0].steps.map(({ visits }) => visits),
            steps.map((_, step) => depths.filter((depth) => depth > step).length),
        );
    });

    test('views whose commit was never acknowledged are counted once', async () => {
        const before = await storedViews(stack, other);
        const awaitStandby = async (name) => {
            await stack.sql(`ALTER SYSTEM SET synchronous_standby_names = '${name}'`);
            await stack.sql('SELECT pg_reload_conf()');
        };
        // A commit that waits for a standby has happened, whatever becomes of its connection.
        const waiting = `FROM pg_stat_activity WHERE wait_event = 'SyncRep'
            AND pid IN (SELECT pid FROM pg_locks WHERE relation = 'view_blocks'::regclass)`;
        await awaitStandby('absent');
        try {
            await until(
                async () =>
                    (await stack.sql(`SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'`))
                        .length,
                'commits to wait',
            );
            await visit('192.0.2.9', ['/app/once']);
            await until(async () => (await stack.sql(`SELECT ${waiting}`)).length, 'the batch');
            await visit('192.0.2.9', ['/app/later']);
            await stack.sql(`SELECT pg_terminate_backend(pid) ${waiting}`);
        } finally {
            await awaitStandby('');
        }
        await until(async () => (await storedViews(stack, other)) >= before + 2, 'both views');
        await stack.ready();
        const { pages } = await call('get_top_pages', {}, other);
        const viewsOf = (name) => pages.find(({ path }) => path === `/app/${name}`)?.views;
        assert.deepEqual(['once', 'later'].map(viewsOf), [1, 1]);
    });

    test('a period has its own days, and old views are deleted', async () => {
        await fillViews(stack, old, { views: 60_000, days: 3, pages: 50 });
        assert.equal(
            (await stack.sql('SELECT FROM view_blocks WHERE workspace_id = $1', [old.id])).length,
            4,
        );
        const viewsIn = async (days) => (await call('get_top_pages', { days }, old)).views;
        assert.deepEqual(
            [await viewsIn(1), await viewsIn(2), await viewsIn(30)],
            [20_000, 40_000, 60_000],
        );
        const [{ visitor, visits }] = (await call('get_top_visitors', {}, old)).visitors;
        assert.equal((await call('get_visitor_activity', { visitor }, old)).total_visits, visits);

        await stack.cli('settings', 'set', 'analytics_days', '1');
        await stack.sql("INSERT INTO jobs (kind, subject, run_at) VALUES ('views', '', now())");
        await until(async () => (await viewsIn(30)) === 40_000, 'the oldest day to go');
    });

    test('a deleted page’s number is given out again, and none past the limit', async () => {
        const numbers = async (paths, day = 0) =>
            (
                await stack.sql('SELECT number_pages($1, $2, current_date + $3::int, 53) AS n', [
                    old.id,
                    paths,
                    day,
                ])
            )
                .map(({ n }) => n)
                .sort((a, b) => a - b);
        assert.deepEqual(await numbers(['/gone'], -9), [51]);
        await stack.sql("INSERT INTO jobs (kind, subject, run_at) VALUES ('views', '', now())");
        await until(async () => (await stack.sql('TABLE free_page_numbers')).length, 'retention');
        assert.deepEqual(await numbers(['/a', '/b']), [51, 52]);
        assert.deepEqual(await numbers(['/a', '/b', '/c', '/d']), [0, 51, 52, 53]);
    });

    test('the console shows each report, with paths as text, and keeps goals', async () => {
        const [{ visitor }] = (await call('get_top_visitors')).visitors;
        const workspace = 'handbook';
        for (const [query, expected] of [
            [{}, /<svg class="chart".*&lt;b&gt;é/s],
            [{ report: 'paths', path: '/docs/install' }, /3 visits reached/],
            [{ report: 'audience' }, new RegExp(visitor)],
            [{ report: 'activity', visitor }, /&lt;b&gt;é/],
            [{ report: 'conversions' }, /Install<\/bdi> <span class="badge danger">biggest drop/],
            [{ report: 'gaps' }, /zebra crossing/],
        ]) {
            assert.match((await asOwner.open('analytics', { workspace, ...query })).text, expected);
        }
        await asOwner.act('analytics/goal', { workspace, name: 'Calls', path: 'api/calls' });
        await asOwner.act('analytics/funnel', {
            workspace,
            funnel: 'Deep',
            steps: 'Home\r\nCalls\r\n',
        });
        assert.equal(
            (await call('get_goal_report', { name: 'Deep' })).funnels[0].steps[1].visits,
            1,
        );
        assert.match(
            problemOf(await asOwner.post('analytics/remove', { workspace, goal: 'Calls' })),
            /funnel first/,
        );
    });
});
