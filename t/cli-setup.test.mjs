import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { ROOT, run, startStack } from './lib/harness.mjs';

const MIGRATIONS = readdirSync(join(ROOT, 'sql')).length;

let stack;
let serial = 0;
before(async () => {
    stack = await startStack({ engine: false, nginx: false });
});
after(() => stack.stop());

/** An empty database, and the place for a settings file that does not exist yet. */
async function newSite(options = 'OWNER ngx_mcp') {
    const name = `site${++serial}`;
    await stack.sql(`CREATE DATABASE ${name} ${options}`);
    const dir = join(stack.dir, name);
    return { dir, config: join(dir, 'ngx-mcp.conf'), url: stack.postgres.urlOf(name) };
}

function writeConfig(text) {
    const config = join(stack.dir, `${++serial}.conf`);
    writeFileSync(config, text);
    return config;
}

async function fails(code, message, ...args) {
    const result = await stack.tryCli(...args);
    assert.match(result.stderr, message);
    assert.deepEqual([result.code, result.stdout], [code, '']);
    return result.stderr;
}

test('every command explains itself without a settings file, and is in the manual', async () => {
    const none = { config: '/nonexistent' };
    const manual = readFileSync(join(ROOT, 'docs/cli.md'), 'utf8').replaceAll('\\|', '|');
    const overview = await stack.cli('--help', none);
    const names = [...overview.matchAll(/^ {2}(\w+(?: \w+)?) {2}/gm)].map((match) => match[1]);
    assert.ok(names.includes('init') && names.includes('token create'));
    for (const name of names) {
        const help = await stack.cli(...name.split(' '), '--help', none);
        const [, usage] = help.match(/^Usage: ngx-mcp (.*)/);
        assert.ok(usage.startsWith(name));
        assert.ok(manual.includes(`\`${usage}\``), `docs/cli.md lacks: ${usage}`);
    }
    assert.match(await stack.cli('help', 'token', none), /Commands:\n {2}token create/);
    assert.match(await stack.cli('--version', none), /^ngx-mcp \d+\.\d+\.\d+\n$/);
});

test('misuse exits with 2, names the fault and quotes no value', async () => {
    const cases = [
        ['', /Commands:/],
        ['user', /user add/],
        ['user frob', /no command "user frob"/],
        ['user add', /EMAIL is missing/],
        ['user add a@example.com --password hunter22', /too many arguments/],
        ['user add a@example.com --password=hunter22', /--password-stdin takes no value/],
        ['user add a@example.com --secret=hunter22', /unknown option --secret\n/],
        ['user list -x', /unknown option -x/],
        ['workspace add docs', /--owner EMAIL is missing/],
        ['workspace add docs --owner', /--owner needs a value/],
        ['workspace add docs --owner a@example.com --owner b@example.com', /only once/],
        ['workspace set docs', /either --public or --private/],
        ['workspace set docs --public --private', /either --public or --private/],
        ['member add docs a@example.com --role boss', /viewer, editor or owner/],
        ['token create --user a@example.com --scope mcp:read --expires 30', /--expires/],
        ['token revoke hunter22', /not the token itself/],
        ['extract html', /must be a file/],
        ['ledger', /SLUG, --user EMAIL/],
        ['ledger docs --limit 0', /--limit/],
        ['ledger docs --since yesterday', /--since/],
    ];
    for (const [line, message] of cases) {
        assert.doesNotMatch(await fails(2, message, ...line.split(' ').filter(Boolean)), /hunter/);
    }
});

test('--config goes anywhere, and overrides the environment', async () => {
    const none = { config: '/nonexistent' };
    await fails(1, /cannot read \/nonexistent.*ngx-mcp init/, 'user', 'list', none);
    for (const place of [0, 1, 2]) {
        const args = ['user', 'list'];
        args.splice(place, 0, '--config', stack.engine.config);
        assert.match(await stack.cli(...args, none), /^EMAIL/);
    }
});

test('init makes the file, the key and the schema, and a second run changes nothing', async () => {
    const { dir, config, url } = await newSite();
    await fails(2, /give --database-url/, 'init', { config });
    const steps = await stack.cli('init', '--database-url', url, { config });
    assert.match(steps, /mcp_engine unix:\/run\/ngx-mcp\/engine\.sock;/);
    assert.ok(steps.includes(`NGX_MCP_CONFIG=${config}\n`));

    const files = () => readdirSync(dir).map((name) => readFileSync(join(dir, name), 'utf8'));
    assert.deepEqual(readdirSync(dir), ['ngx-mcp.conf', 'ngx-mcp.key']);
    for (const name of readdirSync(dir)) {
        assert.equal(statSync(join(dir, name)).mode & 0o777, 0o600);
    }
    const first = files();
    assert.match(first[1], /^[0-9a-f]{64}\n$/);

    await stack.cli('user', 'add', 'kept@example.com', { config });
    const [again] = await stack.cliJson('init', '--database-url', url, { config });
    assert.equal(again.applied, 0);
    await fails(1, /another database/, 'init', '--database-url', stack.databaseUrl, { config });
    assert.deepEqual(files(), first);
    assert.equal((await stack.cliJson('user', 'list', { config })).length, 1);
});

test('init makes a plain role, its database and the first administrator', async () => {
    const config = join(stack.dir, 'provisioned/ngx-mcp.conf');
    const name = `a"b';c`;
    const url = `${stack.postgres.urlOf(name, name)}&password=hunter22`;
    const init = ['init', '--database-url', url, '--admin', 'Owner@example.com'];
    init.push('--superuser-url', stack.postgres.urlOf('postgres', 'postgres'));
    const [first] = await stack.cliJson(...init, { config });
    assert.equal(first.admin, 'owner@example.com');
    assert.match(first.password, /^[0-9a-f]{32}$/);
    assert.doesNotMatch(readFileSync(config, 'utf8'), /user=postgres/);
    assert.deepEqual(
        await stack.sql(
            `SELECT rolsuper OR rolcreatedb OR rolcreaterole AS special,
                    left(rolpassword, 5) AS hash,
                    has_database_privilege('ngx_mcp', datname, 'CONNECT') AS open
             FROM pg_database JOIN pg_authid r ON r.oid = datdba
             WHERE datname = $1 AND rolname = $1`,
            [name],
        ),
        [{ special: false, hash: 'SCRAM', open: false }],
    );

    const [again] = await stack.cliJson(...init, { config });
    assert.deepEqual([again.applied, again.admin, again.password], [0, undefined, undefined]);
    const users = await stack.cliJson('user', 'list', { config });
    assert.deepEqual(
        users.map((user) => user.admin),
        [true],
    );
});

test('the engine refuses root, an open key and a missing folder', async () => {
    const { keyFile } = stack.engine;
    async function assertRefused(message, config) {
        const { code, stderr } = await stack.engine.tryStart(config);
        assert.match(stderr, message);
        assert.equal(code, 1);
    }
    if (process.getuid() === 0) {
        await fails(1, /does not run as root/, 'serve');
    }
    chmodSync(keyFile, 0o604);
    await assertRefused(/is open to every user: give it mode 600/);
    chmodSync(keyFile, 0o600);
    const settings = readFileSync(stack.engine.config, 'utf8');
    const config = writeConfig(settings.replace('engine/socket', 'absent/socket'));
    chmodSync(config, 0o644);
    await assertRefused(/its folder is missing/, config);
});

test('the man page and the completion follow the declarations', async () => {
    assert.ok((await stack.cli('manual')).includes('member add SLUG EMAIL \\-\\-role ROLE'));
    const script = `${await stack.cli('completion')}
        COMP_WORDS=(ngx-mcp "$@") COMP_CWORD=$#; _ngx_mcp; echo "\${COMPREPLY[*]}"`;
    const cases = [
        ['wor', 'workspace'],
        ['member ', 'add list remove'],
        ['--config user --json member a', 'add'],
        ['user add x --a', '--admin'],
        ['import docs ', ''],
        ['ledger --user ', ''],
    ];
    for (const [line, choices] of cases) {
        const { stdout, stderr } = await run('bash', ['-c', script, 'bash', ...line.split(' ')]);
        assert.deepEqual([stdout, stderr], [`${choices}\n`, ''], line);
    }
});

test('init leaves nothing behind when the database will not do', async () => {
    const latin = await newSite("OWNER ngx_mcp ENCODING LATIN1 LOCALE 'C' TEMPLATE template0");
    const foreign = await newSite('');
    const cases = [
        [latin.url, 1, /encoding is LATIN1.*createdb/],
        [foreign.url, 1, /database's owner/],
        [stack.postgres.urlOf('missing'), 1, /does not exist/],
        [`${latin.url}\n[other]`, 2, /one line/],
    ];
    for (const [url, code, message] of cases) {
        await fails(code, message, 'init', '--database-url', url, { config: latin.config });
        assert.equal(existsSync(latin.dir), false);
    }
});

test('migrations that race are applied once', async () => {
    const config = writeConfig(`[database]\nurl = ${(await newSite()).url}\n`);
    await fails(1, /not set up: run `ngx-mcp init`/, 'user', 'list', { config });
    const runs = await Promise.all([1, 2, 3].map(() => stack.cliJson('migrate', { config })));
    assert.deepEqual(runs.map(([run]) => run.applied).sort(), [0, 0, MIGRATIONS]);
});

test('a schema that is behind, ahead or different is refused', async () => {
    const [last] = await stack.sql(
        `DELETE FROM schema_migrations WHERE name = (SELECT max(name) FROM schema_migrations)
         RETURNING name, digest`,
    );
    await fails(1, /run `ngx-mcp migrate`/, 'user', 'list');
    await fails(1, new RegExp(`${last.name}.sql failed, and nothing was changed`), 'migrate');

    await stack.sql(`INSERT INTO schema_migrations VALUES ($1, '')`, [last.name]);
    await fails(1, /another version of/, 'migrate');
    await stack.sql(`UPDATE schema_migrations SET digest = $1 WHERE digest = ''`, [last.digest]);

    await stack.sql(`INSERT INTO schema_migrations VALUES ('999_later', '')`);
    await fails(1, /newer than this program/, 'migrate');
    await fails(1, /newer than this program/, 'user', 'list');
    await stack.sql(`DELETE FROM schema_migrations WHERE name = '999_later'`);
    await stack.cli('user', 'list');
});

test('a database password is never printed', async () => {
    const host = encodeURIComponent(stack.postgres.data);
    const urls = [
        `postgresql://ngx_mcp:hunter22@${host}/missing`,
        `postgresql://ngx_mcp:hunter%zz@${host}/ngx_mcp`,
        `postgresql://ngx_mcp:x@hunter22@${host}/ngx_mcp`,
        `postgresql://ngx_mcp:hunter/22@${host}/ngx_mcp`,
        `host=${stack.postgres.data} password=x hunter22`,
    ];
    for (const url of urls) {
        const config = writeConfig(`[database]\nurl = ${url}\n`);
        assert.doesNotMatch(await fails(1, /^ngx-mcp: /, 'user', 'list', { config }), /hunter/);
    }
});
