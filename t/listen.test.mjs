import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { LEGACY, MODERN, sleep, startStack, until } from './lib/harness.mjs';
import { listen } from './lib/listen.mjs';
import { addWiki } from './lib/pages.mjs';

const ID = 'io.modelcontextprotocol/subscriptionId';

describe('subscriptions/listen', () => {
    let stack, other, wiki, guest, idle;
    const uriOf = (path) => `page://${wiki.workspace.slug}/${path}`;
    const updated = (path) => `resources/updated ${uriOf(path)}`;
    const watch = (node, token, ...paths) =>
        listen(node, token, { resourceSubscriptions: paths.map(uriOf) });
    const addGuest = async (role, options) => {
        await stack.addMember(wiki.workspace, guest, role);
        return stack.addToken(guest, options);
    };

    before(async () => {
        stack = await startStack({
            server: 'location = /pinned { mcp; mcp_workspace $http_x_space; mcp_anonymous on; }',
        });
        other = await stack.addNode();
        wiki = await addWiki(stack);
        guest = await stack.addUser();
        idle = await listen(stack, wiki.token, { toolsListChanged: true });
    });
    after(() => stack.stop());

    test('the acknowledgement comes first, and holds only what will be delivered', async () => {
        const foreign = await stack.addTenant();
        const uris = [uriOf('a'), `page://${foreign.workspace.slug}/a`, 'page://none/a', 'x:y'];
        const filter = { promptsListChanged: true, resourceSubscriptions: uris };
        const stream = await listen(stack, wiki.token, filter, { id: 'mine' });
        assert.deepEqual(stream.honoured, { resourceSubscriptions: [uriOf('a')] });
        assert.equal(stream.messages[0].method, 'notifications/subscriptions/acknowledged');
        assert.equal(stream.headers['x-accel-buffering'], 'no');
        await wiki.put('unwatched', 'Text');
        await wiki.put('a', 'Text');
        assert.deepEqual(await stream.take(), [updated('a')]);
        assert.deepEqual(
            stream.messages.map(({ params }) => params._meta[ID]),
            ['mine', 'mine'],
        );
        stream.close();
        assert.deepEqual(await (await listen(stack, wiki.token, {})).rest(), ['end']);
    });

    test('bad requests are refused', async () => {
        const ask = async (notifications, options) =>
            (await stack.rpc(wiki.token, 'subscriptions/listen', { notifications }, options)).error;
        assert.equal((await ask(undefined)).code, -32602);
        assert.equal((await ask({ resourceSubscriptions: [1] })).code, -32602);
        assert.equal((await ask({ resourceSubscriptions: 'page://a/b' })).code, -32602);
        const many = { resourceSubscriptions: Array(101).fill(uriOf('a')) };
        assert.match((await ask(many)).message, /limit of 100/);
        assert.match((await ask({}, { id: 'x'.repeat(300) })).message, /limit of 256/);
        assert.match(
            (await ask({}, { headers: { accept: 'application/json' } })).message,
            /Accept/,
        );
        assert.equal((await ask({}, { version: LEGACY[0] })).code, -32601);
    });

    test('another node hears of a creation, an edit, an import, a move and a deletion', async () => {
        const stream = await listen(other, wiki.token, {
            resourcesListChanged: true,
            resourceSubscriptions: [uriOf('b'), uriOf('c')],
        });
        const list = 'resources/list_changed';
        const { revision } = await wiki.put('b', '# B');
        assert.deepEqual(await stream.take(2), [updated('b'), list]);
        await wiki.put('b', '# B\n\nMore', { revision });
        assert.deepEqual(await stream.take(), [updated('b')]);
        await wiki.call('move_page', { path: 'b', to: 'c' });
        assert.deepEqual(await stream.take(3), [updated('b'), updated('c'), list]);
        await wiki.call('delete_page', { path: 'c' });
        assert.deepEqual(await stream.take(2), [updated('c'), list]);
        await stack.addPages(wiki.workspace, { 'imported.md': 'Text' });
        assert.deepEqual(await stream.take(), [list]);
        stream.close();
    });

    test('a change is announced when it commits, however late', async () => {
        await wiki.put('slow', 'Text');
        const stream = await watch(other, wiki.token, 'slow', 'quick');
        const writer = await stack.postgres.connect();
        await writer.query(`BEGIN; UPDATE pages SET revision = revision + 1 WHERE path = 'slow'`);
        await wiki.put('quick', 'Text');
        assert.deepEqual(await stream.take(), [updated('quick')]);
        await writer.query('COMMIT');
        await writer.end();
        assert.deepEqual(await stream.take(), [updated('slow')]);
        stream.close();
    });

    test('a revocation ends the stream with nothing more, and spares its neighbour', async () => {
        const losses = [
            ({ id }) => stack.cli('token', 'revoke', id),
            () => stack.cli('member', 'remove', wiki.workspace.slug, guest.email),
        ];
        for (const [index, lose] of losses.entries()) {
            const path = `after-${index}`;
            const grant = await addGuest('viewer');
            const stream = await watch(other, grant.token, path);
            const neighbour = await watch(other, wiki.token, path);
            await lose(grant);
            await wiki.put(path, 'Text');
            assert.deepEqual(await neighbour.take(), [updated(path)]);
            assert.deepEqual(await stream.rest(), ['end']);
            neighbour.close();
        }
    });

    test('a stream ends when its token expires', async () => {
        const { id, token } = await addGuest('viewer');
        await stack.sql(
            `UPDATE access_tokens SET expires_at = now() + interval '2 s' WHERE grant_id = $1`,
            [id],
        );
        assert.deepEqual(await (await watch(stack, token, 'a')).rest(), ['end']);
        assert.equal((await stack.rpc(token, 'tools/list')).status, 401);
    });

    test('a lower role changes the tool list, and the stream goes on', async () => {
        const { token } = await addGuest('editor');
        const filter = { toolsListChanged: true, resourceSubscriptions: [uriOf('still')] };
        const stream = await listen(other, token, filter);
        await stack.addMember(wiki.workspace, guest, 'viewer');
        assert.deepEqual(await stream.take(), ['tools/list_changed']);
        await wiki.put('still', 'Text');
        assert.deepEqual(await stream.take(), [updated('still')]);
        stream.close();
    });

    test('a pinned endpoint tells of its workspace, and the public gets no stream', async () => {
        const options = { path: '/pinned', headers: { 'x-space': wiki.workspace.slug } };
        const { token } = await addGuest('editor', { resource: `${stack.url}/pinned` });
        const filter = {
            toolsListChanged: true,
            resourcesListChanged: true,
            resourceSubscriptions: ['page:///pin'],
        };
        const stream = await listen(stack, token, filter, options);
        await stack.cli('workspace', 'set', wiki.workspace.slug, '--public');
        await wiki.put('pin', 'Text');
        const news = ['resources/updated page:///pin', 'resources/list_changed'];
        assert.deepEqual(await stream.take(2), news);
        stream.close();
        const anonymous = await listen(stack, undefined, filter, options);
        assert.deepEqual([anonymous.honoured, await anonymous.rest()], [{}, ['end']]);
    });

    test('a grant is held to its limit, and a closed stream makes room', async () => {
        const { token } = await addGuest('viewer');
        const paths = Array.from({ length: 100 }, (_, index) => `many/${index}`);
        const open = () => watch(stack, token, ...paths);
        const streams = await Promise.all(Array.from({ length: 100 }, open));
        await assert.rejects(open(), /429.*limit of 1,000 streams/);
        streams.pop().close();
        streams.push(await until(() => open().catch(() => null), 'room for a stream'));
        streams.forEach((stream) => stream.close());
    });

    test('the official client gets updates, and a graceful end on reload', async () => {
        const versionNegotiation = { mode: { pin: MODERN } };
        const client = new Client({ name: 'listener', version: '1' }, { versionNegotiation });
        const requestInit = { headers: { authorization: `Bearer ${wiki.token}` } };
        await client.connect(
            new StreamableHTTPClientTransport(new URL(other.mcpUrl), { requestInit }),
        );
        const heard = [];
        for (const method of ['resources/updated', 'tools/list_changed']) {
            client.setNotificationHandler(`notifications/${method}`, () => heard.push(method));
        }
        const filter = { toolsListChanged: true, resourceSubscriptions: [uriOf('official')] };
        const subscription = await client.listen(filter);
        assert.deepEqual(subscription.honoredFilter, filter);
        await wiki.put('official', 'Text');
        await until(() => heard.length, 'the update');

        const [worker] = other.nginx.workerPids();
        await other.nginx.reload();
        assert.equal(await subscription.closed, 'graceful');
        assert.deepEqual(heard, ['resources/updated', 'tools/list_changed']);
        const farewell = `worker process ${worker} exited with code 0`;
        await until(() => other.nginx.log().includes(farewell), 'the old worker to exit');
        await client.close();
    });

    test('a stopping engine ends its streams gracefully', async () => {
        const stream = await watch(other, wiki.token, 'a');
        await other.engine.stop();
        assert.deepEqual(await stream.rest(), ['end']);
    });

    test('after an outage of Postgres, whatever is watched may have changed', async () => {
        const stream = await watch(stack, wiki.token, 'a');
        await stack.postgres.stop();
        await stack.postgres.start();
        assert.deepEqual(await stream.take(), [updated('a')]);
        stream.close();
    });

    test('an idle stream gets comments and nothing else', async () => {
        for (let waited = 0; waited < 30 && !idle.text.includes('\n: '); waited++) {
            await sleep(1000);
        }
        assert.match(idle.text, /\n\n: keep-alive\n\n/);
        assert.equal(idle.messages.length, 1);
        idle.close();
    });
});
