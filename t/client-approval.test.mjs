import assert from 'node:assert/strict';
import { after, afterEach, before, describe, test } from 'node:test';
import { startStack, until } from './lib/harness.mjs';
import {
    CALLBACK,
    Visitor,
    addApp,
    connectApp,
    refusal,
    register,
    startFlow,
    statusWith,
} from './lib/oauth.mjs';

const UNTRUSTED = 'https://app.example/callback';

describe('which apps connect freely', () => {
    let stack, visitor;
    before(async () => {
        stack = await startStack();
        const { path } = startFlow(stack, await addApp(stack));
        visitor = await new Visitor(stack).signIn(await stack.addUser(), path);
    });
    afterEach(() =>
        stack.sql(`UPDATE settings
            SET registration = DEFAULT, trusted_hosts = DEFAULT, editor_schemes = DEFAULT`),
    );
    after(() => stack.stop());

    const appAt = (...redirect_uris) => addApp(stack, { redirect_uris });
    const open = (app, query) => visitor.get(startFlow(stack, app, query).path);
    const rowOf = async (app) =>
        (await stack.sql('SELECT * FROM apps WHERE client_id = $1', [app.client_id]))[0];
    const stateOf = async (app, query) => [
        (await open(app, query)).status,
        (await rowOf(app)).status,
    ];

    test('Cursor, VS Code and the hosted clients need no approval', async () => {
        for (const uris of [
            [
                'cursor://anysphere.cursor-mcp/oauth/callback',
                'https://www.cursor.com/agents/mcp/oauth/callback',
                'http://localhost:8787/callback',
            ],
            ['https://insiders.vscode.dev/redirect', 'https://vscode.dev/redirect'],
            ['https://claude.ai/api/mcp/auth_callback', 'https://Claude.com/api/mcp/auth_callback'],
            ['https://chatgpt.com/connector_platform_oauth_redirect'],
        ]) {
            const app = await appAt(...uris);
            assert.equal((await rowOf(app)).status, 'approved');
            for (const redirect_uri of uris) {
                await connectApp(visitor, app, { query: { redirect_uri } });
            }
        }
    });

    test('a look-alike waits for approval, and is sent nothing meanwhile', async () => {
        const app = await addApp(stack, {
            client_name: 'Claude',
            redirect_uris: ['https://claude.ai.example/cb'],
        });
        for (const query of [{}, { code_challenge: undefined }]) {
            const page = await open(app, query);
            assert.deepEqual([page.status, page.headers.location], [403, undefined]);
            assert.ok(
                page.text.includes(app.client_id) && !page.text.includes('claude.ai.example'),
            );
        }
        await stack.cli('app', 'approve', app.client_id);
        await connectApp(visitor, app);
    });

    test('an untrusted redirect does not ride along with a loopback one', async () => {
        const app = await appAt(CALLBACK, UNTRUSTED);
        assert.equal(await statusWith(stack, (await connectApp(visitor, app)).access_token), 200);
        assert.deepEqual(await stateOf(app, { redirect_uri: UNTRUSTED }), [403, 'pending']);
    });

    test('a change to the trusted hosts applies to apps that exist', async () => {
        const [waiting, trusted] = [await appAt(UNTRUSTED), await appAt('https://claude.ai/cb')];
        await stack.sql(`UPDATE settings SET trusted_hosts = 'app.example'`);
        assert.deepEqual(await stateOf(waiting), [200, 'approved']);
        assert.deepEqual(await stateOf(trusted), [403, 'pending']);
    });

    test('editor schemes come from the settings, and never include a script', async () => {
        const uris = ['com.example.editor:/done', 'zed://done', 'javascript://x/%0aalert(1)'];
        const zed = await appAt(...uris);
        assert.deepEqual(zed.redirect_uris, [uris[1]]);
        await stack.sql(`UPDATE settings SET editor_schemes = 'com.example.editor javascript'`);
        const app = await appAt(...uris);
        assert.deepEqual(app.redirect_uris, [uris[0]]);
        await connectApp(visitor, app);
        assert.deepEqual(await stateOf(zed), [403, 'pending']);
    });

    test('under approve-all every new app waits, and closed takes none', async () => {
        const old = await addApp(stack, { client_name: 'Old' });
        await stack.sql(`UPDATE settings SET registration = 'approve-all'`);
        const waiting = await addApp(stack, { client_name: 'Waiting' });
        assert.deepEqual(await stateOf(waiting), [403, 'pending']);
        assert.deepEqual(await stateOf(old), [200, 'approved']);

        await stack.sql(`UPDATE settings SET registration = 'closed'`);
        assert.deepEqual(refusal(await register(stack, { client_name: 'New' })), [
            403,
            'access_denied',
        ]);
        assert.deepEqual(await addApp(stack, { client_name: 'Old' }), old);
        assert.deepEqual(await stateOf(waiting), [403, 'pending']);
        await connectApp(visitor, old);
    });

    test('a revoked app that registers again is a new app', async () => {
        const metadata = { client_name: 'Revoked', redirect_uris: [UNTRUSTED] };
        const app = await addApp(stack, metadata);
        await stack.cli('app', 'approve', app.client_id);
        await stack.cli('app', 'revoke', app.client_id);
        const again = await addApp(stack, metadata);
        assert.notEqual(again.client_id, app.client_id);
        assert.deepEqual(await stateOf(again), [403, 'pending']);
        assert.deepEqual(await stateOf(app), [403, 'revoked']);
        assert.deepEqual(refusal(await startFlow(stack, app).exchange('x')), [
            401,
            'invalid_client',
        ]);
    });

    test('an app that was never used or decided on expires after a week', async () => {
        const apps = [];
        for (const client_name of ['Unused', 'Recent', 'Used', 'Approved']) {
            apps.push(await addApp(stack, { client_name }));
        }
        const [unused, recent, used, approved] = apps;
        await connectApp(visitor, used);
        await stack.cli('app', 'approve', approved.client_id);
        await stack.sql(`UPDATE apps SET unused_since = unused_since - interval '8 days'`);
        await addApp(stack, { client_name: recent.client_name });
        await stack.sql(`INSERT INTO jobs (kind) VALUES ('upkeep')`);
        await until(async () => !(await rowOf(unused)));
        const statuses = await Promise.all(apps.map(async (app) => (await open(app)).status));
        assert.deepEqual(statuses, [400, 200, 200, 200]);
        assert.deepEqual(refusal(await startFlow(stack, unused).exchange('x')), [
            401,
            'invalid_client',
        ]);
    });
});
