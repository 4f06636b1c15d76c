import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { seeded, startStack, until } from './lib/harness.mjs';
import * as oauth from './lib/oauth.mjs';

const { Visitor, addApp, connectApp, postAs, refusal, startFlow } = oauth;
const INVALID = [400, 'invalid_grant'];
const NO_OFFLINE = { boxes: { 'scope:offline_access': undefined } };
const PROFILE = { query: { scope: 'openid profile' } };

let stack, node, user, app, confidential, visitor;

const connect = (options) => connectApp(visitor, app, options);
const refresh = (token, fields, at = stack) => oauth.refresh(at, app, token, fields);
const statuses = (token) => Promise.all([stack, node].map((at) => oauth.statusWith(at, token)));
const NEWEST = '(SELECT id FROM grants ORDER BY created_at DESC LIMIT 1)';
const changeNewest = (change) => stack.sql(`UPDATE grants SET ${change} WHERE id = ${NEWEST}`);
const wait = (seconds) =>
    stack.sql('UPDATE refresh_tokens SET grace_until = grace_until - $1::interval', [
        `${seconds} seconds`,
    ]);

async function renew(token, fields) {
    const response = await refresh(token, fields);
    assert.equal(response.status, 200, response.text);
    return response.json;
}

function rotating() {
    test('a refresh needs no resource, and keeps the one that it had', async () => {
        const first = await connect({ query: { resource: `${stack.url}/second` } });
        const elsewhere = await refresh(first.refresh_token, { resource: stack.resource });
        assert.deepEqual(refusal(elsewhere), [400, 'invalid_target']);

        const { access_token, refresh_token, ...terms } = await renew(first.refresh_token);
        assert.deepEqual(terms, { token_type: 'Bearer', expires_in: 3600, scope: first.scope });
        assert.notEqual(refresh_token, first.refresh_token);
        const at = (path) => oauth.statusWith(stack, access_token, path);
        assert.deepEqual([await at('/mcp'), await at('/second')], [401, 200]);
        assert.equal(await oauth.statusWith(stack, first.access_token, '/second'), 200);
    });

    test('whatever scope a refresh names, it gets what the person agreed', async () => {
        let { refresh_token } = await connect();
        for (const scope of ['mcp:write mcp:admin', 'mcp:use', 'openid email']) {
            const tokens = await renew(refresh_token, { scope });
            assert.equal(tokens.scope, 'mcp:use mcp:read offline_access');
            ({ refresh_token } = tokens);
        }
    });

    test('parallel refreshes on two nodes all get one successor', async () => {
        let { refresh_token } = await connect();
        for (let round = 0; round < 5; round++) {
            const places = Array.from({ length: 8 }, (_, index) => (index % 2 ? node : stack));
            const answers = await Promise.all(places.map((at) => refresh(refresh_token, {}, at)));
            assert.deepEqual(new Set(answers.map(({ status }) => status)), new Set([200]));
            assert.equal(new Set(answers.map(({ json }) => json.refresh_token)).size, 1);
            assert.deepEqual(await statuses(answers[round].json.access_token), [200, 200]);
            ({ refresh_token } = answers[0].json);
        }
    });

    test('reuse past the grace ends that connection on every node, and no other', async () => {
        const bystander = await connect();
        const first = await connect();
        const second = await renew(first.refresh_token);
        await wait(50);
        assert.equal((await renew(first.refresh_token)).refresh_token, second.refresh_token);
        assert.deepEqual(await statuses(second.access_token), [200, 200]);
        await wait(10);
        assert.deepEqual(refusal(await refresh(first.refresh_token)), INVALID);
        assert.deepEqual(await statuses(second.access_token), [401, 401]);
        assert.deepEqual(refusal(await refresh(second.refresh_token)), INVALID);
        await renew(bystander.refresh_token);
        const events = await stack.sql(
            `SELECT detail FROM account_events WHERE grant_id = ${NEWEST}`,
        );
        assert.ok(events.some(({ detail }) => /refresh token reused/.test(detail)));
    });

    test('an app’s policy sets its grace', async () => {
        for (const [grace, status] of [
            [600, 200],
            [0, 400],
        ]) {
            const own = await addApp(stack, { client_name: `Grace ${grace}` });
            const policy = 'UPDATE apps SET refresh_grace_s = $2 WHERE client_id = $1';
            await stack.sql(policy, [own.client_id, grace]);
            const { refresh_token } = await connectApp(visitor, own);
            assert.equal((await oauth.refresh(stack, own, refresh_token)).status, 200);
            await wait(grace && 465);
            assert.equal((await oauth.refresh(stack, own, refresh_token)).status, status);
        }
    });

    test('a damaged token, or another client, changes nothing', async () => {
        const { access_token, refresh_token } = await connect();
        const random = seeded('damaged refresh tokens');
        const damaged = Array.from({ length: 30 }, () => {
            const at = random.int(0, refresh_token.length - 1);
            const digit = refresh_token[at] === 'a' ? 'b' : 'a';
            return refresh_token.slice(0, at) + digit + refresh_token.slice(at + 1);
        });
        for (const token of [...damaged, access_token, refresh_token.slice(0, -1), 'é']) {
            assert.deepEqual(refusal(await refresh(token)), INVALID);
        }
        assert.deepEqual(refusal(await refresh(undefined)), [400, 'invalid_request']);
        assert.deepEqual(refusal(await oauth.refresh(stack, confidential, refresh_token)), INVALID);
        const lost = await oauth.refresh(stack, { client_id: 'lost' }, refresh_token);
        assert.deepEqual(refusal(lost), [401, 'invalid_client']);
        assert.deepEqual(await statuses(refresh_token), [401, 401]);
        await renew(refresh_token);
    });

    test('no token is stored or logged in clear', async () => {
        const first = await connect();
        const second = await renew(first.refresh_token);
        const tables = await stack.sql(
            `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`,
        );
        let seen = stack.engine.log() + stack.nginx.accessLog() + stack.postgres.log();
        for (const { tablename } of tables) {
            seen += JSON.stringify(await stack.sql(`SELECT t::text FROM "${tablename}" t`));
        }
        for (const token of [first.refresh_token, second.refresh_token, second.access_token]) {
            const part = token.slice(40, 80);
            assert.ok(!seen.includes(part) && !seen.includes(Buffer.from(part).toString('hex')));
        }
    });

    test('a client that refreshes in a loop is stopped, alone and without loss', async () => {
        const bystander = await connect();
        const { refresh_token } = await connect();
        await stack.sql(`INSERT INTO access_tokens (digest, grant_id, expires_at)
            SELECT sha256(n::text::bytea), ${NEWEST}, now() + '1h' FROM generate_series(1, 999) n`);
        const response = await refresh(refresh_token);
        assert.deepEqual(refusal(response), [429, 'too_many_requests']);
        assert.ok(response.headers['retry-after'] > 0);
        await renew(bystander.refresh_token);
        await stack.sql(`UPDATE access_tokens SET expires_at = now() WHERE grant_id = ${NEWEST}`);
        await renew(refresh_token);
    });
}

function lasting() {
    test('a connection lasts 90 days, or an hour without offline_access', async () => {
        const hours = async () => {
            const sql = `SELECT extract(epoch FROM expires_at - created_at)::int / 3600 AS hours
                FROM grant_states WHERE id = ${NEWEST}`;
            return (await stack.sql(sql))[0].hours;
        };
        await connect();
        assert.equal(await hours(), 90 * 24);
        const { scope, refresh_token } = await connect(NO_OFFLINE);
        assert.deepEqual([scope, refresh_token, await hours()], ['mcp:use mcp:read', undefined, 1]);
    });

    test('the last token says how little time is left', async () => {
        const { refresh_token } = await connect();
        await changeNewest(`expires_at = now() + '10 minutes'`);
        const last = await renew(refresh_token);
        assert.ok(last.expires_in > 0 && last.expires_in <= 600, String(last.expires_in));
        await changeNewest('expires_at = now()');
        assert.deepEqual(refusal(await refresh(last.refresh_token)), INVALID);
    });

    test('30 idle days end it, and a refresh counts as use', async () => {
        const idle = (days) =>
            changeNewest(`created_at = created_at - '${days} days'::interval,
                last_used_at = last_used_at - '${days} days'::interval`);
        await stack.sql(`UPDATE grants SET created_at = created_at - '100 days'::interval`);
        let { refresh_token } = await connect();
        for (const days of [29, 29]) {
            await idle(days);
            ({ refresh_token } = await renew(refresh_token));
        }
        await idle(30);
        assert.deepEqual(refusal(await refresh(refresh_token)), INVALID);
    });

    test('a narrowed policy narrows the next token, and can stop refreshes', async () => {
        const own = await addApp(stack, { client_name: 'Narrowed' });
        const narrow = (scope) =>
            stack.sql('UPDATE apps SET policy_scope = $2 WHERE client_id = $1', [
                own.client_id,
                scope,
            ]);
        const first = await connectApp(visitor, own, { boxes: { 'scope:mcp:write': 'on' } });
        await narrow('mcp:use mcp:read offline_access');
        const { json } = await oauth.refresh(stack, own, first.refresh_token);
        assert.equal(json.scope, 'mcp:use mcp:read offline_access');
        await narrow('mcp:use mcp:read');
        assert.deepEqual(refusal(await oauth.refresh(stack, own, json.refresh_token)), INVALID);
    });

    for (const change of ['users SET may_connect', 'settings SET connected_apps']) {
        test(`a pause consumes nothing: ${change}`, async () => {
            const [kept, dropped] = [await connect(), await connect()];
            const flow = startFlow(stack, app);
            const { code } = await visitor.allow(flow);
            await stack.sql(`UPDATE ${change} = false`);
            const refused = [await refresh(kept.refresh_token), await flow.exchange(code)];
            const revoked = await postAs(stack, app, 'revoke', { token: dropped.refresh_token });
            await stack.sql(`UPDATE ${change} = true`);
            for (const response of refused) {
                assert.deepEqual(refusal(response), [503, 'temporarily_unavailable']);
                assert.ok(response.headers['retry-after'] > 0);
            }
            await wait(3600);
            await renew(kept.refresh_token);
            assert.equal((await flow.exchange(code)).status, 200);
            assert.equal(revoked.status, 200);
            assert.deepEqual(refusal(await refresh(dropped.refresh_token)), INVALID);
        });
    }
}

function revoking() {
    const revoke = (token, fields, by = app) => postAs(stack, by, 'revoke', { token, ...fields });

    test('a refresh token of any age ends its connection, whatever the hint', async () => {
        for (const age of [0, 1]) {
            const first = await connect();
            const second = await renew(first.refresh_token);
            assert.deepEqual(await statuses(second.access_token), [200, 200]);
            const { refresh_token } = [second, first][age];
            const response = await revoke(refresh_token, { token_type_hint: 'access_token' });
            assert.equal(response.status, 200);
            assert.deepEqual(await statuses(second.access_token), [401, 401]);
            assert.deepEqual(refusal(await refresh(second.refresh_token)), INVALID);
            assert.equal((await revoke(refresh_token)).status, 200);
        }
    });

    test('an access token goes alone, unless it is all that its connection has', async () => {
        const { access_token, refresh_token } = await connect();
        assert.deepEqual(await statuses(access_token), [200, 200]);
        assert.equal((await revoke(access_token)).status, 200);
        assert.deepEqual(await statuses(access_token), [401, 401]);
        assert.deepEqual(await statuses((await renew(refresh_token)).access_token), [200, 200]);

        await revoke((await connect(NO_OFFLINE)).access_token);
        const [newest] = await stack.sql(`SELECT end_reason FROM grants WHERE id = ${NEWEST}`);
        assert.equal(newest.end_reason, 'revoked by the app');
    });

    test('an engine that freezes in the middle of a refresh holds up no revocation', async () => {
        const { refresh_token } = await connect();
        const holder = await stack.postgres.connect();
        await holder.query('BEGIN; SELECT FROM refresh_tokens FOR UPDATE');
        const frozen = refresh(refresh_token, {}, node);
        const waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock'";
        await until(async () => (await stack.sql(waiting)).length);
        node.engine.freeze();
        await holder.end();
        const revoked = await revoke(refresh_token).finally(() => node.engine.thaw());
        assert.deepEqual([revoked.status, (await frozen).status], [200, 503]);
        await node.ready();
        assert.deepEqual(refusal(await refresh(refresh_token, {}, node)), INVALID);
    });

    test('only the client that holds a token revokes it', async () => {
        const { access_token, refresh_token } = await connectApp(visitor, confidential);
        for (const token of [access_token, refresh_token]) {
            assert.deepEqual(refusal(await revoke(token)), INVALID);
            const unproven = await revoke(token, { client_secret: undefined }, confidential);
            assert.deepEqual(refusal(unproven), [401, 'invalid_client']);
        }
        assert.deepEqual(await statuses(access_token), [200, 200]);
        assert.equal((await revoke('unknown')).status, 200);
        assert.deepEqual(refusal(await revoke(undefined)), [400, 'invalid_request']);
    });
}

function introspecting() {
    const introspect = (token, by = confidential) => postAs(stack, by, 'introspect', { token });

    test('a confidential client learns the terms of its own tokens', async () => {
        const tokens = await connectApp(visitor, confidential);
        const [{ id }] = await stack.sql('SELECT id FROM users WHERE email = $1', [user.email]);
        const shared = {
            active: true,
            scope: tokens.scope,
            client_id: confidential.client_id,
            sub: id,
            aud: stack.resource,
            iss: stack.url,
        };
        const { exp, ...access } = (await introspect(tokens.access_token)).json;
        assert.deepEqual(access, { ...shared, token_type: 'Bearer' });
        assert.equal(Math.round((exp - Date.now() / 1000) / 3600), 1);
        const { exp: end, ...renewal } = (await introspect(tokens.refresh_token)).json;
        assert.deepEqual(renewal, shared);
        assert.ok(end > exp);

        const named = await connectApp(visitor, confidential, PROFILE);
        assert.equal((await introspect(named.access_token)).json.username, user.email);
    });

    test('any other token is just inactive, and a public client may not ask', async () => {
        const [spent, ended] = [
            await connectApp(visitor, confidential),
            await connectApp(visitor, confidential),
        ];
        await oauth.refresh(stack, confidential, spent.refresh_token);
        await postAs(stack, confidential, 'revoke', { token: ended.refresh_token });
        const foreign = await connect();
        const both = ({ access_token, refresh_token }) => [access_token, refresh_token];
        for (const token of ['unknown', spent.refresh_token, ...both(ended), ...both(foreign)]) {
            assert.deepEqual((await introspect(token)).json, { active: false });
        }
        const asPublic = await introspect(foreign.access_token, app);
        assert.deepEqual(refusal(asPublic), [401, 'invalid_client']);
    });
}

function identifying() {
    const userinfo = (token, method) =>
        stack.http('/oauth/userinfo', {
            method,
            headers: { authorization: token && `Bearer ${token}` },
        });

    test('`profile` gives the name and the email, while the connection is live', async () => {
        const [{ id }] = await stack.sql(`UPDATE users SET name = 'Öwner "1"' RETURNING id`);
        const { access_token, refresh_token } = await connect(PROFILE);
        for (const method of ['GET', 'POST']) {
            const { json } = await userinfo(access_token, method);
            assert.deepEqual(json, { sub: id, email: user.email, name: 'Öwner "1"' });
        }
        assert.equal((await userinfo(refresh_token)).status, 401);
        await stack.sql('UPDATE users SET may_connect = false');
        const paused = await userinfo(access_token);
        await stack.sql('UPDATE users SET may_connect = true');
        assert.equal(paused.status, 403);
        await postAs(stack, app, 'revoke', { token: refresh_token });
        assert.equal((await userinfo(access_token)).status, 401);
    });

    test('each refusal has its challenge', async () => {
        for (const [token, status, challenge] of [
            [undefined, 401, 'Bearer'],
            ['unknown', 401, 'Bearer error="invalid_token"'],
            [
                (await connect()).access_token,
                403,
                'Bearer error="insufficient_scope", scope="profile"',
            ],
        ]) {
            const response = await userinfo(token);
            assert.deepEqual(
                [response.status, response.headers['www-authenticate']],
                [status, challenge],
            );
        }
    });
}

describe('the life of a connection', () => {
    before(async () => {
        stack = await startStack({ server: 'location = /second { mcp; }' });
        [node, user] = await Promise.all([stack.addNode(), stack.addUser()]);
        app = await addApp(stack);
        confidential = await addApp(stack, { token_endpoint_auth_method: 'client_secret_post' });
        visitor = await new Visitor(stack).signIn(user, startFlow(stack, app).path);
    });
    after(() => stack.stop());

    describe('refresh', rotating);
    describe('lifetime', lasting);
    describe('revocation', revoking);
    describe('introspection', introspecting);
    describe('userinfo', identifying);

    test('a page of any origin may call these endpoints', async () => {
        for (const path of ['token', 'revoke', 'introspect', 'userinfo', 'device_authorization']) {
            const { status, headers } = await stack.http(`/oauth/${path}`, { method: 'OPTIONS' });
            assert.deepEqual([status, headers['access-control-allow-origin']], [204, '*'], path);
        }
    });

    test('the janitor forgets spent tokens, and their reuse is still noticed', async () => {
        const first = await connect();
        const latest = await renew((await renew(first.refresh_token)).refresh_token);
        await wait(3600);
        await node.engine.stop();
        await node.engine.start();
        const spent = () => stack.sql('SELECT FROM refresh_tokens WHERE successor IS NOT NULL');
        await until(async () => (await spent()).length === 0, 'the sweep');
        assert.deepEqual(refusal(await refresh(first.refresh_token)), INVALID);
        assert.equal(await oauth.statusWith(stack, latest.access_token), 401);
    });
});
