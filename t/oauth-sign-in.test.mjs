import assert from 'node:assert/strict';
import { after, before, beforeEach, describe, test } from 'node:test';
import { startStack } from './lib/harness.mjs';
import { Visitor, addApp, formOf, startFlow } from './lib/oauth.mjs';

describe('signing in', () => {
    let stack, user, flow;
    before(async () => {
        const server = 'set_real_ip_from 127.0.0.1; real_ip_header X-Real-IP;';
        stack = await startStack({ tls: true, http2: true, server });
        user = await stack.addUser({ email: 'zoë@example.com' });
        flow = startFlow(stack, await addApp(stack));
    });
    beforeEach(() => stack.sql('DELETE FROM throttles'));
    after(() => stack.stop());

    const signedIn = (who = user) => new Visitor(stack).signIn(who, flow.path);
    const isSignedIn = async (visitor) => (await visitor.get(flow.path)).text.includes('>Allow<');
    const from = (address) => new Visitor(stack, { 'x-real-ip': address });
    const attempt = async (visitor, fields) =>
        visitor.submit(await visitor.get(flow.path), 'sign-in', fields);
    const wrong = (who = user) => ({ email: who.email, password: 'not the password' });
    const setCount = (name, count) =>
        stack.sql('UPDATE throttles SET count = $2 WHERE name = $1', [`sign-in ${name}`, count]);

    test('cookies are __Host-, Secure, HttpOnly and Lax, and pages cannot be framed', async () => {
        const visitor = new Visitor(stack);
        const page = await visitor.get(flow.path);
        const response = await visitor.submit(page, 'sign-in', user);
        assert.equal(response.headers.location, stack.url + flow.path);
        for (const { headers } of [page, response]) {
            assert.match(
                headers['set-cookie'].join(),
                /^__Host-\w+=\w{64}; Path=\/; Max-Age=\d+; HttpOnly; SameSite=Lax; Secure$/,
            );
        }
        for (const { headers } of [page, await visitor.get(flow.path)]) {
            const policy = headers['content-security-policy'];
            assert.match(policy, /^default-src 'none';.*frame-ancestors 'none'/);
            assert.doesNotMatch(policy, /form-action|script-src|unsafe/);
            assert.equal(headers['x-frame-options'], 'DENY');
            assert.equal(headers['cache-control'], 'no-store');
            assert.equal(headers['cross-origin-opener-policy'], undefined);
        }
    });

    test('an email is taken in any letter case and Unicode form', async () => {
        assert.ok(await isSignedIn(await signedIn({ ...user, email: ' ZOE\u0308@Example.com ' })));
    });

    test('a wrong password, a missing account and a disabled one look alike', async () => {
        const disabled = await stack.addUser();
        await stack.cli('user', 'disable', disabled.email);
        const visitor = new Visitor(stack);
        const seen = new Set();
        for (const fields of [
            wrong(),
            { email: user.email },
            wrong({ email: 'nobody@example.com' }),
            wrong({ email: 'no address' }),
            disabled,
        ]) {
            const { status, text, headers } = await attempt(visitor, fields);
            assert.deepEqual([status, headers['set-cookie']], [403, undefined]);
            seen.add(text.replace(fields.email, ''));
        }
        assert.equal(seen.size, 1);
        assert.match([...seen][0], /Incorrect email or password/);
    });

    test('no form is taken without its own token, or from another origin', async () => {
        const stranger = await signedIn();
        const visitor = new Visitor(stack);
        const signInPage = await visitor.get(flow.path);
        await visitor.signIn(user, flow.path);
        const page = await visitor.get(flow.path);
        const foreign = formOf(await stranger.get(flow.path), 'consent');
        const fields = { ...user, decision: 'allow' };
        for (const [form, action] of [
            [signInPage, 'sign-in'],
            [page, 'consent'],
            [page, 'sign-out'],
        ]) {
            for (const [changes, headers] of [
                [{ csrf: undefined }],
                [{ csrf: foreign.csrf }],
                [{}, { cookie: undefined }],
                [{}, { origin: 'https://app.example' }],
                [{}, { origin: 'null' }],
                [{}, { 'sec-fetch-site': 'same-site' }],
            ]) {
                const sent = await visitor.submit(form, action, { ...fields, ...changes }, headers);
                assert.equal(sent.status, 403, JSON.stringify([action, changes, headers]));
            }
        }
        const statusWith = async (changes, headers) =>
            (await visitor.submit(page, 'consent', { ...fields, ...changes }, headers)).status;
        assert.equal(await statusWith({ csrf: formOf(signInPage, 'sign-in').csrf }), 403);
        assert.equal(await statusWith({ request: foreign.request }), 400);
        assert.equal(
            await statusWith({}, { origin: 'null', 'sec-fetch-site': 'same-origin' }),
            303,
        );
    });

    test('signing in leads only to our own pages', async () => {
        for (const next of ['https://app.example/', '//app.example', '../x', 'token', undefined]) {
            const response = await attempt(new Visitor(stack), { ...user, next });
            assert.deepEqual([response.status, response.headers.location], [400, undefined]);
        }
        const { headers } = await attempt(new Visitor(stack), {
            ...user,
            next: 'authorize?\r\nx:1',
        });
        assert.equal(headers.location, `${stack.url}/oauth/authorize?%0D%0Ax:1`);
    });

    test('a cookie planted before signing in is not the one that is signed in', async () => {
        const planted = await signedIn(await stack.addUser());
        await planted.submit(await planted.get(flow.path), 'sign-out');
        const visitor = new Visitor(stack);
        visitor.cookies = new Map(planted.cookies);
        assert.ok(await isSignedIn(await visitor.signIn(user, flow.path)));
        assert.ok(!(await isSignedIn(planted)));
    });

    test('a session ends after 12 hours, and with a new password', async () => {
        const other = await stack.addUser();
        const visitor = await signedIn(other);
        await stack.sql(
            `UPDATE browser_sessions SET expires_at = expires_at - interval '12 hours'`,
        );
        assert.ok(!(await isSignedIn(visitor)));
        assert.ok(await isSignedIn(await visitor.signIn(other, flow.path)));
        await stack.sql(`UPDATE users SET password_hash = 'new' WHERE email = $1`, [other.email]);
        assert.ok(!(await isSignedIn(visitor)));
    });

    test('disabling a person ends their sessions and codes for good', async () => {
        const other = await stack.addUser();
        const visitor = await signedIn(other);
        const { code } = await visitor.allow(flow);
        const page = await visitor.get(flow.path);
        for (const command of ['disable', 'enable']) {
            await stack.cli('user', command, other.email);
            assert.ok(!(await isSignedIn(visitor)));
            assert.equal(
                (await visitor.submit(page, 'consent', { decision: 'allow' })).status,
                403,
            );
            assert.equal((await flow.exchange(code)).json.error, 'invalid_grant');
        }
    });

    test('ten failures stop that account at that address, for a while', async () => {
        const visitor = from('2001:db8::1');
        const guesses = Array.from({ length: 13 }, () => attempt(from('2001:db8::2'), wrong()));
        const statuses = (await Promise.all(guesses)).map((response) => response.status);
        assert.deepEqual(statuses.sort(), [...Array(10).fill(403), 429, 429, 429]);
        const response = await attempt(visitor, user);
        assert.equal(response.status, 429);
        assert.ok(response.headers['retry-after'] > 0 && response.headers['retry-after'] <= 900);
        assert.equal((await attempt(from('2001:db8:0:1::1'), user)).status, 303);
        await stack.sql(`UPDATE throttles SET resets_at = resets_at - interval '15 minutes'`);
        assert.equal((await attempt(visitor, user)).status, 303);
    });

    test('an account is throttled across addresses, whether or not it exists', async () => {
        for (const who of [user, { email: 'nobody@example.com' }]) {
            await attempt(from('192.0.2.1'), wrong(who));
            await setCount('account', 49);
            assert.equal((await attempt(from('192.0.2.2'), wrong(who))).status, 403);
            assert.equal((await attempt(from('192.0.2.3'), wrong(who))).status, 429);
        }
    });

    test('an address is throttled across accounts', async () => {
        await attempt(from('192.0.2.1'), wrong({ email: 'first@example.com' }));
        await setCount('address', 100);
        assert.equal((await attempt(from('192.0.2.1'), user)).status, 429);
        assert.equal((await attempt(from('192.0.2.2'), user)).status, 303);
    });

    test('strangers cannot lock out a browser that has signed in before', async () => {
        const owner = await signedIn();
        await owner.submit(await owner.get(flow.path), 'sign-out');
        await attempt(owner, wrong());
        await attempt(new Visitor(stack), wrong());
        await stack.sql('UPDATE throttles SET count = 1000');
        assert.equal((await attempt(new Visitor(stack), user)).status, 429);
        await setCount('browser', 10);
        assert.equal((await attempt(owner, user)).status, 429);
        await setCount('browser', 9);
        assert.equal((await attempt(owner, user)).status, 303);
    });

    test('a full password queue refuses at once and holds up nothing else', async () => {
        const owner = await signedIn();
        const visitor = new Visitor(stack);
        const page = await visitor.get(flow.path);
        const blocker = await stack.postgres.connect();
        await blocker.query('BEGIN; LOCK throttles IN SHARE MODE');
        const guesses = Array.from({ length: 20 }, () => visitor.submit(page, 'sign-in', wrong()));
        const first = await Promise.race(guesses);
        const exchanged = await flow.exchange((await owner.allow(flow)).code);
        await blocker.end();
        await Promise.all(guesses);
        assert.deepEqual([first.status, first.headers['retry-after']], [503, '2']);
        assert.equal(exchanged.status, 200);
    });

    test('a stranger who only looks stores nothing', async () => {
        const sizes = () =>
            stack.sql(`SELECT (SELECT count(*) FROM browser_sessions) AS sessions,
                              (SELECT count(*) FROM authorization_requests) AS requests,
                              (SELECT count(*) FROM throttles) AS throttles`);
        const was = await sizes();
        assert.equal((await stack.http(flow.path)).status, 200);
        assert.deepEqual(await sizes(), was);
    });
});
