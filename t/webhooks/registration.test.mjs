import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { problemOf, textOf } from '../lib/console.mjs';
import { sleep } from '../lib/harness.mjs';
import { emitMany } from '../lib/receiver.mjs';
import { SHARES_INI } from '../lib/shares.mjs';
import {
    INI,
    SECRET,
    TOKEN,
    asOwner,
    assertStoredNowhere,
    attempted,
    call,
    eachWithReceiver,
    heard,
    hurry,
    inConsole,
    ok,
    put,
    receiver,
    register,
    signatureOf,
    stack,
    statuses,
    stranger,
    user,
    workspace,
} from './shared.mjs';

describe('webhooks', () => {
    eachWithReceiver();

    test('a secret and a URL’s token are shown once at most, and stored only sealed', async () => {
        receiver.answer = ({ url }, response) =>
            response.writeHead(404).end(`No ${url} for ${SECRET}`);
        const url = `${receiver.url}/hooks/${TOKEN}`;
        const own = await register(['page.changed'], { url, secret: SECRET });
        const made = await register(['workspace.indexed']);
        assert.deepEqual([own.secret, own.url], [SECRET, `${receiver.url}/hooks/…`]);
        await put('sealed');
        const { response, delivery_id } = await attempted();
        assert.equal(response, 'No /hooks/[redacted] for [redacted]');
        const shown = [
            await call('list_webhooks'),
            await asOwner.open('webhooks', inConsole()),
            await asOwner.open('webhook', inConsole({ id: own.webhook_id })),
            await asOwner.open('webhook/delivery', inConsole({ id: delivery_id })),
        ];
        for (const secret of [SECRET, TOKEN, made.secret]) {
            assert.ok(
                shown.every(({ text }) => text.includes(own.webhook_id) && !text.includes(secret)),
            );
            await assertStoredNowhere(secret);
        }
        await stack.cli('key', 'reseal');
        receiver.posts.length = 0;
        await ok('replay_webhook_delivery', { delivery_id });
        const [{ headers, body }] = await receiver.take();
        assert.equal(headers['x-mcp-signature-256'], signatureOf(SECRET, body));
    });

    test('whoever must approve a webhook sees its host, and not its token', async () => {
        await stack.engine.reload(`${INI}[approvals]\ntools = register_webhook`);
        const url = ` ${receiver.url}/hooks/${TOKEN}`;
        const { json } = await call('register_webhook', { url, events: ['page.changed'] });
        await stack.engine.reload(INI);
        const { text } = await asOwner.open('approval', { id: json.url.split('id=')[1] });
        assert.ok(text.includes(`${receiver.url}/[a secret`) && !text.includes(TOKEN), text);
    });

    test('bad terms are refused, with the way to mend them', async () => {
        for (const [args, message] of [
            [{ secret: 'fifteen letters' }, /secret/],
            [{ events: [] }, /events/],
            [{ events: ['page.changed', 'page.burnt'] }, /page\.changed, workspace\.indexed/],
            [{ url: receiver.url.replace('//', '//me:pass@') }, /no user name/],
            [{ url: receiver.url.replace('http', 'ftp') }, /https/],
        ]) {
            const terms = { url: receiver.url, events: ['page.changed'], ...args };
            const { json } = await call('register_webhook', terms);
            assert.equal(json.error, 'invalid_arguments');
            assert.match(json.message, message);
        }
        const terms = { url: receiver.url, events: ['page.changed'] };
        const results = await Promise.all(
            Array.from({ length: 24 }, () => call('register_webhook', terms)),
        );
        assert.equal(results.filter(({ isError }) => !isError).length, 20);
    });

    test('few webhooks can add work to the ledger’s commit', async () => {
        await Promise.all(Array.from({ length: 5 }, () => register(['call.refused'])));
        const sixth = await call('register_webhook', {
            url: receiver.url,
            events: ['tool.called'],
        });
        assert.match(sixth.json.message, /^Five/);
        await register(['page.changed']);
        assert.equal((await stack.sql('SELECT FROM subscribers')).length, 6);
    });

    test('nothing is sent to an address that the operator has not allowed', async () => {
        await register(['page.changed'], { url: receiver.url.replace('http', 'https') });
        await stack.engine.reload(SHARES_INI);
        try {
            const { json } = await call('register_webhook', {
                url: receiver.url,
                events: ['page.changed'],
            });
            assert.match(json.message, /not public/);
            await put('guarded');
            assert.match((await attempted()).failure, /^no connection was made/);
            assert.match(
                stack.engine.log(),
                /cannot reach the webhook .*its address is not public/,
            );
        } finally {
            await stack.engine.reload(INI);
        }
    });

    test('a webhook stops with its grant, unless an owner adopts it', async () => {
        const other = await stack.addToken(user, { scope: 'mcp:admin' });
        const { webhook_id } = await register(['page.changed'], {}, other.token);
        receiver.answer = (post, response) => response.writeHead(500).end();
        await put('before');
        const { delivery_id } = await attempted();
        await stack.cli('token', 'revoke', other.id);
        receiver.posts.length = 0;
        receiver.answer = (post, response) => response.end();
        await put('meanwhile');
        await hurry();
        await sleep(600);
        assert.deepEqual([receiver.posts, await statuses()], [[], ['stopped']]);
        assert.equal(
            (await call('replay_webhook_delivery', { delivery_id })).json.error,
            'conflict',
        );

        await asOwner.act('webhook/adopt', inConsole({ id: webhook_id }));
        await put('after');
        assert.deepEqual(
            (await heard()).map(([, { path }]) => path),
            ['before', 'after'],
        );
    });

    test('each loss of rights takes away the backing', async () => {
        const db = await stack.postgres.connect();
        const backing = `SELECT is_backed(workspace_id, grant_id, NULL) AS by_grant,
            is_backed(workspace_id, NULL, user_id) AS by_owner FROM (VALUES ($1::uuid, $2::uuid,
            (SELECT id FROM users WHERE email = $3))) given (workspace_id, grant_id, user_id)`;
        for (const [change, by_grant, by_owner] of [
            ['SELECT', true, true],
            [`UPDATE members SET role = 'editor'`, false, false],
            ['UPDATE users SET disabled_at = now()', false, false],
            ['UPDATE users SET is_unconfirmed = true', false, false],
            ['UPDATE users SET may_connect = false', false, true],
            [`UPDATE grants SET scope = 'mcp:write'`, false, true],
            ['UPDATE grants SET expires_at = now()', false, true],
            ['UPDATE apps SET policy_scope = NULL', false, true],
            ['DELETE FROM grant_workspaces', false, true],
        ]) {
            await db.query(`BEGIN; ${change}`);
            const { rows } = await db.query(backing, [
                stranger.workspace.id,
                stranger.tokenId,
                stranger.user.email,
            ]);
            await db.query('ROLLBACK');
            assert.deepEqual(rows, [{ by_grant, by_owner }], change);
        }
    });

    test('another workspace’s webhooks and deliveries look missing', async () => {
        const { webhook_id } = await register(['page.changed']);
        await put('mine');
        const { delivery_id } = await attempted();
        const theirs = (tool, args) =>
            call(tool, { workspace_id: stranger.workspace.id, ...args }, stranger.token);
        for (const [tool, key, id] of [
            ['unregister_webhook', 'webhook_id', webhook_id],
            ['list_webhook_deliveries', 'webhook_id', webhook_id],
            ['replay_webhook_delivery', 'delivery_id', delivery_id],
        ]) {
            const { json } = await theirs(tool, { [key]: id });
            assert.equal(json.error, 'not_found');
            assert.deepEqual(json, (await theirs(tool, { [key]: 'nonsense' })).json);
        }
        assert.deepEqual((await theirs('list_webhooks')).json.webhooks, []);
        assert.deepEqual((await theirs('list_webhook_deliveries')).json.deliveries, []);
    });

    test('the console adds a webhook, replays its deliveries and removes it', async () => {
        assert.match(
            problemOf(await asOwner.post('webhooks/add', inConsole({ url: receiver.url }))),
            /Choose one or more/,
        );
        const added = await asOwner.act(
            'webhooks/add',
            inConsole({ url: receiver.url, 'event:page.changed': 'on' }),
        );
        await emitMany(stack, workspace, 60);
        const [{ headers, body, json }] = await receiver.take(60);
        assert.equal(headers['x-mcp-signature-256'], signatureOf(textOf(added, 'secret'), body));
        const [{ webhook_id: id }] = (await ok('list_webhooks')).webhooks;
        const pages = await asOwner.openAll('webhook', inConsole({ id }));
        const listed = pages.flatMap(({ text }) => text.match(/name="delivery" value="[^"]+/g));
        assert.deepEqual([pages.length, new Set(listed).size], [2, 60]);
        await asOwner.act('webhook/replay', inConsole({ id, delivery: json.id }));
        assert.equal((await receiver.take())[0].json.replay_of, json.id);
        await asOwner.act('webhooks/remove', inConsole({ id }));
        assert.deepEqual(await statuses(), []);
    });
});
