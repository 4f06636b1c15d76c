import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { seeded, startStack, until } from './lib/harness.mjs';
import { eventsOf } from './lib/log.mjs';
import * as oauth from './lib/oauth.mjs';

const { CALLBACK, Visitor, addApp, answerOf, postForm, refusal, startFlow } = oauth;

let stack, user, workspace, app, visitor;

const basic = (id, secret) => ({ authorization: `Basic ${btoa(`${id}:${secret}`)}` });
const statusWith = (token, path) => oauth.statusWith(stack, token, path);
const connect = (query, boxes) => oauth.connectApp(visitor, app, { query, boxes });

function authorizing() {
    test('a code comes back with the state and the issuer, and becomes a token', async () => {
        const flow = startFlow(stack, app, { state: 'a b&c=+é"<\n%41' });
        const { code, ...rest } = await visitor.allow(flow);
        const { issuer } = (await stack.http('/.well-known/oauth-authorization-server')).json;
        assert.deepEqual(rest, { state: flow.query.state, iss: issuer });

        const { json, headers } = await flow.exchange(code);
        const { access_token, refresh_token, ...terms } = json;
        assert.ok(refresh_token);
        assert.match(access_token, /^[0-9a-f]{96}$/);
        assert.deepEqual(terms, {
            token_type: 'Bearer',
            expires_in: 3600,
            scope: 'mcp:use mcp:read offline_access',
        });
        assert.equal(headers['cache-control'], 'no-store');
        assert.equal(await statusWith(access_token), 200);
    });

    test('any state comes back as it was sent', async () => {
        const random = seeded('oauth state');
        for (let round = 0; round < 25; round++) {
            const state = random.text(random.int(1, 200), 'a0 +%&=#?/\\"\'<>;\r\n\té😀');
            assert.equal((await visitor.allow(startFlow(stack, app, { state }))).state, state);
        }
    });

    test('an unknown app or redirect gets a page with the way out, never a redirect', async () => {
        for (const query of [
            { client_id: 'lost' },
            { client_id: undefined },
            { client_id: 'ngx-mcp-cli' },
            { redirect_uri: 'https://app.example/callback' },
            { redirect_uri: `${CALLBACK}/more`, response_type: 'token' },
            { redirect_uri: `${CALLBACK}?more`, code_challenge: undefined },
            { redirect_uri: CALLBACK.replace('127.0.0.1', 'localhost') },
        ]) {
            const page = await visitor.get(startFlow(stack, app, query).path);
            assert.deepEqual([page.status, page.headers.location], [400, undefined]);
            assert.match(page.text, /clear its saved authentication/);
        }
    });

    test('a repeated or broken parameter is refused', async () => {
        for (const more of [`redirect_uri=${CALLBACK}`, 'st%61te=2', 'x=%ff', 'x=%00', 'x=%4']) {
            const page = await visitor.get(`${startFlow(stack, app).path}&${more}`);
            assert.deepEqual([page.status, page.headers.location], [400, undefined], more);
        }
    });

    test('other faults go back to the app, with the state and the issuer', async () => {
        for (const [query, error] of [
            [{ response_type: 'token' }, 'unsupported_response_type'],
            [{ response_type: undefined }, 'invalid_request'],
            [{ code_challenge: undefined }, 'invalid_request'],
            [{ code_challenge: 'short' }, 'invalid_request'],
            [{ code_challenge_method: 'plain' }, 'invalid_request'],
            [{ code_challenge_method: undefined }, 'invalid_request'],
            [{ resource: 'https://other.example/mcp' }, 'invalid_target'],
            [{ resource: `${stack.resource}#fragment` }, 'invalid_target'],
            [{ resource: `${stack.url}/foreign` }, 'invalid_target'],
            [{ resource: stack.url }, 'invalid_target'],
        ]) {
            const flow = startFlow(stack, app, query);
            const { error_description, ...answer } = answerOf(await stack.http(flow.path));
            assert.deepEqual(answer, { error, state: flow.query.state, iss: stack.url });
            assert.ok(
                eventsOf(stack).some(({ msg }) =>
                    msg.includes(`authorize: refused: ${error_description}`),
                ),
            );
        }
    });

    test('a fault is no open redirect to a web address', async () => {
        const web = await addApp(stack, { redirect_uris: ['https://app.example/cb'] });
        await stack.cli('app', 'approve', web.client_id);
        const page = await stack.http(startFlow(stack, web, { response_type: 'token' }).path);
        assert.deepEqual([page.status, page.headers.location], [400, undefined]);
        assert.match(page.text, /href="https:\/\/app.example\/cb\?error=unsupported_response_type/);
    });

    test('loopback takes any port, and a registered query is kept', async () => {
        const redirect_uris = ['http://localhost/cb?app=1', 'cursor://anysphere.cursor-mcp/cb'];
        const local = await addApp(stack, { redirect_uris });
        for (const [redirect_uri, start] of [
            ['http://localhost:49152/cb?app=1', 'http://localhost:49152/cb?app=1&code='],
            [redirect_uris[1], `${redirect_uris[1]}?code=`],
        ]) {
            const flow = startFlow(stack, local, { redirect_uri });
            const page = await visitor.get(flow.path);
            const response = await visitor.submit(page, 'consent', { decision: 'allow' });
            assert.ok(response.headers.location.startsWith(start), response.headers.location);
            assert.equal((await flow.exchange(answerOf(response).code)).status, 200);
        }
        const unnamed = startFlow(stack, local, { redirect_uri: undefined });
        assert.equal((await visitor.get(unnamed.path)).status, 400);
        assert.ok((await connect({ redirect_uri: undefined })).access_token);
    });

    test('a token works at the resource that was named, or else at the first', async () => {
        const second = `${stack.url}/second`;
        for (const [query, statuses] of [
            [{ resource: undefined }, [200, 401]],
            [{ resource: second }, [401, 200]],
            [{ resource: second.replace('http', 'HTTP') }, [401, 200]],
            [{ resource: undefined, audience: second }, [401, 200]],
        ]) {
            const { access_token } = await connect(query);
            const seen = ['/mcp', '/second'].map((path) => statusWith(access_token, path));
            assert.deepEqual(await Promise.all(seen), statuses);
        }
    });
}

function consenting() {
    test('the person chooses the scopes, whatever the app asked for', async () => {
        const [read, write] = ['scope:mcp:read', 'scope:mcp:write'];
        for (const [scope, boxes, granted] of [
            ['mcp:write mcp:admin', {}, 'mcp:use mcp:read'],
            ['openid profile email offline_access', {}, 'mcp:use mcp:read profile'],
            ['mcp:read', { [write]: 'on' }, 'mcp:use mcp:read mcp:write'],
            [undefined, { [read]: undefined }, 'mcp:use'],
            [undefined, { [read]: undefined, 'scope:mcp:admin': 'on' }, 'mcp:use'],
        ]) {
            const tokens = await connect({ scope, prompt: 'consent' }, boxes);
            assert.equal(tokens.scope, `${granted} offline_access`);
        }
    });

    test('only the ticked workspaces of which the person is a member are reached', async () => {
        const unticked = await stack.addWorkspace(user);
        const foreign = await stack.addWorkspace(await stack.addUser());
        const { access_token } = await connect(undefined, {
            [`workspace:${unticked.id}`]: undefined,
            [`workspace:${foreign.id}`]: 'on',
        });
        const errorIn = async ({ id }) =>
            (await stack.call(access_token, 'list_pages', { workspace_id: id })).json?.error;
        assert.deepEqual(await Promise.all([workspace, unticked, foreign].map(errorIn)), [
            undefined,
            'insufficient_scope',
            'workspace_not_found',
        ]);
    });

    test('Deny tells the app, and a request is answered once', async () => {
        const flow = startFlow(stack, app);
        const page = await visitor.get(flow.path);
        assert.equal((await visitor.submit(page, 'consent')).status, 400);
        const answer = answerOf(await visitor.submit(page, 'consent', { decision: 'deny' }));
        assert.deepEqual(
            [answer.error, answer.code, answer.state, answer.iss],
            ['access_denied', undefined, flow.query.state, stack.url],
        );
        assert.equal((await visitor.submit(page, 'consent', { decision: 'allow' })).status, 400);
    });

    test('a request lasts ten minutes, and a session holds a bounded number', async () => {
        const pages = [];
        for (let round = 0; round < 40; round++) {
            pages.push(await visitor.get(startFlow(stack, app).path));
        }
        assert.equal((await stack.sql('SELECT FROM authorization_requests')).length, 32);
        const statusAfter = async (interval) => {
            const sql = 'UPDATE authorization_requests SET expires_at = expires_at - $1::interval';
            await stack.sql(sql, [interval]);
            return (await visitor.submit(pages.pop(), 'consent', { decision: 'allow' })).status;
        };
        assert.equal(await statusAfter('8 minutes'), 303);
        assert.equal(await statusAfter('2 minutes'), 400);
    });
}

function exchanging() {
    test('a code needs its client, verifier, redirect URI and resource', async () => {
        const other = await addApp(stack, { client_name: 'Other' });
        const flow = startFlow(stack, app);
        const { code } = await visitor.allow(flow);
        for (const [fields, expected] of [
            [{ code_verifier: undefined }, [400, 'invalid_grant']],
            [{ code_verifier: flow.query.code_challenge }, [400, 'invalid_grant']],
            [{ redirect_uri: undefined }, [400, 'invalid_grant']],
            [{ redirect_uri: CALLBACK.replace('33418', '33419') }, [400, 'invalid_grant']],
            [{ client_id: other.client_id }, [400, 'invalid_grant']],
            [{ client_id: 'lost' }, [401, 'invalid_client']],
            [{ client_id: undefined }, [401, 'invalid_client']],
            [{ resource: `${stack.url}/second` }, [400, 'invalid_target']],
            [{ code: 'f'.repeat(64) }, [400, 'invalid_grant']],
            [{ code: undefined }, [400, 'invalid_request']],
            [{ grant_type: undefined }, [400, 'invalid_request']],
            [{ grant_type: 'password' }, [400, 'unsupported_grant_type']],
        ]) {
            assert.deepEqual(refusal(await flow.exchange(code, fields)), expected);
        }
        const twice = await postForm(stack, '/oauth/token', 'code=1&code=2');
        assert.deepEqual(refusal(twice), [400, 'invalid_request']);
        assert.equal((await flow.exchange(code, { resource: undefined })).status, 200);
    });

    test('a code lasts a minute', async () => {
        const flow = startFlow(stack, app);
        const { code } = await visitor.allow(flow);
        await stack.sql(`UPDATE authorization_codes SET expires_at = expires_at - interval '60s'`);
        assert.deepEqual(refusal(await flow.exchange(code)), [400, 'invalid_grant']);
    });

    test('a replay ends that connection at once, and no other', async () => {
        const earlier = await connect();
        const flow = startFlow(stack, app);
        const { code } = await visitor.allow(flow);
        const { access_token } = (await flow.exchange(code)).json;

        const onlooker = await flow.exchange(code, { code_verifier: 'x'.repeat(43) });
        assert.deepEqual(refusal(onlooker), [400, 'invalid_grant']);
        assert.equal(await statusWith(access_token), 200);

        assert.deepEqual(refusal(await flow.exchange(code)), [400, 'invalid_grant']);
        assert.equal(await statusWith(access_token), 401);
        assert.equal(await statusWith(earlier.access_token), 200);
    });

    test('of simultaneous exchanges one succeeds', async () => {
        const flow = startFlow(stack, app);
        const { code } = await visitor.allow(flow);
        const responses = await Promise.all(Array.from({ length: 6 }, () => flow.exchange(code)));
        const statuses = responses.map((response) => response.status).sort();
        assert.deepEqual(statuses, [200, 400, 400, 400, 400, 400]);
    });

    test('a secret is taken from the header or the body, and is required', async () => {
        const secretive = await addApp(stack, { token_endpoint_auth_method: undefined });
        const { client_id, client_secret } = secretive;
        for (const [fields, headers, status] of [
            [{ client_secret }, {}, 200],
            [{ client_secret }, { authorization: 'Bearer stale' }, 200],
            [{}, basic(client_id, client_secret), 200],
            [{ client_id: undefined }, basic(client_id, client_secret), 200],
            [{}, {}, 401],
            [{ client_secret: 'wrong' }, {}, 401],
            [{}, basic(client_id, ''), 401],
            [{}, { authorization: 'Basic !' }, 401],
            [{ client_id: app.client_id }, basic(client_id, client_secret), 400],
        ]) {
            const flow = startFlow(stack, secretive);
            const response = await flow.exchange((await visitor.allow(flow)).code, fields, headers);
            assert.equal(response.status, status, JSON.stringify([fields, headers]));
            assert.equal('www-authenticate' in response.headers, status === 401);
        }
    });

    test('each stage is logged, and no secret is', async () => {
        const logged = await addApp(stack, { token_endpoint_auth_method: 'client_secret_post' });
        const { client_id, client_secret } = logged;
        const flow = startFlow(stack, logged);
        const { code } = await visitor.allow(flow);
        await flow.exchange(code, { client_id: client_secret });
        await flow.exchange(code);
        const { access_token } = (await flow.exchange(code, { client_secret })).json;

        const log = stack.engine.log();
        const events = eventsOf(stack).filter((event) => event.client === client_id);
        assert.deepEqual(
            events.map(({ msg }) => msg.replace('oauth ', '')),
            [
                'register: registered',
                'authorize: asked for consent',
                'consent: allowed',
                'token: refused: The client secret is missing or wrong.',
                'token: issued',
            ],
        );
        const secrets = [client_secret, code, flow.verifier, access_token, user.password];
        const logs = log + stack.nginx.log() + stack.nginx.accessLog() + stack.postgres.log();
        for (const secret of [...secrets, ...visitor.cookies.values()]) {
            assert.ok(!logs.includes(secret));
        }
    });

    test('without Postgres every step is a 503 that consumes nothing', async () => {
        const flow = startFlow(stack, app);
        const { code } = await visitor.allow(flow);
        const page = await visitor.get(flow.path);
        await stack.postgres.stop();
        const responses = [
            await flow.exchange(code),
            await flow.exchange(code, { client_id: 'lost' }),
            await stack.http('/oauth/register', { body: { redirect_uris: [CALLBACK] } }),
            await visitor.get(flow.path),
            await visitor.submit(page, 'consent', { decision: 'allow' }),
        ];
        await stack.postgres.start();
        for (const { status, headers } of responses) {
            assert.deepEqual([status, headers.location], [503, undefined]);
            assert.ok(headers['retry-after'] > 0);
        }
        assert.equal(responses[0].json.error, 'temporarily_unavailable');
        assert.equal((await flow.exchange(code)).status, 200);
        assert.ok(answerOf(await visitor.submit(page, 'consent', { decision: 'allow' })).code);
    });

    test('the janitor reports what was never used, and keeps replay protection', async () => {
        await stack.sql('DELETE FROM authorization_codes');
        await stack.ready();
        const idle = await addApp(stack, { client_name: 'Idle' });
        const flow = startFlow(stack, idle);
        await visitor.allow(flow);
        const { code } = await visitor.allow(flow);
        const { access_token } = (await flow.exchange(code)).json;
        await stack.sql(`UPDATE authorization_codes SET expires_at = now() - interval '1 hour'`);
        await stack.engine.stop();
        await stack.engine.start();
        for (const what of ['code', 'token']) {
            const line = new RegExp(`${what} issued but never used.*client=${idle.client_id}`);
            await until(() => line.test(stack.engine.log()), String(line));
        }
        await stack.ready();
        assert.equal((await stack.sql('SELECT FROM authorization_codes')).length, 1);
        await flow.exchange(code);
        assert.equal(await statusWith(access_token), 401);
    });
}

describe('the authorization code flow', () => {
    before(async () => {
        stack = await startStack({ workers: 2, server: 'location = /second { mcp; }' });
        user = await stack.addUser();
        workspace = await stack.addWorkspace(user);
        app = await addApp(stack);
        visitor = await new Visitor(stack).signIn(user, startFlow(stack, app).path);
    });
    after(() => stack.stop());

    describe('authorize', authorizing);
    describe('consent', consenting);
    describe('token', exchanging);
});
