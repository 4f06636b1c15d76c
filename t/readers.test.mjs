import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { enterConsole, problemOf } from './lib/console.mjs';
import { sleep, startStack, until } from './lib/harness.mjs';
import { Visitor } from './lib/oauth.mjs';
import { CLIENT, ScriptedProvider } from './lib/providers.mjs';
import { REAL_IP, writeSite } from './lib/views.mjs';

const PASSWORD = 'correct horse battery';
const FILES = {
    'docs/index.html': 'secret index',
    'docs/guide.html': 'secret guide',
    'docs/site.css': 'secret style',
    'open/index.html': 'open index',
    'open/include.shtml': 'before <!--# include virtual="/docs/guide.html" --> after',
};
const server = (stack) => `
    ${REAL_IP}
    root ${writeSite(stack, FILES)};
    mcp_toolsets core pages site;
    location ^~ /docs/ {
        mcp_site Handbook;
        satisfy any; allow all;
        expires 1h; add_header CDN-Cache-Control max-age=600 always;
        error_page 403 503 =200 /docs/guide.html;
        try_files $uri $uri.html $uri/ @elsewhere;
        location ~ \\.css$ { expires max; }
        location = /docs/said { return 200 "secret words"; }
    }
    location = /docs/logo { mcp_site off; default_type text/plain; alias ${stack.dir}/www/open/index.html; }
    location / { try_files $uri $uri/index.html =404; }
    location @elsewhere { expires 1h; return 200 "secret fallback"; }
    location @gated { mcp_site handbook; return 200 "secret by name"; }
    location ^~ /open/ { mcp_site lobby; ssi on; ssi_types *; }
    location ^~ /typo/ { mcp_site nowhere; }
    location = /by-rewrite { rewrite ^ /docs/guide.html last; }
    location = /by-try-files { try_files /none /docs/guide.html; }
    location = /by-name { try_files /none @gated; }
    location = /by-error { error_page 404 = /docs/guide.html; }
    location ^~ /front/ {
        proxy_pass ${stack.url}/docs/; proxy_cache front; proxy_cache_valid any 1h;
    }
    location ^~ /cached/ {
        mcp_site handbook;
        proxy_pass ${stack.url}/open/; proxy_cache front; proxy_cache_valid any 1h;
    }
    location = /anonymous { mcp; mcp_workspace handbook; mcp_anonymous on; }`;
const GATED = [
    ...['/docs/', '/docs/guide', '/docs/site.css', '/docs/said', '/docs/missing', '/cached/'],
    ...['/by-rewrite', '/by-try-files', '/by-name', '/by-error', '/front/guide.html'],
];

describe('the reader gate', () => {
    let stack, provider, token, asOwner;
    let addresses = 0;
    before(async () => {
        provider = await new ScriptedProvider().start();
        stack = await startStack({
            workers: 2,
            server,
            http: ({ dir }) => `proxy_cache_path ${dir}/cache keys_zone=front:1m;`,
            ini: '[outbound]\nallow_workspace_providers = 127.0.0.1\n',
        });
        const owner = await stack.addUser();
        await stack.addWorkspace(owner, 'handbook');
        await stack.addWorkspace(owner, 'lobby');
        ({ token } = await stack.addToken(owner, { scope: 'mcp:admin' }));
        asOwner = await enterConsole(stack, owner);
    });
    after(async () => {
        provider.close();
        await stack.stop();
    });

    const update = (terms) =>
        stack.call(token, 'update_access', { workspace_id: 'handbook', ...terms });
    const set = (terms, workspace = 'handbook') =>
        asOwner.act('site/access', { workspace, ...terms });
    const close = () => set({ access: 'password', password: PASSWORD });
    const stranger = () => new Visitor(stack, { 'x-real-ip': `192.0.2.${++addresses}` });
    const local = (url) => url.slice(stack.url.length);
    const statusOf = async (path, node = stack) => (await node.http(path)).status;
    const cookieOf = (reader) => [...reader.cookies].map((pair) => pair.join('=')).join('; ');

    async function tryPassword(reader, password, path = '/docs/guide') {
        const form = await reader.get(local((await reader.get(path)).headers.location));
        return reader.submit(form, 'sign-in', { password });
    }

    async function admitted() {
        const reader = stranger();
        assert.equal((await tryPassword(reader, PASSWORD)).status, 303);
        return reader;
    }

    async function approved(terms) {
        const asked = await update(terms);
        assert.equal(asked.json.error, 'approval_required', asked.text);
        await asOwner.act('approval/approve', {
            id: new URL(asked.json.url).searchParams.get('id'),
        });
        const done = await update(terms);
        assert.ok(!done.isError, done.text);
    }

    test('a site is public until it is closed, and one with no workspace is shut', async () => {
        await until(async () => (await statusOf('/docs/guide')) === 200, 'the site');
        const { text, headers } = await stack.http('/docs/guide');
        assert.deepEqual(
            [text, headers['cache-control'], headers['set-cookie']],
            ['secret guide', 'max-age=3600', undefined],
        );
        assert.equal(await statusOf('/typo/'), 503);
        assert.match(stack.nginx.log(), /"nowhere", which is no workspace/);
    });

    test('closing a site also closes its workspace to anonymous callers', async () => {
        await stack.cli('workspace', 'set', 'handbook', '--public');
        const search = () => stack.rpc(undefined, 'tools/list', {}, { path: '/anonymous' });
        assert.equal((await search()).status, 200);
        const { json } = await update({ access: 'password', password: PASSWORD });
        assert.match(json.message, /cache in front.*closed to them too/);
        assert.deepEqual([(await search()).status, await statusOf('/docs/guide')], [401, 303]);
        const stored = JSON.stringify([
            await stack.ledger('handbook'),
            await stack.sql('TABLE site_gates'),
        ]);
        assert.ok(stored.includes('$argon2id$') && !stored.includes(PASSWORD));
    });

    test('no directive of the site, and no cache, leads around the gate', async () => {
        const reader = await admitted();
        for (const path of GATED) {
            const { status, headers } = await reader.get(path);
            assert.deepEqual(
                [status, headers['cache-control'], headers.expires, headers['cdn-cache-control']],
                [200, 'private, no-cache', undefined, undefined],
                path,
            );
            const refused = await stack.http(path);
            assert.deepEqual(
                [
                    refused.status,
                    refused.headers['cache-control'],
                    refused.headers['cdn-cache-control'],
                ],
                [303, 'no-store', undefined],
                path,
            );
            assert.doesNotMatch(refused.text, /secret|open index/, path);
        }
        assert.equal((await stack.http('/docs/said', { body: 'x' })).status, 403);
        assert.deepEqual([await statusOf('/docs'), await statusOf('/docs/logo')], [301, 200]);
        const { text } = await stack.http('/open/include.shtml');
        assert.match(text, /^before .*403.* after$/s);
    });

    test('signing in leads back to the page, and never to another origin', async () => {
        const back = await tryPassword(stranger(), PASSWORD, '/docs/a%20b?x=1&y=%2F');
        assert.equal(back.headers.location, `${stack.url}/docs/a%20b?x=1&y=%2F`);
        for (const next of ['//elsewhere.example', '@elsewhere.example', '/\r\nX: 1']) {
            const { headers } = await stack.http(
                `/_mcp_site/lobby/sign-in?next=${encodeURIComponent(next)}`,
            );
            assert.equal(new URL(headers.location).origin, stack.url);
            assert.equal(headers.x, undefined);
        }
    });

    test('a pass opens one site, and nothing else', async () => {
        const reader = await admitted();
        const pass = reader.cookies.get('ngx_mcp_site_handbook');
        assert.equal((await stack.rpc(pass, 'tools/list')).status, 401);
        const headers = {
            cookie: `${cookieOf(reader)}; ngx_mcp_site_lobby=${pass}; ngx_mcp_session=${pass}`,
        };
        assert.equal((await stack.rpc(undefined, 'tools/list', {}, { headers })).status, 401);
        assert.match((await stack.http('/console/', { headers })).text, /Sign in to continue/);
        await set({ access: 'password', password: PASSWORD }, 'lobby');
        assert.equal((await stack.http('/open/', { headers })).status, 303);
        await set({ access: 'public' }, 'lobby');

        const expired = await admitted();
        await stack.sql('UPDATE site_passes SET expires_at = now()');
        assert.equal((await expired.get('/docs/guide')).status, 303);
    });

    test('signing out ends that pass, and no other', async () => {
        const [leaver, stayer] = [await admitted(), await admitted()];
        const headers = { cookie: cookieOf(leaver) };
        const read = async () => (await stack.http('/docs/guide', { headers })).status;
        const form = await leaver.get('/_mcp_site/handbook/sign-out');
        assert.equal((await leaver.submit(form, 'sign-out', { csrf: 'forged' })).status, 403);
        assert.equal(await read(), 200);
        assert.match((await leaver.submit(form, 'sign-out')).text, /You are signed out/);
        assert.deepEqual([await read(), (await stayer.get('/docs/guide')).status], [303, 200]);
    });

    test('guessing the password is throttled, for that address alone', async () => {
        const guesser = stranger();
        for (let guess = 0; guess < 10; guess++) {
            assert.equal(
                problemOf(await tryPassword(guesser, `guess ${guess}`)),
                'Incorrect password.',
            );
        }
        assert.equal((await tryPassword(guesser, PASSWORD)).status, 429);
        await admitted();
    });

    test('a change of gate has ended old passes on every node when it returns', async () => {
        const other = await stack.addNode();
        for (let round = 0; round < 3; round++) {
            const headers = { cookie: cookieOf(await admitted()) };
            const read = () =>
                Promise.all(
                    [stack, other, stack, other].map(
                        async (node) => (await node.http('/docs/guide', { headers })).status,
                    ),
                );
            assert.deepEqual(await read(), [200, 200, 200, 200]);
            await approved({ access: 'password', password: PASSWORD });
            assert.deepEqual(await read(), [303, 303, 303, 303]);
        }
        await set({ access: 'public' });
        assert.equal(await statusOf('/docs/guide', other), 200);
        assert.ok(!(await update({ access: 'password', password: PASSWORD })).isError);
        await other.engine.kill();
        assert.equal(await statusOf('/docs/guide', other), 503);
        await other.nginx.stop();
    });

    test('a site is said to be closed only when no node can serve it', async () => {
        await set({ access: 'public' });
        const other = await stack.addNode();
        await until(async () => (await statusOf('/docs/guide', other)) === 200, 'the site');
        await other.engine.kill();
        const { json, isError } = await update({ access: 'password', password: PASSWORD });
        assert.deepEqual([isError, json.error], [true, 'not_yet_in_force']);
        assert.equal(await statusOf('/docs/guide'), 303);
        assert.ok(stack.engine.log().includes(`${other.engine.socket} has not heard`));
        const isWarned = async () =>
            /not yet closed/.test((await asOwner.open('site', { workspace: 'handbook' })).text);
        assert.ok(await isWarned());

        // The answer is held up until the worker, which has asked, can no longer read it.
        const blocker = await stack.postgres.connect();
        await blocker.query('BEGIN; LOCK site_passes');
        await other.engine.start();
        const asking = `SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query ~ 'asked'`;
        await until(async () => (await stack.sql(asking)).length, 'the question');
        const signal = (name) => other.nginx.workerPids().forEach((pid) => process.kill(pid, name));
        signal('SIGSTOP');
        try {
            await blocker.end();
            await sleep(200);
            await other.engine.kill();
            assert.ok(await isWarned(), 'an answer that is unread closes nothing');
        } finally {
            signal('SIGCONT');
        }

        await other.engine.start();
        await until(async () => !(await isWarned()), 'the node to hear of it');
        await other.ready();
        await other.engine.kill();
        assert.equal(await statusOf('/docs/guide', other), 503);
        await other.nginx.stop();
    });

    test('whatever could let more people in waits for an owner', async () => {
        const oidc = { access: 'oidc', issuer: `${provider.url}/a`, client_id: CLIENT.id };
        const needsYes = async (terms) => (await update(terms)).json.error === 'approval_required';
        assert.ok(await needsYes({ access: 'public' }));
        assert.ok(await needsYes({ access: 'password', password: 'one that it knows' }));
        assert.ok(await needsYes({ access: 'password', password: PASSWORD }));
        assert.equal(await statusOf('/docs/guide'), 303);
        await approved({ ...oidc, readers: ['example.com', 'group:staff'] });
        assert.ok(await needsYes({ ...oidc, readers: ['*'] }));
        assert.ok(await needsYes({ ...oidc, readers: ['@example.org'] }));
        assert.ok(await needsYes({ ...oidc, readers: ['group:x@example.com'] }));
        assert.ok(
            await needsYes({ ...oidc, issuer: `${provider.url}/b`, readers: ['@example.com'] }),
        );
        assert.ok(!(await update({ ...oidc, readers: ['Reader@Example.com'] })).isError);
        await approved({ access: 'public' });
        assert.equal(await statusOf('/docs/guide'), 200);
        for (const terms of [
            { access: 'password' },
            { access: 'public', password: PASSWORD },
            oidc,
            { ...oidc, readers: ['two words'] },
            { ...oidc, issuer: 'ftp://example.com', readers: ['*'] },
        ]) {
            assert.equal(
                (await update(terms)).json.error,
                'invalid_arguments',
                JSON.stringify(terms),
            );
        }
    });

    test('a provider admits those whom the rules name, in the browser that began', async () => {
        const terms = { access: 'oidc', issuer: `${provider.url}/a`, client_id: CLIENT.id };
        const readers = ['@example.com', 'guest@example.org', 'group:staff'];
        const { json } = await update({ ...terms, client_secret: CLIENT.secret, readers });
        assert.ok(!(await update({ ...terms, readers })).isError);
        assert.ok(!(await stack.sql('TABLE site_gates'))[0].sealed_secret.includes(CLIENT.secret));
        assert.ok(!JSON.stringify(await stack.ledger('handbook')).includes('s3cret'));
        await stack.cli('key', 'reseal');

        async function travel(person, finisher) {
            provider.person = { sub: 'someone', email_verified: true, ...person };
            const reader = stranger();
            const away = await reader.get(
                local((await reader.get('/docs/guide')).headers.location),
            );
            const back = (await fetch(away.headers.location, { redirect: 'manual' })).headers.get(
                'location',
            );
            assert.ok(back.startsWith(stack.url + json.redirect_path));
            const { status } = await (finisher ?? reader).get(local(back));
            return [status, (await (finisher ?? reader).get('/docs/guide')).status];
        }
        assert.deepEqual(await travel({ email: 'Reader@Example.com' }), [303, 200]);
        assert.deepEqual(await travel({ email: 'guest@example.org' }), [303, 200]);
        assert.deepEqual(await travel({ groups: ['staff'] }), [303, 200]);
        assert.deepEqual(await travel({ email: 'other@example.org' }), [403, 303]);
        assert.deepEqual(await travel({ email: 'reader@sub.example.com' }), [403, 303]);
        assert.deepEqual(
            await travel({ email: 'reader@example.com', email_verified: false }),
            [403, 303],
        );
        assert.deepEqual(await travel({ email: 'reader@example.com' }, stranger()), [400, 303]);

        await stack.engine.reload('');
        const asked = provider.requests.length;
        await set({ ...terms, issuer: `${provider.url}/b`, readers: '*' });
        assert.equal(await statusOf('/_mcp_site/handbook/sign-in'), 502);
        assert.equal(provider.requests.length, asked);
    });

    test('a public site is served before nginx gives up on a frozen engine', async () => {
        await close();
        const headers = { cookie: cookieOf(await admitted()) };
        assert.equal((await stack.http('/docs/guide', { headers })).status, 200);
        let answered = false;
        stack.engine.freeze();
        try {
            // The lease has lapsed once a private page has to wait.
            await until(async () => {
                answered = false;
                stack.http('/docs/guide', { headers }).then(() => (answered = true));
                await sleep(300);
                return !answered;
            }, 'the lease to lapse');
            assert.deepEqual([await statusOf('/open/'), answered], [200, false]);
        } finally {
            stack.engine.thaw();
        }
        await until(() => answered, 'the private page');
        await stack.ready();
    });

    test('in an outage a public site serves, and a private or unknown one stays shut', async () => {
        await close();
        const headers = { cookie: cookieOf(await admitted()) };
        const states = async () => [
            await statusOf('/open/'),
            (await stack.http('/docs/guide', { headers })).status,
        ];
        const untilStates = (...wanted) =>
            until(async () => String(await states()) === String(wanted), `${wanted}`);
        assert.deepEqual(await states(), [200, 200]);

        await stack.postgres.stop();
        await untilStates(200, 503);
        await stack.engine.kill();
        assert.deepEqual(await states(), [200, 503]);
        await stack.nginx.reload();
        assert.deepEqual(await states(), [200, 503]);
        await stack.engine.start();
        assert.deepEqual(await states(), [200, 503]);
        await stack.nginx.stop();
        await stack.nginx.start();
        assert.deepEqual(await states(), [503, 503]);
        await stack.postgres.start();
        await untilStates(200, 200);
    });

    test('nginx -t explains a gate that would not hold', async () => {
        for (const [directives, works, message] of [
            ['location /d/ { mcp_site $host; }', false, /no variables/],
            ['location /d/ { mcp_site a DE; }', false, /country=\$VARIABLE/],
            ['location = /d { mcp; mcp_site a; }', false, /does its own checks/],
            ['location /d/ { mcp_site a; mcp_auth; mcp_workspace a; }', false, /two gates/],
            ...[
                'location /d/ { mcp_site a; } location ~ png$ {}',
                'location ^~ /d/ { mcp_site a; } location /d/img/ {}',
                'location = /index.html {} location / { mcp_site a; }',
                'location / { location ^~ /d/ { mcp_site a; } } location ~ png$ {}',
                'location /d/ { mcp_site a; } location ~ png$ { mcp_site b; }',
                'location ~ png$ {} location ~ ^/d/ { mcp_site a; }',
                'location ~ ^/d/ { mcp_site a; } location / { location ~ png$ {} }',
                'location ~ ^/d/ { mcp_site a; } location = /d/x {}',
            ].map((directives) => [directives, false, /serve them without its gate/]),
            ['merge_slashes off; location /d/ { mcp_site a; }', false, /doubled slash/],
            ...[
                'location ^~ /d/ { mcp_site a; } location ~ png$ {} location / {}',
                'location ~ ^/d/ { mcp_site a; } location ~ png$ {} location = /x {}',
                `location / { mcp_site a; } location ~ png$ { mcp_site a; }
                 location /api/ { mcp_site off; location /api/x {} }
                 location = /404.html { internal; } location = /up { return 204; }`,
            ].map((directives) => [directives, true, /successful/]),
        ]) {
            const { ok, output } = await stack.nginx.test({ server: directives });
            assert.equal(ok, works, output);
            assert.match(output, message);
        }
    });
});
