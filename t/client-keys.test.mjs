import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { seeded, startStack } from './lib/harness.mjs';
import {
    Visitor,
    addApp,
    postForm,
    refusal,
    register,
    startFlow,
    statusWith,
} from './lib/oauth.mjs';
import { newKey } from './lib/keys.mjs';
import { ageCopies, assertion, outbound, startPublisher } from './lib/publisher.mjs';

// The code is made up, so a client that has authenticated hears that its grant is bad.
const ACCEPTED = [400, 'invalid_grant'];
const REFUSED = [401, 'invalid_client'];
const UNAVAILABLE = [503, 'temporarily_unavailable'];
const KEYED = { token_endpoint_auth_method: 'private_key_jwt' };

describe('private_key_jwt', () => {
    const [rsa, ec] = [newKey('rsa'), newKey()];
    let stack, site, visitor, app;
    before(async () => {
        site = await startPublisher();
        stack = await startStack({ ini: outbound() });
        app = await addApp(stack, { ...KEYED, jwks: { keys: [{ kty: 'OKP' }, rsa.jwk, ec.jwk] } });
        visitor = await new Visitor(stack).signIn(
            await stack.addUser(),
            startFlow(stack, app).path,
        );
        await consentTo(app);
    });
    after(async () => {
        site.close();
        await stack.stop();
    });

    const consentTo = (client) => visitor.allow(startFlow(stack, client));
    const send = async (client, fields) =>
        refusal(await startFlow(stack, client).exchange('x', fields));
    const prove = (client, ...rest) => send(client, assertion(stack, client, ...rest));

    test('each algorithm gets a token, with or without a client_id or a key id', async () => {
        assert.equal(app.client_secret, undefined);
        assert.equal(app.jwks.keys.length, 3);
        for (const [key, header, claims, fields] of [
            [rsa, {}, { aud: `${stack.url}/oauth/token` }],
            [rsa, { alg: 'PS256' }, { aud: [stack.url] }, { client_id: undefined }],
            [
                ec,
                { kid: undefined },
                { exp: Date.now() / 1000 + 60.5, nbf: Date.now() / 1000 + 20 },
            ],
        ]) {
            const flow = startFlow(stack, app);
            const proof = assertion(stack, app, key, claims, header);
            const { json } = await flow.exchange((await visitor.allow(flow)).code, {
                ...proof,
                ...fields,
            });
            assert.equal(await statusWith(stack, json.access_token), 200);
        }
    });

    test('wrong claims, keys and algorithms are refused', async () => {
        const now = Math.floor(Date.now() / 1000);
        const other = newKey();
        for (const [key, claims, header] of [
            [ec, { iss: 'another' }],
            [ec, { sub: 'another' }],
            [ec, { aud: 'https://other.example/oauth/token' }],
            [ec, { aud: stack.mcpUrl }],
            [ec, { aud: undefined }],
            [ec, { exp: now - 120 }],
            [ec, { exp: now + 7200 }],
            [ec, { exp: 1e300 }],
            [ec, { exp: `${now + 60}` }],
            [ec, { exp: undefined }],
            [ec, { nbf: now + 200 }],
            [ec, { jti: undefined }],
            [ec, {}, { alg: 'none' }],
            [rsa, {}, { alg: 'HS256' }],
            [ec, {}, { alg: 'RS256' }],
            [ec, {}, { crit: ['b64'] }],
            [other, {}, { kid: ec.jwk.kid }],
            [other, {}, { jwk: other.jwk, jku: site.publish({ json: { keys: [other.jwk] } }).url }],
        ]) {
            assert.deepEqual(
                await prove(app, key, claims, header),
                REFUSED,
                JSON.stringify([claims, header]),
            );
        }
        assert.equal(site.connections, 0);
    });

    test('no damaged assertion is accepted, and none reaches the log', async () => {
        const random = seeded('assertions');
        const proof = assertion(stack, app, ec);
        const text = proof.client_assertion;
        for (let round = 0; round < 60; round++) {
            const at = random.int(0, text.length - 1);
            const client_assertion =
                text.slice(0, at) + random.pick(['', '..', 'é', 'AA']) + text.slice(at + 1);
            assert.deepEqual(await send(app, { ...proof, client_assertion }), REFUSED);
        }
        assert.deepEqual(await send(app, proof), ACCEPTED);
        assert.ok(!stack.engine.log().includes(text.slice(-20)));
    });

    test('an assertion works once, even when sent many times at once', async () => {
        const proof = assertion(stack, app, ec);
        const answers = await Promise.all([1, 2, 3, 4, 5].map(() => send(app, proof)));
        assert.deepEqual(answers.sort(), [ACCEPTED, REFUSED, REFUSED, REFUSED, REFUSED]);
    });

    test('a client cannot swap its method for another', async () => {
        const proof = assertion(stack, app, ec);
        assert.deepEqual(await send(app, {}), REFUSED);
        assert.deepEqual(await send(app, { client_secret: 'x' }), REFUSED);
        assert.deepEqual(await send(app, { ...proof, client_assertion_type: 'saml' }), REFUSED);
        assert.deepEqual(await send(app, { ...proof, client_secret: 'x' }), [
            400,
            'invalid_request',
        ]);
        for (const token_endpoint_auth_method of ['none', 'client_secret_post']) {
            const keyless = await addApp(stack, { token_endpoint_auth_method, jwks: app.jwks });
            assert.deepEqual(await prove(keyless, ec), REFUSED);
        }
    });

    test('weak, private and malformed keys cannot be registered', async () => {
        for (const keys of [
            { jwks: { keys: [newKey('rsa', { modulusLength: 1024 }).jwk] } },
            { jwks: { keys: [{ ...rsa.jwk, e: 'AQ' }] } },
            { jwks: { keys: [{ ...ec.jwk, y: ec.jwk.x }] } },
            { jwks: { keys: [{ ...ec.jwk, use: 'enc' }] } },
            { jwks: { keys: [ec.privateKey.export({ format: 'jwk' })] } },
            { jwks: { keys: Array(17).fill(ec.jwk) } },
            { jwks: [ec.jwk] },
            { jwks_uri: 'http://127.0.0.1/keys' },
            { jwks_uri: 7 },
            { jwks_uri: site.publish({}).url, jwks: app.jwks },
        ]) {
            const response = await register(stack, { ...KEYED, ...keys });
            assert.deepEqual(refusal(response), [400, 'invalid_client_metadata']);
        }
    });

    test('a pre-registered app proves itself with its secret or its key', async () => {
        const add = async (...flags) => {
            const args = ['app', 'add', 'Ours', '--redirect-uri', 'https://app.example/cb'];
            return (await stack.cliJson(...args, ...flags))[0];
        };
        const shared = await add('--secret');
        const basic = Buffer.from(`${shared.client_id}:${shared.client_secret}`).toString('base64');
        const headers = { authorization: `Basic ${basic}` };
        assert.deepEqual(
            refusal(await startFlow(stack, shared).exchange('x', {}, headers)),
            ACCEPTED,
        );
        assert.deepEqual(await send(shared, { client_secret: shared.client_secret }), ACCEPTED);
        assert.deepEqual(await send(shared, {}), REFUSED);

        const keyed = await add('--jwks-uri', site.publish({ json: { keys: [ec.jwk] } }).url);
        assert.ok((await consentTo(keyed)).code);
        assert.deepEqual([await prove(keyed, ec), await send(keyed, {})], [ACCEPTED, REFUSED]);
    });

    test('ChatGPT: a document with a jwks_uri may drop to none only if it offers that', async () => {
        const keys = site.publish({ json: { keys: [rsa.jwk] } });
        const strict = site.document({ ...KEYED, jwks_uri: keys.url }).json;
        const either = site.document({
            ...KEYED,
            jwks_uri: keys.url,
            token_endpoint_auth_methods_supported: ['none', 'private_key_jwt'],
        }).json;
        for (const [client, unproved] of [
            [strict, REFUSED],
            [either, ACCEPTED],
        ]) {
            await consentTo(client);
            assert.deepEqual(await prove(client, rsa), ACCEPTED);
            assert.deepEqual(await prove(client, ec), REFUSED);
            assert.deepEqual(await send(client, {}), unproved);
        }
        const introspect = (fields) =>
            postForm(stack, '/oauth/introspect', {
                client_id: either.client_id,
                token: 'x',
                ...fields,
            });
        assert.equal((await introspect()).status, 401);
        assert.equal((await introspect(assertion(stack, either, rsa))).status, 200);
    });

    test('a key that leaves a document stops working', async () => {
        const file = site.document({ ...KEYED, jwks: { keys: [rsa.jwk] } });
        await consentTo(file.json);
        assert.deepEqual(await prove(file.json, rsa), ACCEPTED);
        file.json.jwks = { keys: [ec.jwk] };
        await ageCopies(stack, '2 hours');
        assert.deepEqual(
            [await prove(file.json, rsa), await prove(file.json, ec)],
            [REFUSED, ACCEPTED],
        );
    });

    test('unknown key ids cause one fetch a minute, which finds a new key', async () => {
        const keys = site.publish({ json: { keys: [rsa.jwk] } });
        const client = await addApp(stack, { ...KEYED, jwks_uri: keys.url });
        await consentTo(client);
        const first = await Promise.all([1, 2, 3].map(() => prove(client, rsa)));
        assert.deepEqual(first, [ACCEPTED, ACCEPTED, ACCEPTED]);
        await ageCopies(stack, '1 minute');
        assert.deepEqual([await prove(client, rsa), keys.hits], [ACCEPTED, 1]);

        keys.json = { keys: [ec.jwk] };
        const guesses = [...'abcdefghij'].map((kid) => prove(client, ec, {}, { kid }));
        assert.deepEqual(await Promise.all(guesses), Array(10).fill(REFUSED));
        assert.deepEqual([await prove(client, ec), await prove(client, rsa)], [ACCEPTED, REFUSED]);
        assert.equal(keys.hits, 2);
    });

    test('keys outlast an outage by a day, and then the answer is one to retry', async () => {
        const keys = site.publish({ json: { keys: [ec.jwk] } });
        const client = await addApp(stack, { ...KEYED, jwks_uri: keys.url });
        await consentTo(client);
        await prove(client, ec);
        keys.status = 500;
        await ageCopies(stack, '20 hours');
        assert.deepEqual(await prove(client, ec), ACCEPTED);
        await ageCopies(stack, '6 hours');
        assert.deepEqual(await prove(client, ec), UNAVAILABLE);
    });

    test('apps that nobody has connected get few fetches and few rows', async () => {
        const keys = site.publish({ json: { keys: [ec.jwk] } });
        const clients = [];
        while (clients.length < 12) {
            clients.push(await addApp(stack, { ...KEYED, jwks_uri: keys.url }));
            await prove(clients.at(-1), ec);
        }
        assert.equal(keys.hits, 10);
        await consentTo(clients[11]);
        assert.deepEqual(await prove(clients[11], ec), ACCEPTED);

        await stack.sql(`UPDATE throttles SET count = 19 WHERE name LIKE 'assertions of%'`);
        assert.deepEqual(
            [await prove(clients[0], ec), await prove(clients[0], ec)],
            [ACCEPTED, REFUSED],
        );
    });
});
