import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { seeded, startStack, until } from './lib/harness.mjs';

const BODY = `# Home\n\n${'Some words. '.repeat(200)}`;

let stack;

async function newTenant() {
    const tenant = await stack.addTenant({ pages: { 'home.md': BODY } });
    const call = (tool, args, options) =>
        stack.call(tenant.token, tool, { workspace_id: tenant.workspace.slug, ...args }, options);
    return { ...tenant, call, rows: () => stack.ledger(tenant.workspace) };
}

const pageCount = async (path) =>
    (await stack.sql('SELECT FROM pages WHERE path = $1', [path])).length;

const someoneWaits = () =>
    until(
        async () => (await stack.sql('SELECT FROM pg_locks WHERE NOT granted')).length > 0,
        'the engine to wait for a lock',
    );

/** Runs the action while the database refuses the table's rows that fail the check. */
async function withCheck(table, check, action) {
    await stack.sql(`ALTER TABLE ${table} ADD CONSTRAINT fault CHECK (${check}) NOT VALID`);
    try {
        return await action();
    } finally {
        await stack.sql(`ALTER TABLE ${table} DROP CONSTRAINT fault`);
    }
}

before(async () => {
    stack = await startStack();
});
after(() => stack.stop());

test('a row says who asked what, and what came of it', async () => {
    const { call, user, workspace, tokenId } = await newTenant();
    const { text } = await call('get_page', { path: 'home' });
    const [row, ...others] = await stack.sql('SELECT * FROM ledger_calls WHERE grant_id = $1', [
        tokenId,
    ]);
    assert.deepEqual(others, []);
    assert.deepEqual(
        [row.email, row.client_id, row.workspace, row.tool, row.initiator, row.outcome],
        [user.email, 'ngx-mcp-cli', workspace.slug, 'get_page', 'agent', 'ok'],
    );
    assert.ok(row.duration_us > 0);
    assert.deepEqual(JSON.parse(row.arguments), { workspace_id: workspace.slug, path: 'home' });
    assert.equal(JSON.parse(row.result), text);
    assert.doesNotMatch(JSON.stringify(row), /127\.0\.0\.1/);
    await until(
        async () =>
            (await stack.sql('SELECT last_used_at FROM grants WHERE id = $1', [tokenId]))[0]
                .last_used_at,
        'the last use of the token',
    );
});

test('refused calls have rows, and a foreign one stays with the caller', async () => {
    const [{ call, token, user, rows }, stranger] = [await newTenant(), await newTenant()];
    await call('get_page', { path: 'missing' });
    await call('get_page', {});
    await call('get_page', { workspace_id: stranger.workspace.id, path: 'home' });
    await stack.rpc(token, 'tools/call', { name: 'no\0such' }, { version: '2025-11-25' });
    const outcomes = (list) => list.map((row) => row.outcome);
    assert.deepEqual(outcomes(await rows()), ['not_found', 'invalid_arguments']);
    assert.deepEqual(outcomes(await stack.ledger({ user })).slice(2), [
        'workspace_not_found',
        'unknown_tool',
    ]);
    assert.deepEqual(await stranger.rows(), []);
});

test('parallel calls get a row each and share one payload in each workspace', async () => {
    const tenants = [await newTenant(), await newTenant()];
    for (const { call, rows, workspace } of tenants) {
        const reads = await Promise.all(
            Array.from({ length: 60 }, () => call('get_page', { path: 'home' })),
        );
        assert.deepEqual(
            (await rows()).map((row) => row.result),
            reads.map((read) => read.text),
        );
        const payloads = await stack.sql('SELECT FROM ledger_payloads WHERE workspace_id = $1', [
            workspace.id,
        ]);
        assert.equal(payloads.length, 1);
    }
});

test('a page that was read is on record as it was, though the ledger keeps no copy', async () => {
    const { call, rows, workspace } = await newTenant();
    const random = seeded('quotes');
    const reads = [];
    const read = async (path) => reads.push((await call('get_page', { path })).text);
    for (let revision = 0; revision < 6; revision++) {
        const body = `Quokka ${random.text(random.int(600, 2000), 'ab "\\/%$&\n\t\b\x01é日😀')}`;
        await call('put_page', { path: 'story', body, revision: revision || undefined });
        await read('story');
        await read('story');
    }
    await call('move_page', { path: 'story', to: 'tale' });
    await read('tale');
    await call('delete_page', { path: 'tale' });
    assert.equal(new Set(reads).size, 7);
    const recorded = (await rows()).filter((row) => row.tool === 'get_page');
    assert.deepEqual(
        recorded.map((row) => row.result),
        reads,
    );
    const copies = await stack.sql(
        `SELECT FROM ledger_payloads WHERE workspace_id = $1 AND body ~ 'Quokka'`,
        [workspace.id],
    );
    assert.deepEqual(copies, []);
});

test('a page that has a secret, or is too long, is redacted and cut at every read', async () => {
    const { call, rows } = await newTenant();
    const pages = { keys: `${BODY}{"password": "hunter2hunter2"}`, long: BODY.repeat(4) };
    for (const [path, body] of Object.entries(pages)) {
        await call('put_page', { path, body });
        for (let times = 0; times < 2; times++) {
            assert.ok((await call('get_page', { path })).text.includes(body));
        }
    }
    const recorded = (await rows()).filter((row) => row.tool === 'get_page');
    assert.deepEqual(
        recorded.map(({ result }) => result.match(/hunter2|\[redacted|\[truncated/g)),
        [['[redacted'], ['[redacted'], ['[truncated'], ['[truncated']],
    );
});

test('no answer leaves before its row is committed', async () => {
    const { token, workspace, rows } = await newTenant();
    const blocker = await stack.postgres.connect();
    await blocker.query('BEGIN; LOCK ledger');
    let answered = false;
    const params = { name: 'get_page', arguments: { workspace_id: workspace.id, path: 'home' } };
    const call = stack.rpc(token, 'tools/call', params).finally(() => (answered = true));
    await someoneWaits();
    await stack.rpc(token, 'tools/list');
    assert.equal(answered, false);
    await blocker.end();
    assert.equal((await call).status, 200);
    assert.equal((await rows()).length, 1);
});

test('a row that cannot be stored fails its own call alone, and undoes its change', async () => {
    const { call, rows } = await newTenant();
    await withCheck('ledger', `arguments NOT LIKE '%doomed%'`, async () => {
        const paths = Array.from({ length: 40 }, (_, i) => (i % 10 === 5 ? 'doomed' : 'home'));
        const settled = await Promise.allSettled(paths.map((path) => call('get_page', { path })));
        assert.deepEqual(
            settled.map(({ reason }) => /503/.test(reason)),
            paths.map((path) => path === 'doomed'),
        );
        await assert.rejects(call('put_page', { path: 'doomed', body: 'text' }), /503/);
    });
    assert.equal(await pageCount('doomed'), 0);
    assert.equal((await rows()).length, 36);
});

test('a write that fails is recorded after its rollback', async () => {
    const { call, rows } = await newTenant();
    const result = await withCheck('ledger', `outcome <> 'ok'`, () =>
        call('put_page', { path: 'failed', body: 'text' }),
    );
    assert.equal(result.json.error, 'internal_error');
    assert.equal(await pageCount('failed'), 0);
    assert.deepEqual(
        (await rows()).map((row) => row.outcome),
        ['internal_error'],
    );
});

test('a statement that fails after it was sent ahead undoes its write too', async () => {
    const { call, rows } = await newTenant();
    for (const path of ['page_links', 'search_chunks']) {
        const put = () => call('put_page', { path, body: 'See [[home]].' });
        assert.equal((await withCheck(path, 'false', put)).json.error, 'internal_error');
        assert.equal(await pageCount(path), 0);
        assert.equal((await put()).json.created, true);
    }
    assert.deepEqual(
        (await rows()).map((row) => row.outcome),
        ['internal_error', 'ok', 'internal_error', 'ok'],
    );
});

test('a client that goes away cancels its write, on the record', async () => {
    const { call, rows, token } = await newTenant();
    const blocker = await stack.postgres.connect();
    await blocker.query('BEGIN; LOCK pages');
    const client = new AbortController();
    const write = call('put_page', { path: 'abandoned', body: 'text' }, { signal: client.signal });
    await someoneWaits();
    client.abort();
    await assert.rejects(write);
    await until(() => / 499 /.test(stack.nginx.accessLog()), 'nginx to notice');
    await stack.rpc(token, 'tools/list');
    await blocker.end();
    await until(async () => (await rows())[0]?.outcome === 'cancelled', 'the row');
    assert.equal(await pageCount('abandoned'), 0);
});

test('secrets reach the caller, but neither the ledger nor a log', async () => {
    const { call, rows, token } = await newTenant();
    const body = 'Settings:\n```json\n{"db": {"Pass-Word": "first-secret"}}\n```\n';
    await call('put_page', { path: 'settings', body });
    assert.ok((await call('get_page', { path: 'settings' })).text.includes(body));
    await call('get_page', { path: 'home', api_key: { deep: ['second-secret'] } });
    await call('search', { query: '{"token":"third-secret"} third-secret' });
    const recorded = JSON.stringify(await rows());
    assert.equal(recorded.match(/Pass-Word\\": \\"\[redacted]/g).length >= 2, true);
    for (const text of [recorded, stack.engine.log(), stack.nginx.log(), stack.postgres.log()]) {
        assert.doesNotMatch(text, /(second|third)-secret/);
        assert.ok(!text.includes(token));
    }
    assert.doesNotMatch(JSON.stringify((await rows()).slice(0, 3)), /first-secret/);
});

test('padding cannot hide what a call was aimed at', async () => {
    const { call, rows } = await newTenant();
    const manyKeys = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`k${i}`, 0]));
    await call('put_page', { body: '語 '.repeat(100000), path: 'the/target' });
    await call('put_page', { ...manyKeys, body: 'x', path: 'the/target' });
    await call('get_page', { path: 'the/target' });
    const recorded = await rows();
    for (const row of recorded) {
        assert.equal(row.arguments.path, 'the/target');
        assert.ok(JSON.stringify(row.arguments).length <= 8000);
        assert.ok(JSON.stringify(row.result).length <= 8000);
    }
    const [, kept, dropped] = recorded[0].arguments.body.match(
        /^(.*)\[truncated: (\d+) characters dropped]$/,
    );
    assert.equal(kept.length + Number(dropped), 200000);
    assert.match(recorded[2].result, /characters dropped]$/);
});

test('arguments that come as padded JSON text are recorded as they were understood', async () => {
    const { token, rows, workspace } = await newTenant();
    const args = { workspace_id: workspace.slug, path: 'home' };
    await stack.call(token, 'get_page', ' '.repeat(9000) + JSON.stringify(args));
    assert.deepEqual((await rows())[0].arguments, args);
});

test('a repeated read follows every change, made on any node, and so does its row', async () => {
    const { call, rows, token, workspace } = await newTenant();
    const other = await stack.addNode();
    const texts = [];
    for (let revision = 1; revision <= 3; revision++) {
        for (let again = 0; again < 3; again++) {
            const { text } = await call('get_page', { path: 'home' });
            assert.ok(text.includes(`${BODY}${'!'.repeat(revision - 1)}\n-----END`));
            texts.push(text);
        }
        const body = BODY + '!'.repeat(revision);
        await other.call(token, 'put_page', {
            workspace_id: workspace.id,
            path: 'home',
            body,
            revision,
        });
    }
    const reads = (await rows()).filter((row) => row.tool === 'get_page');
    assert.deepEqual(
        reads.map((row) => row.result),
        texts,
    );
});

test('an argument that is padded JSON text is recorded as the tool got it', async () => {
    const { call, rows } = await newTenant();
    const files = `[${' '.repeat(20000)}{"path": "the/target", "body": "text"}]`;
    await call('write_docs', { files, message: 'padded' });
    assert.deepEqual((await rows())[0].arguments.files, [{ path: 'the/target', body: 'text' }]);
});
