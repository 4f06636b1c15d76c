// Metrics, readiness, request ids and the engine's log.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, before, describe, test } from 'node:test';
import { freePort, startStack, until } from './lib/harness.mjs';
import { eventsOf } from './lib/log.mjs';
import { addApp, postForm } from './lib/oauth.mjs';
import { bearer } from './lib/rest.mjs';

const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736';
const PARENT = `00-${TRACE}-00f067aa0ba902b7-01`;
const SAMPLE = /^((\w+)(?:\{\w+="[^"]*"(?:,\w+="[^"]*")*\})?) (\d+(?:\.\d+)?)$/;

/** Samples by series. Each must follow the one declaration of its metric. */
function parse(text) {
    const samples = {};
    const declared = [];
    assert.ok(text.endsWith('\n'));
    for (const line of text.trimEnd().split('\n')) {
        const [, name] = line.match(/^# TYPE (\w+) (?:counter|gauge|histogram)$/) ?? [];
        if (name) {
            assert.ok(!declared.includes(name), line);
            declared.push(name);
        } else if (!line.startsWith('# HELP ')) {
            const [, series, metric, value] = line.match(SAMPLE) ?? assert.fail(line);
            assert.equal(metric.replace(/_(bucket|sum|count)$/, ''), declared.at(-1));
            assert.ok(!(series in samples), line);
            samples[series] = Number(value);
        }
    }
    return samples;
}

describe('seeing the service', () => {
    let stack, tenant, privatePort;
    before(async () => {
        privatePort = await freePort();
        stack = await startStack({
            workers: 2,
            sharedOrigin: false,
            http: `server { listen 127.0.0.1:${privatePort}; location / { mcp_metrics; } }`,
            server: `add_header X-Request-Id $mcp_request_id always;
                set_real_ip_from 127.0.0.1;
                real_ip_header X-Seen-As;
                location ^~ /api/ { mcp_api; }
                location = /metrics { satisfy any; allow all; mcp_metrics; }
                location = /remote { mcp_metrics remote; allow 192.0.2.1; deny all; }
                location = /ready { mcp_metrics readiness; }`,
        });
        tenant = await stack.addTenant({ pages: { 'home.md': '# Home' } });
    });
    after(() => stack.stop());

    const scrape = async () => parse((await stack.http('/metrics')).text);
    const call = (name, args, { _meta, ...options } = {}) =>
        stack.rpc(
            tenant.token,
            'tools/call',
            { name, arguments: { workspace_id: tenant.workspace.slug, ...args }, _meta },
            options,
        );
    const read = (options) => call('get_page', { path: 'home' }, options);
    const rowOf = async ({ headers }) => {
        const sql = 'SELECT * FROM ledger_calls WHERE request_id = $1';
        const rows = await stack.sql(sql, [headers['x-request-id']]);
        assert.equal(rows.length, 1);
        return rows[0];
    };
    const readinessBecomes = (status) =>
        until(async () => (await stack.http('/ready')).status === status, `a ${status}`);

    test('calls, responses and cache checks are counted exactly, across a reload', async () => {
        const earlier = await scrape();
        await Promise.all(Array.from({ length: 40 }, () => read()));
        await stack.nginx.reload();
        assert.equal((await stack.http('/ready')).status, 200);
        await call('get_page', { path: 'missing' });
        await call('put_page', { path: 'new', body: 'Text' });
        await stack.rpc(randomBytes(48).toString('hex'), 'tools/list');
        const later = await scrape();
        const rise = (series) => later[series] - (earlier[series] ?? 0);
        const expected = {
            'mcp_calls_total{tool="get_page",outcome="ok"}': 40,
            'mcp_calls_total{tool="get_page",outcome="not_found"}': 1,
            'mcp_calls_total{tool="put_page",outcome="ok"}': 1,
            'mcp_call_duration_seconds_count{tool="get_page"}': 41,
            'mcp_call_duration_seconds_bucket{tool="get_page",le="+Inf"}': 41,
            'mcp_responses_total{surface="mcp",status="2xx"}': 42,
            'mcp_responses_total{surface="mcp",status="401"}': 1,
        };
        for (const [series, count] of Object.entries(expected)) {
            assert.equal(rise(series), count, series);
        }
        const checks = Object.keys(later).filter((series) => series.startsWith('mcp_cache_'));
        assert.equal(
            checks.reduce((sum, series) => sum + rise(series), 0),
            43,
        );
        assert.ok(rise('mcp_cache_checks_total{status="HIT"}') > 0);
        assert.ok(rise('mcp_ledger_commit_seconds_count') > 0);
        assert.deepEqual([later.mcp_ready, later.mcp_engine_up, later.mcp_lease_held], [1, 1, 1]);
    });

    test('metrics name no tenant, and a caller cannot make a label', async () => {
        await call('first_made_up');
        const earlier = await scrape();
        await call('second"} 1', {}, { version: '2025-11-25' });
        await call('third_made_up');
        const { text } = await stack.http('/metrics');
        const later = parse(text);
        assert.deepEqual(Object.keys(later), Object.keys(earlier));
        assert.equal(later['mcp_calls_total{tool="(unknown)",outcome="unknown_tool"}'], 3);
        for (const name of [tenant.user.email, ...Object.values(tenant.workspace), 'made_up']) {
            assert.ok(!text.includes(name), name);
        }
    });

    test('queues show what a stalled ledger holds up', async () => {
        const client = await stack.postgres.connect();
        await client.query('BEGIN; LOCK ledger');
        const writes = [...'abcdef'].map((path) => call('put_page', { path, body: 'Text' }));
        const calls = [read(), read(), ...writes];
        await until(async () => {
            const now = await scrape();
            return (
                now.mcp_ledger_pending_rows === 2 && now['mcp_queue_depth{queue="writes"}'] === 2
            );
        }, 'the queues to fill');
        await client.end();
        await Promise.all(calls);
        const now = await scrape();
        assert.deepEqual([now.mcp_ledger_pending_rows, now.mcp_open_requests], [0, 0]);
    });

    test('metrics are for this host alone, unless nginx.conf says otherwise', async () => {
        const status = async (path, headers) => (await stack.http(path, { headers })).status;
        for (const header of ['x-seen-as', 'x-forwarded-for', 'x-real-ip', 'forwarded', 'via']) {
            assert.equal(await status('/metrics', { [header]: '192.0.2.1' }), 403, header);
        }
        assert.match(await stack.raw('GET /metrics HTTP/1.0\r\n\r\n'), /^HTTP\/1.1 403/);
        assert.equal(await status('/remote', { 'x-seen-as': '192.0.2.1' }), 200);
        assert.equal(await status('/remote', { 'x-seen-as': '192.0.2.2' }), 403);
        assert.equal(await status('/ready', { 'x-seen-as': '192.0.2.2' }), 200);
        assert.equal((await stack.http('/metrics', { body: {} })).status, 405);
        const own = await fetch(`http://127.0.0.1:${privatePort}/metrics`);
        assert.match(own.headers.get('content-type'), /^text\/plain; version=0\.0\.4/);
        assert.equal(parse(await own.text()).mcp_ready, 1);
        const { output } = await stack.nginx.test({ server: 'location /m { mcp_metrics on; }' });
        assert.match(output, /no parameter but "remote" or "readiness"/);
    });

    test('each request has an id of its own, which its ledger row bears', async () => {
        const api = await stack.addToken(tenant.user, { resource: `${stack.url}/api` });
        const responses = await Promise.all([
            ...Array.from({ length: 20 }, () => read({ headers: { 'x-request-id': 'mine' } })),
            call('put_page', { path: 'traced', body: 'Text' }),
            stack.http('/api/tools/get_info', { body: {}, headers: bearer(api.token) }),
        ]);
        for (const response of responses) {
            assert.equal((await rowOf(response)).traceparent, null);
        }
        const listed = await stack.ledger(tenant.workspace);
        assert.ok(listed.some((row) => row.request_id === responses[0].headers['x-request-id']));
    });

    test('a valid traceparent is kept, and any other is ignored', async () => {
        const kept = async (header, traceparent) => {
            const response = await read({
                headers: { traceparent: header },
                _meta: { traceparent },
            });
            assert.equal(response.status, 200);
            return (await rowOf(response)).traceparent;
        };
        const other = PARENT.replace(/01$/, '00');
        const later = PARENT.replace(/^00/, 'cc');
        assert.equal(await kept(PARENT), PARENT);
        assert.equal(await kept(PARENT, other), other);
        assert.equal(await kept(PARENT, { not: 'text' }), PARENT);
        assert.equal(await kept(`${later}-more`), later);
        assert.equal(await kept([PARENT, other]), null);
        for (const invalid of [
            PARENT.toUpperCase(),
            PARENT.slice(0, -1),
            PARENT.replace(/^00/, 'ff'),
            PARENT.replace(TRACE, '0'.repeat(32)),
            PARENT.replace('00f067aa0ba902b7', '0'.repeat(16)),
            `${PARENT}-`,
            `${later}more`,
        ]) {
            assert.equal(await kept(invalid, invalid), null, invalid);
        }
    });

    test('the log is logfmt, bears the request id, and keeps a caller’s text in one field', async () => {
        const eventOf = ({ headers }) =>
            eventsOf(stack).find((event) => event.request_id === headers['x-request-id']);
        await stack.sql(`ALTER TABLE pages ADD CONSTRAINT fault CHECK (false) NOT VALID`);
        const failed = await call(
            'put_page',
            { path: 'x', body: 'x' },
            { _meta: { traceparent: PARENT } },
        );
        await stack.sql('ALTER TABLE pages DROP CONSTRAINT fault');
        const { time, level, traceparent, msg } = eventOf(failed);
        assert.deepEqual([level, traceparent], ['error', PARENT]);
        assert.match(msg, /^put_page failed: .*"fault"/);
        assert.equal(new Date(time).toISOString(), time);
        assert.equal((await rowOf(failed)).outcome, 'internal_error');

        const client_id = 'a\\" level=error\nb';
        const app = await addApp(stack);
        await stack.sql('UPDATE apps SET client_id = $1 WHERE client_id = $2', [
            client_id,
            app.client_id,
        ]);
        const fields = { grant_type: 'refresh_token', refresh_token: 'none', client_id };
        const refused = eventOf(await postForm(stack, '/oauth/token', fields));
        assert.equal(refused.level, 'info');
        assert.equal(refused.client, 'a\\" level=error\\u000ab');
        assert.match(refused.msg, /^oauth token: refused/);
    });

    test('readiness follows the engine and Postgres, and nginx still reports', async () => {
        await stack.postgres.stop();
        await readinessBecomes(503);
        await until(async () => (await scrape()).mcp_lease_held === 0, 'the lease to lapse');
        await stack.postgres.start();
        await readinessBecomes(200);

        stack.engine.freeze();
        assert.equal((await scrape()).mcp_engine_up, 0);
        await readinessBecomes(503);
        await stack.engine.kill();
        assert.equal((await read()).status, 503);
        const down = await scrape();
        assert.deepEqual([down.mcp_ready, down.mcp_engine_up], [0, 0]);
        assert.equal(down['mcp_responses_total{surface="mcp",status="503"}'], 1);
        await stack.engine.start();
        await readinessBecomes(200);
    });
});
