// The commands for people's rights, apps, settings and the account log.
import assert from 'node:assert/strict';
import { createHash, generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { startStack, until } from './lib/harness.mjs';
import { addApp, CALLBACK, startFlow, Visitor } from './lib/oauth.mjs';

let stack;
let user;
before(async () => {
    stack = await startStack();
    user = await stack.addUser();
    await stack.addWorkspace(user);
});
after(() => stack.stop());

const one = async (...args) => (await stack.cliJson(...args))[0];
const lastEvent = async () => (await stack.sql('SELECT max(id) FROM account_events'))[0].max;

/** It says why, and leaves no event behind. */
async function fails(message, ...args) {
    const before = await lastEvent();
    const { code, stdout, stderr } = await stack.tryCli(...args);
    assert.match(stderr, message);
    assert.deepEqual([code > 0, stdout, await lastEvent()], [true, '', before]);
}

test('the last administrator who can sign in cannot be lost, even by two at once', async () => {
    const first = await stack.addUser({ admin: true });
    await stack.cli('user', 'invite', 'invited-admin@example.com', '--admin');
    for (const words of [['disable'], ['remove'], ['set', '--admin', 'off']]) {
        await fails(/is the last administrator/, 'user', ...words, first.email);
    }
    const second = await stack.addUser({ admin: true });
    const lock = await stack.postgres.connect();
    await lock.query('BEGIN; LOCK account_events');
    const leaving = [first, second].map(({ email }) => stack.tryCli('user', 'disable', email));
    const waiting = 'SELECT FROM pg_locks WHERE NOT granted';
    await until(async () => (await stack.sql(waiting)).length >= 2);
    await lock.end();
    assert.deepEqual((await Promise.all(leaving)).map(({ code }) => code).sort(), [0, 1]);
});

test('a name is trimmed and composed, and a bad one changes nothing', async () => {
    const set = ['user', 'set', user.email];
    assert.equal((await one(...set, '--name', ' Re\u0301viseur ')).name, 'Réviseur');
    await fails(/one line/, ...set, '--name', 'a\nb', '--admin', 'on');
    await fails(/on or off/, ...set, '--connect-apps', 'maybe');
    const { name, admin, may_connect } = await one(...set, '--name', '');
    assert.deepEqual([name, admin, may_connect], [null, false, true]);
});

test('a link is kept as a digest, and a newer link, a password or disabling voids it', async () => {
    const email = 'invited@example.com';
    const stored = async () =>
        (
            await stack.sql(
                'SELECT digest FROM account_links JOIN users ON id = user_id WHERE email = $1',
                [email],
            )
        ).map(({ digest }) => digest);
    const digestOf = ({ url }) =>
        createHash('sha256').update(new URL(url).searchParams.get('code')).digest();
    const daysOf = ({ expires_at }) => Math.round((Date.parse(expires_at) - Date.now()) / 864e5);

    const invitation = await one('user', 'invite', email);
    assert.ok(invitation.url.startsWith(`${stack.url}/console/`));
    assert.deepEqual([await stored(), daysOf(invitation)], [[digestOf(invitation)], 7]);
    await fails(/already has an account/, 'user', 'invite', email);
    const again = await one('user', 'reset', email);
    assert.deepEqual(await stored(), [digestOf(again)]);
    await stack.cli('user', 'password', email);
    assert.deepEqual(await stored(), []);
    assert.equal(daysOf(await one('user', 'reset', email)), 1);
    await stack.cli('user', 'disable', email);
    assert.deepEqual(await stored(), []);
    await fails(/is disabled/, 'user', 'reset', email);
});

test('a pre-registered app connects with its secret, and needs no approval', async () => {
    const uri = 'https://app.example.com/callback';
    const app = await one('app', 'add', 'Reports', '--redirect-uri', uri, '--secret');
    assert.deepEqual([app.kind, app.status, app.auth], ['pre-registered', 'approved', 'secret']);
    const flow = startFlow(stack, app);
    const { code } = await (await new Visitor(stack).signIn(user, flow.path)).allow(flow);
    assert.equal((await flow.exchange(code)).json.error, 'invalid_client');
    const { json } = await flow.exchange(code, { client_secret: app.client_secret });
    assert.equal((await stack.rpc(json.access_token, 'server/discover')).status, 200);
    const shown = await stack.cli('app', 'show', app.client_id);
    assert.match(shown, /^connections +1$/m);
    assert.ok(!(shown + (await stack.cli('events'))).includes(app.client_secret));
});

test('a key set is read as people save it, and a wrong app is refused', async () => {
    const { publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const text = JSON.stringify({ keys: [publicKey.export({ format: 'jwk' })] }, null, 2);
    const file = join(stack.dir, 'keys.json');
    writeFileSync(file, `\ufeff${text.replaceAll('\n', '\r\n')}`);
    const add = ['app', 'add', 'Signer', '--redirect-uri', CALLBACK];
    assert.equal(
        (await one(...add, '--jwks', file, '--client-id', 'signer')).auth,
        'private_key_jwt',
    );
    await fails(/already has the id/, ...add, '--client-id', 'signer');
    await fails(/a client id is/, ...add, '--client-id', 'https://app.example.com/id');
    await fails(/one of a secret/, ...add, '--jwks', file, '--secret');
    await fails(/cannot read/, ...add, '--jwks', stack.dir);
    await fails(/cannot be a redirect URI/, ...add, '--redirect-uri', 'http://app.example.com/');
});

test('an app that waits is listed and approved', async () => {
    const app = await addApp(stack, { redirect_uris: ['https://stranger.example.com/callback'] });
    const flow = startFlow(stack, app);
    const pending = await stack.cliJson('app', 'list', '--status', 'pending');
    assert.deepEqual(
        pending.map(({ client_id }) => client_id),
        [app.client_id],
    );
    await fails(/client document/, 'app', 'pin', app.client_id);
    await stack.cli('app', 'approve', app.client_id);
    assert.ok((await (await new Visitor(stack).signIn(user, flow.path)).allow(flow)).code);
});

test('a policy changes what is named, and keeps destructive scopes apart', async () => {
    const { client_id: id } = await addApp(stack);
    const policy = (...flags) => one('app', 'policy', id, ...flags);
    await policy('--resource', 'HTTPS://Mcp.Example.com:443/api', '--grace', '5', '--device', 'on');
    const { scope, default_resource, refresh_grace_s, device } = await policy(
        '--scope',
        'mcp:read',
        '--grace',
        '',
    );
    assert.deepEqual(
        [scope, default_resource, refresh_grace_s, device],
        ['mcp:use mcp:read', 'https://mcp.example.com/api', null, true],
    );
    await fails(/unavailable scope "files.delete"/, 'app', 'policy', id, '--scope', 'files.delete');
    await fails(/unavailable scope "mcp:read"/, 'app', 'destructive', id, '--scope', 'mcp:read');
    await fails(/0 to 3600/, 'app', 'policy', id, '--scope', 'mcp:admin', '--grace', '3601');
    await fails(/unavailable/, 'app', 'policy', 'ngx-mcp-personal', '--scope', 'mcp:admin');
    await fails(/no app has the id/, 'app', 'policy', 'missing');
});

test('settings are tidied and checked', async () => {
    const hosts = await one(
        'settings',
        'set',
        'trusted_hosts',
        ' App.Example.com,\r\nb.example.com ',
    );
    assert.equal(hosts.value, 'app.example.com b.example.com');
    for (const [message, name, value] of [
        [/cannot hold "https:/, 'trusted_hosts', 'https://app.example.com'],
        [/cannot hold "\*\./, 'document_domains', '*.example.com'],
        [/cannot hold "javascript"/, 'editor_schemes', 'zed JavaScript'],
        [/from 1 to 3650/, 'idle_days', '0'],
        [/one of: trusted/, 'registration', 'trusted closed'],
        [/there is no setting/, 'throttle_salt', 'x'],
    ]) {
        await fails(message, 'settings', 'set', name, value);
    }
    const listed = await stack.cliJson('settings', 'list');
    assert.equal(listed.find(({ name }) => name === 'idle_days').value, '30');
});

test('events say who acted, outlive the person, and cannot be changed', async () => {
    const person = await stack.addUser();
    await stack.cli('token', 'revoke', (await stack.addToken(person)).id);
    await stack.cli('user', 'remove', person.email);
    const events = await stack.cliJson('events', '--user', person.email.toUpperCase());
    assert.deepEqual(
        events.map(({ kind, actor }) => `${kind} by ${actor}`),
        ['person.removed', 'connection.ended', 'connection.granted', 'person.added'].map(
            (kind) => `${kind} by command line`,
        ),
    );
    const narrowed = await stack.cliJson('events', '--kind', 'connection', '--limit', '1');
    assert.deepEqual(narrowed, [events[1]]);
    for (const sql of [
        "UPDATE account_events SET detail = ''",
        'DELETE FROM account_events',
        'TRUNCATE account_events',
    ]) {
        await assert.rejects(stack.sql(sql), /append-only/);
    }
});

test('refusals that a stranger causes are recorded, up to a bound', async () => {
    const flow = startFlow(stack, await addApp(stack));
    for (let count = 0; count < 30; count++) {
        assert.equal((await flow.exchange(`wrong-${count}`)).json.error, 'invalid_grant');
    }
    const events = await stack.cliJson('events', '--kind', 'token.refused');
    const strangers = events.filter(({ email }) => email === null);
    assert.equal(strangers.length, 20);
    assert.match(strangers[0].detail, /more within the hour are left out/);
});

test('a long log comes whole', async () => {
    await stack.sql(
        "INSERT INTO account_events (kind, detail) SELECT 'bulk.made', generate_series(1, 2500)",
    );
    const events = await stack.cliJson('events', '--kind', 'bulk', '--since', '1h');
    assert.deepEqual(
        events.map(({ detail }) => Number(detail)),
        Array.from({ length: 2500 }, (_, index) => 2500 - index),
    );
});
