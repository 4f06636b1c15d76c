import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { startStack } from './lib/harness.mjs';
import { CALLBACK, Visitor, addApp, register, startFlow } from './lib/oauth.mjs';

describe('client registration', () => {
    let stack;
    before(async () => {
        stack = await startStack();
    });
    after(() => stack.stop());

    const refusal = (response) => [response.status, response.json.error];
    const countOf = async (rows) => (await stack.sql(`SELECT count(*)::int FROM ${rows}`))[0].count;

    test('a public client gets no secret, and is told which of its grants it got', async () => {
        const redirect_uris = [
            'https://insiders.vscode.dev/redirect',
            'https://vscode.dev/redirect',
            'http://127.0.0.1/',
            'http://127.0.0.1:33418/',
        ];
        const grant_types = [
            'authorization_code',
            'refresh_token',
            'urn:ietf:params:oauth:grant-type:device_code',
        ];
        const { client_id, client_id_issued_at, ...rest } = await addApp(stack, {
            client_name: 'Visual Studio Code',
            redirect_uris,
            grant_types,
            response_types: ['code'],
            application_type: 'native',
            scope: 'openid profile email offline_access',
            logo_uri: 'javascript:alert(1)',
            contacts: null,
        });
        assert.match(client_id, /^[0-9a-f]{32}$/);
        assert.ok(Math.abs(client_id_issued_at - Date.now() / 1000) < 600);
        assert.deepEqual(rest, {
            client_name: 'Visual Studio Code',
            redirect_uris,
            token_endpoint_auth_method: 'none',
            grant_types,
            response_types: ['code'],
            scope: 'mcp:use mcp:read mcp:write profile offline_access',
        });
    });

    test('any other client gets a secret, which is stored only as a digest', async () => {
        for (const [asked, given] of [
            ['client_secret_post', 'client_secret_post'],
            ['client_secret_basic', 'client_secret_basic'],
            [undefined, 'client_secret_basic'],
            ['private_key_jwt', 'client_secret_basic'],
        ]) {
            const app = await addApp(stack, { token_endpoint_auth_method: asked });
            assert.equal(app.token_endpoint_auth_method, given);
            assert.equal(app.client_secret_expires_at, 0);
            const stored = await stack.sql(
                'SELECT client_id FROM apps WHERE secret_digest = sha256($1)',
                [Buffer.from(app.client_secret)],
            );
            assert.deepEqual(stored, [{ client_id: app.client_id }]);
        }
    });

    test('identical public registrations are one app, and confidential ones are not', async () => {
        const idsOf = async (metadata) => {
            const apps = await Promise.all([1, 2, 3, 4].map(() => addApp(stack, metadata)));
            return new Set(apps.map((app) => app.client_id));
        };
        const same = await idsOf({ client_name: 'Same' });
        assert.equal(same.size, 1);
        assert.equal((await idsOf({ token_endpoint_auth_method: 'client_secret_post' })).size, 4);
        const other = await addApp(stack, { client_name: 'Same', redirect_uris: [`${CALLBACK}2`] });
        assert.ok(!same.has(other.client_id));
    });

    test('a refused redirect URI is dropped, and sinks the registration only alone', async () => {
        const good = ['cursor://anysphere.cursor-mcp/oauth/callback', 'http://localhost:8787/cb'];
        const bad = [
            'javascript://x/%0aalert(1)',
            'http://app.example/cb',
            'https://app.example/cb#fragment',
            'https://app.example/a https://app.example/b',
            'https://app.example/\r\nSet-Cookie:x=1',
            7,
        ];
        const app = await addApp(stack, {
            redirect_uris: [...bad, ...good, ...good],
            application_type: 'web',
        });
        assert.deepEqual(app.redirect_uris, good);
        const tooLong = [`https://app.example/${'x'.repeat(4096)}`];
        for (const redirect_uris of [...bad.map((uri) => [uri]), [], CALLBACK, null, tooLong]) {
            const response = await register(stack, { redirect_uris });
            assert.deepEqual(refusal(response), [400, 'invalid_redirect_uri'], `${redirect_uris}`);
        }
    });

    test('a name is one short line that cannot reorder the page', async () => {
        for (const [claimed, shown] of [
            ['  Café\n\u0000 \u202eagent\u200b ', 'Café agent'],
            ['é'.repeat(500), 'é'.repeat(80)],
            ['می\u200cرود', 'می\u200cرود'],
            ['\u200d\u2066 ', 'Unnamed app'],
            [undefined, 'Unnamed app'],
        ]) {
            assert.equal((await addApp(stack, { client_name: claimed })).client_name, shown);
        }
    });

    test('bad metadata is refused in JSON', async () => {
        for (const metadata of [
            { client_name: 7 },
            { token_endpoint_auth_method: ['none'] },
            { grant_types: ['client_credentials'] },
            { grant_types: 'authorization_code' },
            { response_types: ['token'] },
        ]) {
            const response = await register(stack, metadata);
            assert.deepEqual(refusal(response), [400, 'invalid_client_metadata']);
        }
        const headers = { 'content-type': 'application/json; charset=utf-8' };
        for (const body of ['', '[]', '{', '{"client_name":"a","client_name":"b"}']) {
            const response = await stack.http('/oauth/register', { body, headers });
            assert.deepEqual(refusal(response), [400, 'invalid_client_metadata'], body);
        }
        const untyped = await stack.http('/oauth/register', { body: '{}' });
        assert.deepEqual(refusal(untyped), [400, 'invalid_request']);
        assert.equal((await register(stack, { client_name: 'x'.repeat(70_000) })).status, 413);
    });

    test('register and token answer any origin; the pages answer none', async () => {
        const headers = { origin: 'https://app.example', 'access-control-request-method': 'POST' };
        for (const path of ['/oauth/register', '/oauth/token']) {
            const preflight = await stack.http(path, { method: 'OPTIONS', headers });
            assert.equal(preflight.status, 204);
            assert.match(preflight.headers['access-control-allow-headers'], /authorization/i);
            const get = await stack.http(path, { headers });
            assert.deepEqual([get.status, get.headers.allow], [405, 'POST, OPTIONS']);
            for (const response of [preflight, get]) {
                assert.equal(response.headers['access-control-allow-origin'], '*');
                assert.equal(response.headers['access-control-allow-credentials'], undefined);
            }
        }
        const page = await stack.http('/oauth/authorize', { method: 'OPTIONS', headers });
        assert.deepEqual([page.status, page.headers.allow], [405, 'GET, HEAD']);
        assert.equal(page.headers['access-control-allow-origin'], undefined);
        assert.equal((await stack.http('/oauth/nothing')).status, 404);
    });

    test('unused registrations are bounded, and one that was used is kept', async () => {
        const used = await addApp(stack, { client_name: 'Used' });
        const unused = await addApp(stack, { client_name: 'Unused' });
        const flow = startFlow(stack, used);
        const visitor = await new Visitor(stack).signIn(await stack.addUser(), flow.path);
        await visitor.allow(flow);
        await stack.sql(`
            INSERT INTO apps (client_id, name, redirect_uris, unused_since)
            SELECT n, 'Filler', '{https://app.example/}', clock_timestamp()
            FROM generate_series(1, 10000) n`);

        const newest = await addApp(stack, { client_name: 'Newest' });
        assert.ok((await countOf('apps WHERE unused_since IS NOT NULL')) <= 10_000);
        const statusOf = async (app) => (await visitor.get(startFlow(stack, app).path)).status;
        assert.deepEqual(await Promise.all([used, newest, unused].map(statusOf)), [200, 200, 400]);
    });

    test('past its ceiling an address gets 429, except for an app that exists', async () => {
        await stack.sql(`UPDATE throttles SET count = 599 WHERE name = 'register address'`);
        const last = await addApp(stack, { client_name: 'Last' });
        const apps = await countOf('apps');
        const response = await register(stack, { client_name: 'One too many' });
        assert.deepEqual(refusal(response), [429, 'too_many_requests']);
        assert.ok(response.headers['retry-after'] > 0);
        assert.equal(await countOf('apps'), apps);
        assert.deepEqual(await addApp(stack, { client_name: 'Last' }), last);
    });
});
