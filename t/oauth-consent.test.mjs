import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { startStack } from './lib/harness.mjs';
import * as oauth from './lib/oauth.mjs';

const { Visitor, addApp, answerOf, connectApp, formOf, refusal, startFlow } = oauth;
const ANY_APP = ['mcp:read', 'mcp:write', 'profile', 'offline_access'];
const WIDE = 'mcp:use mcp:read mcp:write mcp:admin files.write offline_access';
const LOCATIONS = `
    location = /audited { mcp; mcp_audit_mode on; }
    location ~ ^/w/\\w+$ { mcp; mcp_audit_mode on; }
    location = /second { mcp; }
    location = /service { mcp_auth; mcp_workspace any; empty_gif; }`;
const API = 'location ^~ /api/ { mcp_api; }';

let stack, user, visitor, api;
let serial = 0;

const offered = ({ text }) => [...text.matchAll(/name="scope:([^"]+)"/g)].map(([, name]) => name);
const pageOf = (app, query, who = visitor) => who.get(startFlow(stack, app, query).path);
const change = (app, to) =>
    stack.sql(`UPDATE apps SET ${to} WHERE client_id = $1`, [app.client_id]);
const newest = async () =>
    (await stack.sql('SELECT * FROM grant_states ORDER BY created_at DESC'))[0];

async function appWith(policy) {
    const app = await addApp(stack, {
        client_name: `App ${++serial}`,
        redirect_uris: ['https://app.example/callback'],
    });
    await change(app, [`status = 'approved'`, policy].filter(Boolean).join());
    return app;
}

function offering() {
    test('any app is offered the same; staying connected is ticked unasked', async () => {
        const page = await pageOf(await appWith(), { scope: 'mcp:write mcp:admin files.delete' });
        assert.deepEqual(offered(page), ANY_APP);
        const ticked = Object.keys(formOf(page, 'consent')).filter((name) => /^scope/.test(name));
        assert.deepEqual(ticked, ['scope:mcp:read', 'scope:offline_access']);
    });

    test('the offer is what the policy allows and the resource and the person can use', async () => {
        const app = await appWith(`policy_scope = '${WIDE}', destructive_scope = 'files.delete'`);
        const writing = ['mcp:read', 'mcp:write', 'mcp:admin', 'files.write'];
        const everything = Object.fromEntries(
            [...writing, 'files.delete', 'files.move', 'profile'].map((s) => [`scope:${s}`, 'on']),
        );
        for (const [resource, scopes] of [
            [stack.resource, writing],
            [api, [...writing, 'files.delete']],
            [`${stack.url}/audited`, ['mcp:read']],
            [`${stack.url}/w/docs`, ['mcp:read']],
        ]) {
            const expected = [...scopes, 'offline_access'];
            assert.deepEqual(offered(await pageOf(app, { resource })), expected);
            const { scope } = await connectApp(visitor, app, {
                query: { resource },
                boxes: everything,
            });
            assert.deepEqual(scope.split(' ').sort(), ['mcp:use', ...expected].sort());
        }
        const guest = await new Visitor(stack).signIn(await stack.addUser(), '/oauth/device');
        assert.ok(!offered(await pageOf(app, {}, guest)).includes('mcp:admin'));
    });

    test('a policy that narrows while the page is open holds', async () => {
        const app = await appWith();
        const flow = startFlow(stack, app);
        const page = await visitor.get(flow.path);
        await change(app, `policy_scope = 'mcp:use'`);
        const { code } = answerOf(await visitor.submit(page, 'consent', { decision: 'allow' }));
        await change(app, 'policy_scope = NULL');
        const { scope, refresh_token } = (await flow.exchange(code)).json;
        assert.deepEqual([scope, refresh_token], ['mcp:use', undefined]);
    });

    test('the page says how long the connection lasts', async () => {
        await stack.sql('UPDATE settings SET connection_days = 14, idle_days = 1');
        const app = await appWith();
        assert.match((await pageOf(app)).text, /at most 14 days.*1 day without\s+use/s);
        await connectApp(visitor, app);
        const { created_at, expires_at } = await newest();
        assert.equal((expires_at - created_at) / 86400e3, 14);
        await stack.sql('UPDATE settings SET connection_days = DEFAULT, idle_days = DEFAULT');

        const { text } = await pageOf(await appWith(`policy_scope = 'mcp:use mcp:read'`));
        assert.match(text, /Access lasts one hour/);
        assert.doesNotMatch(text, /days/);
    });

    test('a service under mcp_auth is not described as pages and tools', async () => {
        const { text } = await pageOf(await appWith(), { resource: `${stack.url}/service` });
        assert.match(text, /whatever that service lets you change/);
        assert.doesNotMatch(text, /delete pages|tool call/);
    });

    test('a name is marked unverified unless an administrator gave it', async () => {
        assert.match((await pageOf(await appWith())).text, /Unverified/);
        const { text } = await pageOf(await appWith(`kind = 'pre-registered'`));
        assert.doesNotMatch(text, /Unverified/);
    });
}

function barring() {
    const update = (table) => (app, to) => stack.sql(`UPDATE ${table} SET ${to}`);
    for (const [set, to, back, words] of [
        [change, `status = 'pending'`, `status = 'approved'`, /waiting for an administrator/],
        [change, `status = 'revoked'`, `status = 'approved'`, /administrator has revoked/],
        [update('users'), 'may_connect = false', 'may_connect = true', /the right to connect/],
        [update('settings'), 'connected_apps = false', 'connected_apps = true', /apps off/],
    ]) {
        test(`${to} gets a page that says so, even from a form that was open`, async () => {
            const app = await appWith();
            const open = await pageOf(app);
            await set(app, to);
            const pages = [
                await pageOf(app),
                await visitor.submit(open, 'consent', { decision: 'allow' }),
            ];
            await set(app, back);
            for (const { status, headers, text } of pages) {
                assert.deepEqual([status, headers.location], [403, undefined]);
                assert.match(text, words);
                assert.doesNotMatch(text, /value="allow"/);
            }
            assert.ok((await connectApp(visitor, app)).access_token);
        });
    }

    test('grants and refusals are account events', async () => {
        const app = await appWith();
        await visitor.allow(startFlow(stack, app), { decision: 'deny' });
        await connectApp(visitor, app);
        await change(app, `status = 'pending'`);
        await pageOf(app);
        const events = await stack.sql(
            `SELECT kind, detail FROM account_events
             WHERE client_id = $1 AND email = $2 ORDER BY id`,
            [app.client_id, user.email],
        );
        assert.deepEqual(events.map(Object.values), [
            ['consent.refused', 'The person denied the request.'],
            ['connection.granted', `mcp:use mcp:read offline_access at ${stack.resource}`],
            ['consent.refused', "This app is waiting for an administrator's approval."],
        ]);
    });
}

function reconsenting() {
    const formFor = (id, who = visitor) => who.get(`/console/reconsent?connection=${id}`);
    const answer = async (id, boxes) =>
        visitor.submit(await formFor(id), 'reconsent', { decision: 'allow', ...boxes });

    test('the same token reaches what the person now ticks, at once', async () => {
        const app = await appWith();
        const boxes = { 'scope:mcp:write': 'on' };
        const { access_token, refresh_token } = await connectApp(visitor, app, { boxes });
        const { id } = await newest();
        const later = await stack.addWorkspace(user);
        const page = { workspace_id: later.id, path: 'notes', body: 'Hello' };
        const error = async () => (await stack.call(access_token, 'put_page', page)).json?.error;
        const join = { [`workspace:${later.id}`]: 'on' };

        assert.equal((await answer(id)).status, 303);
        await answer(id, { ...join, decision: 'deny' });
        assert.equal(await error(), 'insufficient_scope');
        await answer(id, join);
        assert.equal(await error(), undefined);
        await answer(id, { 'scope:mcp:write': undefined, 'scope:offline_access': undefined });
        assert.equal(await error(), 'insufficient_scope');
        const refused = await oauth.refresh(stack, app, refresh_token);
        assert.deepEqual(refusal(refused), [400, 'invalid_grant']);
        assert.ok((await newest()).expires_at <= Date.now() + 3600e3);
        assert.ok(!offered(await formFor(id)).includes('offline_access'));
    });

    test('a token from the command line gains no scope, and keeps its life', async () => {
        const { id } = await stack.addToken(user, { scope: 'mcp:read', expires: '30d' });
        const { expires_at } = await newest();
        assert.deepEqual(offered(await formFor(id)), ['mcp:read']);
        await answer(id, { 'scope:mcp:admin': 'on' });
        const after = await newest();
        assert.deepEqual([after.scope, after.expires_at], ['mcp:use mcp:read', expires_at]);
    });

    test('another person’s connection looks like none', async () => {
        const own = await formFor((await newest()).id);
        const { id } = await stack.addToken(await stack.addUser());
        const forged = await visitor.submit(own, 'reconsent', { decision: 'allow', request: id });
        const pages = [await formFor(id), await formFor('none'), forged];
        assert.deepEqual(
            pages.map(({ status }) => status),
            [404, 404, 404],
        );
    });
}

function targeting() {
    test('several resources are an invalid target, unless they are the same', async () => {
        const flow = startFlow(stack, await addApp(stack));
        const also = (url) => ({ path: `${flow.path}&${oauth.encode({ resource: url })}` });
        assert.equal(answerOf(await visitor.get(also(api).path)).error, 'invalid_target');
        const { code } = await visitor.allow(also(stack.resource));
        const fields = {
            ...flow.query,
            grant_type: 'authorization_code',
            code,
            code_verifier: flow.verifier,
        };
        const body = `${oauth.encode(fields)}&${oauth.encode({ resource: api })}`;
        const twice = await oauth.postForm(stack, '/oauth/token', body);
        assert.deepEqual(refusal(twice), [400, 'invalid_target']);
    });

    test('the default is the policy’s, the directive’s, the API, then the first', async () => {
        const [second, audited] = [`${stack.url}/second`, `${stack.url}/audited`];
        const apps = [await appWith(), await appWith(`default_resource = '${audited}'`)];
        for (const [server, expected] of [
            [`${LOCATIONS} ${API} mcp_default_resource ${second};`, second],
            [LOCATIONS, stack.resource],
            [`${LOCATIONS} ${API}`, api],
        ]) {
            await stack.nginx.reload({ server });
            await stack.ready();
            const bound = [];
            for (const app of apps) {
                await connectApp(visitor, app, { query: { resource: undefined } });
                bound.push((await newest()).resource);
            }
            const [token] = await stack.cliJson(
                'token',
                'create',
                '--user',
                user.email,
                '--scope',
                'mcp:read',
            );
            assert.deepEqual([...bound, token.resource], [expected, audited, expected]);
        }
    });

    test('a bare origin names the only resource, from consent to refresh', async () => {
        await stack.nginx.reload({ server: '' });
        await stack.ready();
        const app = await appWith();
        for (const resource of [stack.url, `${stack.url}/`, stack.url.toUpperCase()]) {
            const { refresh_token } = await connectApp(visitor, app, { query: { resource } });
            const { json } = await oauth.refresh(stack, app, refresh_token, { resource });
            assert.equal(await oauth.statusWith(stack, json.access_token), 200);
        }
    });
}

describe('consent under a policy', () => {
    before(async () => {
        stack = await startStack({ server: LOCATIONS + API });
        api = `${stack.url}/api`;
        user = await stack.addUser();
        await stack.addWorkspace(user);
        visitor = await new Visitor(stack).signIn(user, '/oauth/device');
    });
    after(() => stack.stop());

    describe('the offer', offering);
    describe('who cannot connect', barring);
    describe('consenting again', reconsenting);
    describe('the resource', targeting);
});
