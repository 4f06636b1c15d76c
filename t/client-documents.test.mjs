import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, beforeEach, describe, test } from 'node:test';
import { Client, StreamableHTTPClientTransport, auth } from '@modelcontextprotocol/client';
import { ConsoleVisitor, problemOf } from './lib/console.mjs';
import { startStack, until } from './lib/harness.mjs';
import {
    CALLBACK,
    Visitor,
    addApp,
    connectApp,
    refusal,
    startFlow,
    statusWith,
} from './lib/oauth.mjs';
import { ageCopies, outbound, startPublisher } from './lib/publisher.mjs';

const UNTRUSTED = 'https://app.example/callback';

describe('client ID metadata documents', () => {
    let stack, site, visitor;
    before(async () => {
        site = await startPublisher();
        stack = await startStack({ ini: outbound() });
        const { path } = startFlow(stack, await addApp(stack));
        visitor = await new Visitor(stack).signIn(await stack.addUser(), path);
    });
    beforeEach(() => stack.sql('DELETE FROM throttles'));
    after(async () => {
        site.close();
        await stack.stop();
    });

    const open = (file, query) => visitor.get(startFlow(stack, file.json, query).path);
    const statusOf = async (file, query) => (await open(file, query)).status;
    const approve = ({ url, json }) =>
        stack.cli(
            'app',
            'approve',
            url,
            ...json.redirect_uris.flatMap((uri) => ['--redirect-uri', uri]),
        );
    const rowOf = async (file) =>
        (await stack.sql('SELECT * FROM apps WHERE client_id = $1', [file.url]))[0];

    test('the official client connects by its URL, and registers nothing', async () => {
        const file = site.document();
        const provider = {
            clientMetadataUrl: file.url,
            clientMetadata: file.json,
            redirectUrl: CALLBACK,
            async redirectToAuthorization(url) {
                provider.answer = await visitor.allow({ path: url.pathname + url.search });
            },
        };
        for (const item of ['clientInformation', 'tokens', 'codeVerifier', 'discoveryState']) {
            let saved;
            provider[item] = () => saved;
            provider[`save${item[0].toUpperCase()}${item.slice(1)}`] = (value) => (saved = value);
        }
        const serverUrl = stack.mcpUrl;
        assert.equal(await auth(provider, { serverUrl }), 'REDIRECT');
        const { code, iss } = provider.answer;
        assert.equal(
            await auth(provider, { serverUrl, authorizationCode: code, iss }),
            'AUTHORIZED',
        );
        assert.equal(provider.clientInformation().client_id, file.url);

        const client = new Client({ name: 'test', version: '1' });
        await client.connect(
            new StreamableHTTPClientTransport(new URL(serverUrl), { authProvider: provider }),
        );
        assert.ok((await client.listTools()).tools.length > 0);
        await client.close();
        assert.equal(file.hits, 1);
    });

    test('Claude Code: any loopback port, unknown grant types, and many connections', async () => {
        const file = site.document({
            redirect_uris: ['http://localhost/callback', 'https://claude.ai/api/mcp/auth_callback'],
            grant_types: ['authorization_code', 'urn:ietf:params:oauth:grant-type:jwt-bearer'],
            token_endpoint_auth_method: undefined,
        });
        const tokens = [];
        for (const redirect_uri of [
            'http://localhost:50123/callback',
            file.json.redirect_uris[1],
        ]) {
            tokens.push(await connectApp(visitor, file.json, { query: { redirect_uri } }));
        }
        for (const { access_token } of tokens) {
            assert.equal(await statusWith(stack, access_token), 200);
        }
        for (const redirect_uri of [
            'http://127.0.0.1:50123/callback',
            'http://localhost:1/other',
        ]) {
            const page = await open(file, { redirect_uri });
            assert.deepEqual([page.status, page.headers.location], [400, undefined]);
        }
    });

    test('a document may have a BOM, and its name stays text', async () => {
        const file = site.document({ client_name: '<script>alert(1)</script>' });
        file.text = `\ufeff${JSON.stringify(file.json, null, 2).replaceAll('\n', '\r\n')}`;
        const { text } = await open(file);
        assert.ok(text.includes('&lt;script&gt;alert(1)') && !text.includes('<script'));
    });

    test('a bad document makes no app, and only the log says why', async () => {
        const elsewhere = site.document();
        for (const [file, reason] of [
            [site.document({ client_id: elsewhere.url }), 'not exactly its URL'],
            [site.document({ client_name: undefined }), 'no client_name'],
            [site.document({ redirect_uris: ['javascript://x/'] }), 'must be https'],
            [site.document({ client_secret: 'x' }), 'no client_secret'],
            [site.document({ token_endpoint_auth_method: 'client_secret_post' }), 'must offer'],
            [site.document({ token_endpoint_auth_method: 'private_key_jwt' }), 'either jwks or'],
            [site.document({}, { text: '<html>Are you a robot?' }), 'not acceptable JSON'],
            [site.document({}, { status: 403 }), 'status 403'],
            [site.document({}, { status: 302, headers: { location: elsewhere.url } }), 'redirects'],
        ]) {
            const page = await open(file, { client_id: file.url });
            assert.deepEqual([page.status, page.headers.location], [400, undefined]);
            assert.ok(!page.text.includes(reason));
            assert.match(stack.engine.log(), new RegExp(`${file.url}: .*${reason}`));
            assert.equal(await rowOf(file), undefined);
        }
        assert.equal(elsewhere.hits, 0);
    });

    test('an id that is not a plain https URL with a path is never fetched', async () => {
        const file = site.document();
        const { connections } = site;
        for (const client_id of [
            file.url.replace('https', 'http'),
            file.url.replace('//', '//user@'),
            file.url.replace('/oauth/', '/x/../oauth/'),
            file.url.replace('/oauth/', '/x/%2E%2e/oauth/'),
            `${file.url}#fragment`,
            `${file.url}?${'x'.repeat(512)}`,
            new URL(file.url).origin,
        ]) {
            assert.equal(await statusOf(file, { client_id }), 400, client_id);
        }
        assert.equal(site.connections, connections);
    });

    test('a stranger causes no fetch and no row', async () => {
        const file = site.document();
        const flow = startFlow(stack, file.json);
        assert.match((await stack.http(flow.path)).text, /name="password"/);
        assert.deepEqual(refusal(await flow.exchange('code')), [401, 'invalid_client']);
        assert.deepEqual([file.hits, await rowOf(file)], [0, undefined]);

        await open(file);
        await ageCopies(stack, '2 hours');
        assert.match((await stack.http(flow.path)).text, /name="password"/);
        assert.deepEqual(refusal(await flow.exchange('code')), [400, 'invalid_grant']);
        assert.equal(file.hits, 1);
    });

    test('a person cannot have one URL, or many, fetched without limit', async () => {
        const file = site.document({}, { status: 500 });
        const statuses = [];
        while (statuses.length < 7) {
            statuses.push(await statusOf(file));
        }
        assert.deepEqual([statuses, file.hits], [[400, 400, 400, 400, 400, 429, 429], 5]);

        const known = site.document();
        await open(known);
        await stack.sql(`UPDATE throttles SET count = 30 WHERE name = 'documents of a person'`);
        const other = site.document();
        assert.deepEqual([await statusOf(other), other.hits], [429, 0]);
        assert.equal(await statusOf(known), 200);
    });

    test('a copy is fresh for as long as its headers say, from a minute to a day', async () => {
        for (const [headers, seconds] of [
            [{}, 3600],
            [{ 'cache-control': 'public, max-age=900', age: '300' }, 600],
            [{ 'cache-control': 'no-store' }, 60],
            [{ 'cache-control': 'max-age=31536000' }, 86400],
        ]) {
            const file = site.document({}, { headers });
            await open(file);
            await ageCopies(stack, `${seconds - 30} seconds`);
            await open(file);
            assert.equal(file.hits, 1);
            file.json.client_name = 'Renamed';
            await ageCopies(stack, '31 seconds');
            await Promise.all([open(file), open(file), open(file)]);
            assert.match((await open(file)).text, /Renamed/);
            assert.equal(file.hits, 2);
        }
    });

    test('the last good copy outlasts a bot challenge by a week, but not a 404', async () => {
        const [blocked, removed] = [site.document(), site.document()];
        await Promise.all([open(blocked), open(removed)]);
        [blocked.status, removed.status] = [403, 404];
        await ageCopies(stack, '6 days');
        assert.deepEqual([await statusOf(blocked), await statusOf(blocked)], [200, 200]);
        assert.equal(blocked.hits, 2);
        assert.equal(await statusOf(removed), 400);
        await ageCopies(stack, '2 days');
        assert.equal(await statusOf(blocked), 400);
        blocked.status = 200;
        await ageCopies(stack, '1 minute');
        assert.equal(await statusOf(blocked), 200);
    });

    test('a document that adds an untrusted redirect loses its approval, whoever gave it', async () => {
        const file = site.document();
        const { access_token } = await connectApp(visitor, file.json);
        assert.equal((await rowOf(file)).status, 'approved');
        for (const redirect_uri of [UNTRUSTED, `${UNTRUSTED}/2`]) {
            file.json.redirect_uris.push(redirect_uri);
            await ageCopies(stack, '2 hours');
            assert.equal(await statusOf(file, { redirect_uri }), 403);
            assert.equal((await rowOf(file)).status, 'pending');
            await approve(file);
            await ageCopies(stack, '2 hours');
            assert.equal(await statusOf(file, { redirect_uri }), 200);
        }
        assert.equal(await statusWith(stack, access_token), 200);
    });

    test('an approval covers only the redirects that the administrator saw', async () => {
        const file = site.document({ redirect_uris: [UNTRUSTED] });
        await open(file);
        const seen = structuredClone({ url: file.url, json: file.json });
        const admin = await new ConsoleVisitor(stack).enter(await stack.addUser({ admin: true }));
        const look = async () => admin.open('app', { id: (await rowOf(file)).id });
        const page = await look();

        const redirect_uri = 'https://other.example/callback?a=1&b=2';
        file.json.redirect_uris.push(redirect_uri);
        await ageCopies(stack, '2 hours');
        assert.equal(await statusOf(file, { redirect_uri }), 403);
        await assert.rejects(approve(seen), /redirects to https:..other.example/);
        assert.equal((await stack.tryCli('app', 'approve', file.url)).code, 1);
        assert.match(problemOf(await admin.submit(page, 'app/approve')), /other.example/);
        assert.equal((await rowOf(file)).status, 'pending');

        await admin.submit(await look(), 'app/approve');
        assert.equal(await statusOf(file, { redirect_uri }), 200);
    });

    test('a revoked document stays revoked until it is reinstated', async () => {
        const file = site.document();
        await open(file);
        await stack.cli('app', 'revoke', file.url);
        await ageCopies(stack, '2 hours');
        assert.deepEqual([await statusOf(file), file.hits], [403, 1]);
        assert.equal((await rowOf(file)).unused_since, null);
        await stack.cli('app', 'reinstate', file.url);
        assert.equal(await statusOf(file), 200);
    });

    test('a pinned document is never fetched, and needs approval like any other', async () => {
        const file = site.document({ redirect_uris: [UNTRUSTED] }, { status: 403 });
        assert.match((await stack.tryCli('app', 'pin', file.url)).stderr, /status 403/);
        const path = join(stack.dir, 'client.json');
        writeFileSync(path, JSON.stringify(file.json));
        const mismatch = await stack.tryCli('app', 'pin', `${file.url}2`, '--file', path);
        assert.match(mismatch.stderr, /not exactly its URL/);
        await stack.cli('app', 'pin', file.url, '--file', path);
        assert.equal(await statusOf(file), 403);
        await approve(file);
        await connectApp(visitor, file.json);
        assert.equal(file.hits, 1);

        await stack.cli('app', 'unpin', file.url);
        assert.deepEqual([await statusOf(file), file.hits], [400, 2]);
    });

    test('switched off, documents are neither offered nor fetched, and pinned ones work', async () => {
        const [pinned, known, unknown] = [site.document(), site.document(), site.document()];
        await stack.cli('app', 'pin', pinned.url);
        await open(known);
        const isOffered = async () =>
            (await stack.http('/.well-known/oauth-authorization-server')).json
                .client_id_metadata_document_supported;
        assert.equal(await isOffered(), true);
        await stack.sql('UPDATE settings SET client_documents = false');
        await until(async () => (await isOffered()) === false);
        await ageCopies(stack, '2 hours');
        const files = [pinned, known, unknown];
        assert.deepEqual(await Promise.all(files.map((file) => statusOf(file))), [200, 400, 400]);
        assert.deepEqual(
            files.map((file) => file.hits),
            [1, 1, 0],
        );

        await stack.sql(`UPDATE settings SET client_documents = true, registration = 'closed'`);
        assert.deepEqual(await Promise.all(files.map((file) => statusOf(file))), [200, 200, 403]);
        assert.equal(unknown.hits, 0);
    });
});
