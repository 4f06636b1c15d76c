// Retention, key rotation, upgrades and restoring a backup.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import {
    ConsoleVisitor,
    authenticatorCode,
    enterConsole,
    fillLedger,
    textOf,
    untilCounted,
} from './lib/console.mjs';
import { accepts } from './lib/engine.mjs';
import { run, startStack, until } from './lib/harness.mjs';
import { addApp, connectApp, refresh, refusal, statusWith } from './lib/oauth.mjs';
import { stdoutOf } from './lib/process.mjs';

const BODY = `# Home\n\n${'Marmalade is sticky. '.repeat(100)}`;

describe('operating the service', () => {
    let stack, tenant, visitor, app, totpKey;
    before(async () => {
        stack = await startStack();
        tenant = await stack.addTenant({ pages: { 'home.md': BODY } });
        app = await addApp(stack);
        visitor = await enterConsole(stack, tenant.user);
        await visitor.act('security/offer', tenant.user);
        totpKey = textOf(await visitor.open('security'), 'key');
        await visitor.act('security/confirm', { code: authenticatorCode(totpKey) });
    });
    after(() => stack.stop());

    const call = (tool, args, node = stack) =>
        node.call(tenant.token, tool, { workspace_id: tenant.workspace.slug, ...args });
    const count = async (what) => (await stack.sql(`SELECT count(*)::int FROM ${what}`))[0].count;
    const connect = () => connectApp(visitor, app, { query: { scope: 'mcp:read offline_access' } });

    async function signInWithCode(node) {
        await node.sql('UPDATE second_factors SET last_step = 0');
        const browser = new ConsoleVisitor(node);
        const page = await browser.submit(await browser.open(''), 'sign-in', tenant.user);
        return (await browser.submit(page, 'sign-in', { code: authenticatorCode(totpKey) })).status;
    }

    /** How many days ago the oldest partition, payload and count are from. */
    async function oldest() {
        const [ages] = await stack.sql(`
            SELECT today - (SELECT min(right(relname, 8)::date) FROM pg_class
                            WHERE relname ~ '^ledger(_payloads)?_\\d{8}$'),
                   today - (SELECT min(day) FROM ledger_payloads) AS payload,
                   today - (SELECT min(bucket AT TIME ZONE 'UTC')::date FROM ledger_counts) AS count
            FROM (SELECT (now() AT TIME ZONE 'UTC')::date AS today) clock`);
        return Object.values(ages);
    }
    const runRetention = () => stack.sql(`UPDATE jobs SET run_at = now() WHERE kind = 'retention'`);
    const keepsDays = async (days) => {
        await runRetention();
        await until(async () => (await oldest()).every((age) => age === days), `${days} days`);
    };

    test('calls are kept for 90 days, and their payloads and counts go with them', async () => {
        await until(
            () => count(`jobs WHERE kind = 'retention' AND run_at > now() + '5 min'`),
            'the first run',
        );
        await stack.sql('SET ROLE ngx_mcp');
        await fillLedger(stack, tenant.workspace, { calls: 400, days: 93 });
        await stack.sql('RESET ROLE');
        await stack.sql(`INSERT INTO ledger_payloads
            SELECT DISTINCT workspace_id, (at AT TIME ZONE 'UTC')::date, ''::bytea, '' FROM ledger`);
        await untilCounted(stack, tenant.workspace);
        await stack.sql(`UPDATE ledger_counting SET next_check_at = now() + '1 hour'`);
        const young = `ledger WHERE at >= date_trunc('day', now(), 'UTC') - 90 * interval '24 h'`;
        const kept = await count(young);
        await keepsDays(90);
        assert.equal(await count('ledger'), kept);
        assert.ok(kept < 400);
    });

    test('retention is a setting, waits for a reader, and holds up no call meanwhile', async () => {
        const reader = await stack.postgres.connect();
        await reader.query('BEGIN; SELECT count(*) FROM ledger');
        await stack.cli('settings', 'set', 'ledger_days', '88');
        await runRetention();
        await until(() => count('pg_inherits WHERE inhdetachpending'), 'the detachment to begin');
        await until(async () => {
            assert.match((await call('get_page', { path: 'home' })).text, /Marmalade/);
            await call('put_page', { path: 'note', body: randomBytes(8).toString('hex') });
            assert.equal(
                await count(`pg_locks WHERE NOT granted AND relation = 'ledger'::regclass`),
                0,
            );
            return count(`jobs WHERE kind = 'retention' AND last_error ~ 'lock timeout'`);
        }, 'the job to give way');
        await reader.end();
        await keepsDays(88);
        assert.equal((await stack.tryCli('settings', 'set', 'ledger_days', '0')).code, 1);
    });

    test('a recent day whose detachment was interrupted is not dropped', async () => {
        const [{ day }] = await stack.sql(
            `SELECT to_char(now() - interval '5 days', '"ledger_"YYYYMMDD') AS day`,
        );
        const rows = await count(day);
        const [reader, operator] = [await stack.postgres.connect(), await stack.postgres.connect()];
        await reader.query('BEGIN; SELECT count(*) FROM ledger');
        await operator.query(`SET lock_timeout = '100ms'`);
        await assert.rejects(
            operator.query(`ALTER TABLE ledger DETACH PARTITION ${day} CONCURRENTLY`),
        );
        await reader.end();
        assert.equal(await count('pg_inherits WHERE inhdetachpending'), 1);
        await until(async () => {
            await runRetention();
            return (await count('pg_inherits WHERE inhdetachpending')) === 0;
        }, 'the detachment to finish');
        await until(
            () => count(`jobs WHERE kind = 'retention' AND run_at > now() + '5 min'`),
            'the job to end',
        );
        assert.ok(rows > 0);
        assert.equal(await count(day), rows);
    });

    test('init makes no second key for a database that is in use', async () => {
        const config = `${stack.dir}/second.ini`;
        const text = readFileSync(stack.engine.config, 'utf8');
        writeFileSync(config, text.replace(stack.engine.keyFile, `${stack.dir}/second.key`));
        const { code, stderr } = await stack.tryCli('init', { config });
        assert.equal(code, 1);
        assert.match(stderr, /in use.*copy .*second\.key/);
        assert.throws(() => readFileSync(`${stack.dir}/second.key`), /ENOENT/);
    });

    test('the key is rotated on two nodes, one at a time, and nobody notices', async () => {
        const other = await stack.addNode();
        const oldKey = readFileSync(stack.engine.keyFile, 'utf8').trim();
        const newKey = randomBytes(32).toString('hex');
        const spent = await connect();
        const successor = (await refresh(stack, app, spent.refresh_token)).json;
        let token = (await connect()).refresh_token;

        async function refreshOnBoth() {
            for (const [here, there] of [
                [stack, other],
                [other, stack],
            ]) {
                const first = await refresh(here, app, token);
                const again = await refresh(there, app, token);
                assert.deepEqual([first.status, again.status], [200, 200]);
                assert.equal(again.json.refresh_token, first.json.refresh_token);
                token = first.json.refresh_token;
            }
        }
        async function rollOut(...keys) {
            writeFileSync(stack.engine.keyFile, keys.join('\n'));
            for (const node of [stack, other]) {
                await node.engine.stop();
                await node.engine.start();
                await node.ready();
                await refreshOnBoth();
            }
        }

        await rollOut(oldKey, newKey);
        await rollOut(newKey, oldKey);

        await stack.sql('DELETE FROM refresh_tokens WHERE successor IS NOT NULL');
        assert.deepEqual(refusal(await refresh(other, app, spent.refresh_token)), [
            400,
            'invalid_grant',
        ]);
        assert.equal(await statusWith(stack, successor.access_token), 401);

        writeFileSync(stack.engine.keyFile, newKey);
        const early = await stack.tryCli('key', 'reseal');
        assert.equal(early.code, 1);
        assert.ok(early.stderr.includes(`second factor of ${tenant.user.email}`), early.stderr);
        writeFileSync(stack.engine.keyFile, `${newKey}\n${oldKey}\n`);
        assert.deepEqual(await stack.cliJson('key', 'reseal'), [{ resealed: 2 }]);

        await rollOut(newKey);
        assert.equal(await signInWithCode(stack), 303);
        await other.nginx.stop();
        await other.engine.stop();
    });

    test('an engine refuses to start on a newer schema, and one that runs carries on', async () => {
        await stack.sql(`INSERT INTO schema_migrations VALUES ('999_later', '')`);
        const { code, stderr } = await stack.engine.tryStart();
        assert.match((await call('get_page', { path: 'home' })).text, /Marmalade/);
        await stack.sql(`DELETE FROM schema_migrations WHERE name = '999_later'`);
        assert.equal(code, 1);
        assert.match(stderr, /newer than this program/);
    });

    test('one that starts while Postgres is down checks the schema when it is back', async () => {
        await stack.sql(`INSERT INTO schema_migrations VALUES ('999_later', '')`);
        await stack.engine.stop();
        await stack.postgres.stop();
        const serving = stack.engine.tryStart();
        await until(() => accepts(stack.engine.socket), 'the engine to listen');
        await stack.postgres.start();
        const { code, stderr } = await serving;
        await stack.sql(`DELETE FROM schema_migrations WHERE name = '999_later'`);
        await stack.engine.start();
        await stack.ready();
        assert.equal(code, 1);
        assert.match(stderr, /listening on.*newer than this program/s);
    });

    test('a migration that fails undoes those before it', async () => {
        await stack.sql('CREATE DATABASE taken OWNER ngx_mcp');
        const url = stack.postgres.urlOf('taken');
        const psql = async (sql) => stdoutOf(await run('psql', ['-XAt', url, '-c', sql]), 'psql');
        await psql('CREATE TABLE jobs ()');
        const config = join(stack.dir, 'taken.conf');
        writeFileSync(config, `[database]\nurl = ${url}\n`);
        assert.match((await stack.tryCli('migrate', { config })).stderr, /jobs.sql failed/);
        assert.equal(
            await psql(`SELECT tablename FROM pg_tables WHERE schemaname = 'public'`),
            'jobs\n',
        );
    });

    test('pg_dump and the key file restore to a working system', async (t) => {
        const [live, ended] = [await connect(), await stack.addToken(tenant.user)];
        await stack.cli('token', 'revoke', ended.id);
        const dump = join(stack.dir, 'backup.dump');
        stdoutOf(await run('pg_dump', ['-Fc', '-f', dump, stack.databaseUrl]), 'pg_dump');
        const recorded = await stack.ledger(tenant.workspace);

        const restored = await startStack({ engine: false, publicUrl: stack.url });
        t.after(() => restored.stop());
        const server = restored.postgres.urlOf('postgres', 'postgres');
        const empty = [
            '-c',
            'DROP DATABASE ngx_mcp',
            '-c',
            'CREATE DATABASE ngx_mcp OWNER ngx_mcp',
        ];
        stdoutOf(await run('psql', ['-X', server, ...empty]), 'psql');
        const options = ['--no-owner', '--single-transaction', '-d', restored.databaseUrl, dump];
        stdoutOf(await run('pg_restore', options), 'pg_restore');
        writeFileSync(restored.engine.keyFile, readFileSync(stack.engine.keyFile));
        await restored.engine.start();
        await restored.ready();

        assert.deepEqual(await restored.ledger(tenant.workspace), recorded);
        assert.match((await call('get_page', { path: 'home' }, restored)).text, /Marmalade/);
        await call('put_page', { path: 'jam', body: 'More marmalade' }, restored);
        assert.match(
            (await call('search', { query: 'marmalade' }, restored)).text,
            /jam.*home|home.*jam/s,
        );
        assert.equal((await restored.ledger(tenant.workspace)).length, recorded.length + 3);
        assert.equal(await statusWith(restored, ended.token), 401);
        assert.equal((await refresh(restored, app, live.refresh_token)).status, 200);
        assert.equal(await signInWithCode(restored), 303);
        await restored.cli('token', 'revoke', tenant.tokenId);
        assert.equal(await statusWith(restored, tenant.token), 401);
    });
});
