// 16 clients call through 4 workers on 2 nodes while 200 connections are revoked, one by one.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { addConnections } from './lib/connections.mjs';
import { rpcRequest, sleep, startStack, until } from './lib/harness.mjs';
import { postForm } from './lib/oauth.mjs';

const REVOCATIONS = 200;
const CLIENTS_PER_WORKER = 4;
const PATIENCE_MS = 30_000;
const OPTIONS = {
    workers: 2,
    http2: true,
    http: 'keepalive_requests 1000000;',
    server: 'add_header X-Cache $mcp_cache_status always; add_header X-Worker $pid always;',
};

let stack;
let other;
let user;
before(async () => {
    stack = await startStack(OPTIONS);
    other = await stack.addNode();
    ({ user } = await stack.addTenant());
});
after(() => stack.stop());

/** One HTTP/2 connection, so it stays with its worker and can call while earlier calls hang. */
class Client {
    constructor(node) {
        this.node = node;
    }

    /** The answer's headers; none if the request was lost, and the status 'hung' if nothing came. */
    call(token, patienceMs = PATIENCE_MS) {
        if (!this.session || this.session.closed || this.session.destroyed) {
            this.session = this.node.connectHttp2().on('error', () => {});
        }
        const { headers, body } = rpcRequest(token, 'server/discover');
        delete headers['mcp-name'];
        const stream = this.session.request({ ':method': 'POST', ':path': '/mcp', ...headers });
        return new Promise((resolve) => {
            setTimeout(resolve, patienceMs, { ':status': 'hung' }).unref();
            stream
                .on('response', resolve)
                .on('error', () => {})
                .on('close', () => resolve({}));
            stream.resume().end(JSON.stringify(body));
        });
    }
}

/**
 * Clients of one worker: a sibling that is stopped accepts nobody. It may have been stopped while
 * it held the lock on their shared memory, and then nothing is answered and there are none.
 */
async function tryToConnect(node, [pid, sibling], token) {
    const group = Array.from({ length: CLIENTS_PER_WORKER }, () => new Client(node));
    process.kill(sibling, 'SIGSTOP');
    try {
        await until(() => /\) T /.test(readFileSync(`/proc/${sibling}/stat`, 'utf8')));
        const answers = await Promise.all(group.map((client) => client.call(token, 3000)));
        if (answers.every((answer) => answer['x-worker'] === String(pid))) {
            return group;
        }
        group.forEach((client) => client.session.destroy());
    } finally {
        process.kill(sibling, 'SIGCONT');
    }
}

/** For each worker, its clients. */
async function connectClients(token) {
    const groups = [];
    for (const node of [stack, other]) {
        const pids = node.nginx.workerPids();
        for (const pair of [pids, [...pids].reverse()]) {
            groups.push(await until(() => tryToConnect(node, pair, token), 'clients of a worker'));
        }
    }
    return groups;
}

async function warm(groups, tokens) {
    for (const group of [groups[0], groups.at(-1)]) {
        await until(async () => {
            const calls = tokens.map((token, index) => group[index % group.length].call(token));
            return (await Promise.all(calls)).every((answer) => answer['x-cache'] === 'HIT');
        }, 'every token to be cached');
    }
}

/** `faults` says what happens just before the revocations with those numbers. */
async function race(faults = {}) {
    const connections = await addConnections(stack, user, REVOCATIONS + 1);
    const [spared, ...tokens] = connections.map(({ token }) => token);
    const groups = await connectClients(spared);
    await warm(groups, tokens);

    const late = [];
    let returned = 0;
    const callRevoked = (client) => late.push(client.call(tokens[returned - 1]));
    const load = groups.flat().map(async (client) => {
        while (returned < REVOCATIONS) {
            await Promise.all([client.call(tokens[returned]), sleep(100)]);
            if (returned > 0) {
                callRevoked(client);
            }
        }
    });
    try {
        for (const token of tokens) {
            await faults[returned]?.();
            const form = { token, client_id: connections.clientId };
            assert.equal((await postForm(stack, '/oauth/revoke', form)).status, 200);
            returned++;
            groups.forEach((group) => callRevoked(group[returned % group.length]));
        }
    } finally {
        returned = REVOCATIONS;
        other.engine.thaw();
        other.nginx.workerPids().forEach((pid) => process.kill(pid, 'SIGCONT'));
    }
    await Promise.all(load);

    const statuses = (await Promise.all(late)).map((answer) => answer[':status']);
    const refused = statuses.filter((status) => status === 401).length;
    assert.deepEqual(
        statuses.filter((status) => ![401, 503, undefined].includes(status)),
        [],
    );
    assert.ok(refused >= 3 * REVOCATIONS, `only ${refused} of ${statuses.length} got an answer`);
    for (const client of groups.flat()) {
        await until(async () => (await client.call(spared))[':status'] === 200, 'the spared token');
        client.session.close();
    }
}

test('no request that starts after a revocation has returned is accepted', () => race());

test('nor with one engine frozen', () =>
    race({ 50: () => other.engine.freeze(), 100: () => other.engine.thaw() }));

test('nor with one worker frozen', () => {
    const signal = (name) => () => process.kill(other.nginx.workerPids()[0], name);
    return race({ 50: signal('SIGSTOP'), 100: signal('SIGCONT') });
});

test('nor across reloads', () => {
    const reload = () => other.nginx.reload();
    return race({ 50: reload, 120: reload });
});

test('nor with the LISTEN connections killed', () => {
    const listeners = `FROM pg_stat_activity WHERE pid <> pg_backend_pid()
                       AND query ~ 'INSERT INTO nodes|FROM revocations|last_used_at = now'`;
    async function kill() {
        await until(async () => (await stack.sql(`SELECT ${listeners}`)).length === 2);
        assert.equal((await stack.sql(`SELECT pg_terminate_backend(pid) ${listeners}`)).length, 2);
    }
    return race({ 50: kill, 150: kill });
});
