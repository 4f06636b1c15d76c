import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { after, before, beforeEach, describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { startStack, until } from './lib/harness.mjs';
import { newKey } from './lib/keys.mjs';
import { eventsOf } from './lib/log.mjs';
import { onLoopback } from './lib/loopback.mjs';
import { Visitor, addApp, connectApp, startFlow } from './lib/oauth.mjs';
import { assertion, outbound, startPublisher } from './lib/publisher.mjs';

/** Notes what it is asked for, and leads every tunnel to this one loopback port. */
async function startProxy(port) {
    const asked = [];
    const server = createServer().on('connect', (request, socket) => {
        asked.push([request.url, request.headers['proxy-authorization']]);
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});
    });
    return { asked, server, url: (await onLoopback(server)).url };
}

describe('outbound requests', () => {
    const key = newKey();
    let stack, site, barred, proxy, user, visitor;
    before(async () => {
        site = await startPublisher();
        barred = await startPublisher('127.0.0.2');
        proxy = await startProxy(site.port);
        Object.assign(process.env, {
            https_proxy: proxy.url,
            ALL_PROXY: proxy.url,
            no_proxy: '',
            NO_PROXY: '',
        });
        stack = await startStack({ ini: outbound() });
        user = await stack.addUser();
        visitor = await new Visitor(stack).signIn(user, startFlow(stack, await addApp(stack)).path);
    });
    beforeEach(() => stack.sql('DELETE FROM throttles'));
    after(async () => {
        [site, barred, proxy.server].forEach((server) => server.close());
        await stack.stop();
    });

    const open = (file) => visitor.get(startFlow(stack, file.json).path);
    const lastWarning = () =>
        eventsOf(stack).findLast(({ msg }) => msg.startsWith('cannot use the ')).msg;

    async function assertRefused(file, reason) {
        assert.equal((await open(file)).status, 400);
        assert.match(lastWarning(), reason);
    }

    /** Whether the engine gets the key from this URL. */
    async function reachesKeys(jwks_uri) {
        const app = await addApp(stack, {
            token_endpoint_auth_method: 'private_key_jwt',
            jwks_uri,
        });
        const response = await startFlow(stack, app).exchange('x', assertion(stack, app, key));
        return response.json.error === 'invalid_grant';
    }

    async function restartWith(ini) {
        await stack.engine.stop();
        await stack.engine.install(stack.databaseUrl, ini);
        await stack.engine.start();
        await stack.ready();
    }

    test('proxy variables are ignored', async () => {
        assert.equal((await open(site.document())).status, 200);
        assert.deepEqual(proxy.asked, []);
    });

    test('an address is judged however it is spelled', async () => {
        for (const host of ['127.0.0.2', '2130706434', '0x7f.2', '0177.0.0.2', '[::ffff:7f00:2]']) {
            await assertRefused(barred.document({}, {}, host), /address is not public/);
        }
        assert.equal(barred.connections, 0);
    });

    test('each hop of a redirect is judged, and there are few', async () => {
        const via = (location) => site.publish({ status: 302, headers: { location } }).url;
        const { url } = site.publish({ json: { keys: [key.jwk] } });
        assert.ok(await reachesKeys(via(via(via(new URL(url).pathname)))));
        for (const [start, reason] of [
            [via(via(via(via(url)))), /redirects too often/],
            [via(barred.publish({}).url), /address is not public/],
            [via(url.replace('https', 'http')), /must be https/],
            [via(url.replace('https', 'ftp')), /must be https/],
        ]) {
            assert.ok(!(await reachesKeys(start)));
            assert.match(lastWarning(), reason);
        }
        assert.equal(barred.connections, 0);
    });

    test('size is capped after decompression', async () => {
        const zipped = (padding) => {
            const file = site.document({ padding }, { headers: { 'content-encoding': 'gzip' } });
            return Object.assign(file, { text: gzipSync(JSON.stringify(file.json)) });
        };
        assert.equal((await open(zipped(' '.repeat(30_000)))).status, 200);
        await assertRefused(zipped(' '.repeat(10_000_000)), /larger than 32768 bytes/);
        const headers = { 'x-padding': Array(80).fill('x'.repeat(1000)) };
        await assertRefused(site.document({}, { headers }), /headers are larger/);
    });

    test('slow hosts time out, and hold up no other app meanwhile', async () => {
        const known = site.document();
        await open(known);
        const respond = (response) => {
            const timer = setInterval(() => response.write(' '), 100);
            response.on('close', () => clearInterval(timer));
        };
        const slow = [1, 2, 3, 4].map(() => site.document({}, { respond }));
        let finished = 0;
        const pages = slow.map((file) => open(file).finally(() => finished++));
        await until(() => slow.every((file) => file.hits === 1));

        await new Visitor(stack).signIn(user, startFlow(stack, known.json).path);
        await connectApp(visitor, known.json);
        assert.equal(finished, 0);
        assert.deepEqual(
            (await Promise.all(pages)).map((page) => page.status),
            [400, 400, 400, 400],
        );
        assert.match(lastWarning(), /no answer came in 5000 ms/);
    });

    test('what is allowed for one purpose is not for another, and TLS is verified', async () => {
        await restartWith(outbound({ allow_client_documents: undefined, ca_bundle: undefined }));
        const { connections } = site;
        await assertRefused(site.document(), /address is not public/);
        await assertRefused(site.document({}, {}, 'localhost'), /address is not public/);
        assert.equal(site.connections, connections);
        assert.ok(!(await reachesKeys(site.publish({ json: { keys: [key.jwk] } }).url)));
        assert.match(lastWarning(), /certificate/);
    });

    test('an egress proxy is asked only for an address that has passed', async () => {
        process.env.no_proxy = '*';
        await restartWith(outbound({ proxy: proxy.url.replace('//', '//egress:hunter2@') }));
        assert.equal((await open(site.document({}, {}, 'localhost'))).status, 200);
        await assertRefused(barred.document(), /address is not public/);
        const credentials = `Basic ${Buffer.from('egress:hunter2').toString('base64')}`;
        assert.deepEqual(proxy.asked, [[`127.0.0.1:${site.port}`, credentials]]);
        assert.ok(!stack.engine.log().includes('hunter2'));
    });
});
