import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { after, before, test } from 'node:test';
import { run, sleep, startStack, until } from './lib/harness.mjs';

let stack;
before(async () => {
    stack = await startStack();
});
after(() => stack.stop());

async function fails(message, ...args) {
    const { code, stdout, stderr } = await stack.tryCli(...args);
    assert.match(stderr, message);
    assert.deepEqual([code, stdout], [1, '']);
}

const statusOf = async (token) => (await stack.rpc(token, 'server/discover')).status;
const tokensOf = (user, ...flags) => stack.cliJson('token', 'list', '--user', user.email, ...flags);
const create = (user, ...flags) => ['token', 'create', '--user', user.email, ...flags];

async function hashOf(email) {
    const rows = await stack.sql('SELECT password_hash FROM users WHERE email = $1', [email]);
    return rows[0]?.password_hash;
}

/** Runs `user add` on a pseudo-terminal, typing an answer at each prompt. */
async function addUserOnTerminal(email, answers) {
    const command = `${stack.engine.binary} --config ${stack.engine.config} user add ${email}`;
    const child = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null']);
    let screen = '';
    child.stdout.on('data', (text) => (screen += text));
    const closed = once(child, 'close');
    for (const [index, prompt] of ['Password: ', 'Again: '].entries()) {
        await until(() => screen.includes(prompt));
        child.stdin.write(`${answers[index]}\n`);
    }
    const [code] = await closed;
    return { code, screen };
}

test('an address is one account however it is spelled', async () => {
    const [added] = await stack.cliJson('user', 'add', ' CAFE\u0301@Example.COM', '--admin');
    assert.equal(added.email, 'café@example.com');
    await fails(/already has an account/, 'user', 'add', 'café@EXAMPLE.com');
    await fails(/not an email address/, 'user', 'add', 'nobody');
    await fails(/"\\u001b\[2J" is not/, 'user', 'disable', '\x1b[2J');
    const listed = (await stack.cliJson('user', 'list')).find(({ id }) => id === added.id);
    assert.deepEqual([listed.admin, listed.disabled], [true, false]);
});

test('a password is made up and shown once, or read and never shown', async () => {
    const email = 'generated@example.com';
    assert.match(await stack.cli('user', 'add', email), /shown only now: [0-9a-f]{32}\n$/);
    const first = await hashOf(email);
    assert.match(first, /^\$argon2id\$v=19\$m=19456,t=2,p=1\$/);

    const args = ['user', 'password', email, '--password-stdin'];
    for (const input of ['', 'short\n', '\ufeff7 chars\r\n']) {
        await fails(/at least 8/, ...args, { input });
    }
    await fails(/one line/, ...args, { input: 'first line\nsecond line\n' });
    await fails(/at most 1024/, ...args, { input: 'x'.repeat(100_000) });
    assert.equal(await hashOf(email), first);
    const [changed] = await stack.cliJson(...args, { input: '\ufeffcorrect horse\r\n' });
    assert.deepEqual(Object.keys(changed), ['id', 'email']);
    assert.notEqual(await hashOf(email), first);

    const refused = 'refused@example.com';
    await fails(/at least 8/, 'user', 'add', refused, '--password-stdin', { input: 'short' });
    assert.equal(await hashOf(refused), undefined);
});

test('a terminal is asked twice, without echo', async () => {
    const email = 'typed@example.com';
    const differing = await addUserOnTerminal(email, ['correct horse', 'correct house']);
    assert.equal(differing.code, 1);
    assert.match(differing.screen, /the passwords differ/);
    const { code, screen } = await addUserOnTerminal(email, ['correct horse', 'correct horse']);
    assert.equal(code, 0);
    assert.doesNotMatch(screen, /horse/);
    assert.ok(await hashOf(email));
});

test('disabling ends every token for good, and says which workspaces lost their owner', async () => {
    const { user, workspace, token } = await stack.addTenant();
    assert.equal(await statusOf(token), 200);
    const { code, stderr } = await stack.tryCli('user', 'disable', user.email);
    assert.equal(code, 0);
    assert.ok(stderr.includes(`No enabled owner is left in ${workspace.slug}`));
    assert.equal(await statusOf(token), 401);
    await fails(/is disabled/, ...create(user, '--scope', 'mcp:read'));
    await fails(/is disabled/, 'workspace', 'add', 'orphan', '--owner', user.email);

    await stack.cli('user', 'enable', user.email);
    assert.equal(await statusOf(token), 401);
    assert.equal(await statusOf((await stack.addToken(user)).token), 200);
});

test('workspaces are added, found by slug or id, and listed', async () => {
    const owner = await stack.addUser();
    const added = await stack.addWorkspace(owner, 'Handbook');
    assert.deepEqual(added, { id: added.id, slug: 'handbook' });
    await fails(/already exists/, 'workspace', 'add', 'handbook', '--owner', owner.email);
    for (const slug of ['', '_x', 'a b', 'café', 'x'.repeat(64), randomUUID()]) {
        await fails(/a slug is/, 'workspace', 'add', slug, '--owner', owner.email);
    }
    await fails(/no account/, 'workspace', 'add', 'other', '--owner', 'ghost@example.com');
    await fails(/no workspace "ghost"/, 'workspace', 'set', 'ghost', '--public');

    const listed = async () =>
        (await stack.cliJson('workspace', 'list')).find(({ id }) => id === added.id);
    assert.deepEqual([(await listed()).public, (await listed()).owners], [false, [owner.email]]);
    await stack.cli('workspace', 'set', added.id, '--public');
    assert.equal((await listed()).public, true);
    await stack.cli('workspace', 'set', 'HANDBOOK', '--private');
    assert.equal((await listed()).public, false);
});

test('the last enabled owner cannot leave, be lowered or be removed', async () => {
    const { user, workspace, token } = await stack.addTenant();
    const heir = await stack.addUser();
    const assertKept = async () => {
        await fails(/last owner/, 'member', 'remove', workspace.slug, user.email);
        await fails(/last owner/, 'member', 'add', workspace.slug, user.email, '--role', 'editor');
        await fails(/last owner/, 'user', 'remove', user.email);
    };
    await fails(/not a member/, 'member', 'remove', workspace.slug, heir.email);
    await assertKept();
    await stack.addMember(workspace, heir, 'owner');
    await stack.cli('user', 'disable', heir.email);
    await assertKept();

    await stack.cli('user', 'enable', heir.email);
    await stack.cli('user', 'remove', user.email);
    assert.equal(await statusOf(token), 401);
    const members = await stack.cliJson('member', 'list', workspace.slug);
    assert.deepEqual(
        members.map(({ email, role }) => [email, role]),
        [[heir.email, 'owner']],
    );
});

test('of two owners who leave at once, one stays', async () => {
    const owners = [await stack.addUser(), await stack.addUser()];
    const workspace = await stack.addWorkspace(owners[0]);
    await stack.addMember(workspace, owners[1], 'owner');

    // Neither can commit until both have begun.
    const holder = await stack.postgres.connect();
    await holder.query('BEGIN; SELECT FROM revocation_counter FOR UPDATE');
    const leaving = owners.map(({ email }) =>
        stack.tryCli('member', 'remove', workspace.slug, email),
    );
    await until(
        async () => (await stack.sql('SELECT FROM pg_locks WHERE NOT granted')).length >= 2,
    );
    await holder.end();
    assert.deepEqual((await Promise.all(leaving)).map(({ code }) => code).sort(), [0, 1]);
});

test('a token has safe defaults, and only its digest is kept', async () => {
    const user = await stack.addUser();
    const slugs = [
        (await stack.addWorkspace(user, 'one')).slug,
        (await stack.addWorkspace(user, 'two')).slug,
    ];
    const token = (await stack.cli(...create(user, '--scope', 'mcp:read'))).trimEnd();
    assert.match(token, /^[0-9a-f]{96}$/);
    await stack.addWorkspace(user, 'later');

    const [listed] = await tokensOf(user);
    assert.deepEqual(
        [listed.scope, listed.resource, listed.workspaces, listed.last_used_at],
        ['mcp:read', stack.resource, slugs, null],
    );
    assert.equal(Date.parse(listed.expires_at) - Date.parse(listed.created_at), 30 * 86_400_000);
    assert.deepEqual(
        await stack.sql('SELECT digest FROM access_tokens WHERE grant_id = $1', [listed.id]),
        [{ digest: createHash('sha256').update(token).digest() }],
    );
    await stack.call(token, 'get_info', {});
    await until(async () => (await tokensOf(user))[0].last_used_at);
});

test('a token is narrowed as asked, and a wrong request makes none', async () => {
    const { user, workspace } = await stack.addTenant();
    await stack.addWorkspace(user);
    const made = await stack.addToken(user, {
        workspaces: [workspace.id, workspace],
        resource: stack.resource.replace('http', 'HTTP'),
        expires: '90m',
    });
    assert.deepEqual([made.workspaces, made.resource], [[workspace.slug], stack.resource]);
    assert.equal(Date.parse(made.expires_at) - Date.parse(made.created_at), 90 * 60_000);
    assert.equal(await statusOf(made.token), 200);

    const foreign = (await stack.addTenant()).workspace;
    const read = create(user, '--scope', 'mcp:read');
    await fails(/unknown scope "mcp:rite"/, ...create(user, '--scope', 'mcp:read mcp:rite'));
    await fails(/one or more of these/, ...create(user, '--scope', ''));
    await fails(/not a member/, ...read, '--workspace', foreign.slug);
    await fails(/no workspace/, ...read, '--workspace', '');
    await fails(/endpoint's URL/, ...read, '--resource', 'example.com/mcp');
    await stack.sql('UPDATE settings SET default_resource = NULL');
    await fails(/start nginx.*or give --resource/, ...read);
    await stack.sql('UPDATE settings SET default_resource = $1', [stack.resource]);
    assert.equal((await tokensOf(user, '--all')).length, 2);
});

test('revoking bites at once and can be repeated', async () => {
    const { user, token, tokenId } = await stack.addTenant();
    assert.equal(await statusOf(token), 200);
    await stack.cli('token', 'revoke', tokenId);
    assert.equal(await statusOf(token), 401);
    await stack.cli('token', 'revoke', tokenId.toUpperCase());
    await fails(/no token or connection/, 'token', 'revoke', randomUUID());
    assert.deepEqual(await tokensOf(user), []);
    assert.equal((await tokensOf(user, '--all'))[0].status, 'ended');
});

test('every loss of rights waits for a node until it acknowledges or its lease lapses', async () => {
    const { user, workspace, tokenId } = await stack.addTenant();
    const { email } = await stack.addUser();
    await stack.addMember(workspace, email, 'editor');
    await stack.cli('workspace', 'set', workspace.slug, '--public');
    const commands = [
        ['token', 'revoke', tokenId],
        ['workspace', 'set', workspace.slug, '--private'],
        ['member', 'add', workspace.slug, email, '--role', 'viewer'],
        ['member', 'remove', workspace.slug, email],
        ['user', 'disable', user.email],
        ['user', 'remove', email],
    ];
    const releases = [
        'acknowledged = (SELECT value FROM revocation_counter)',
        'lease_until = now()',
    ];
    for (const [index, command] of commands.entries()) {
        const [node] = await stack.sql(
            `INSERT INTO nodes SELECT gen_random_uuid(), value, now() + interval '1 hour'
             FROM revocation_counter RETURNING id, acknowledged`,
        );
        const running = stack.cli(...command).then(() => 'returned');
        const sql = 'SELECT FROM revocation_counter WHERE value > $1';
        await until(async () => (await stack.sql(sql, [node.acknowledged])).length);
        assert.equal(await Promise.race([running, sleep(200, 'waiting')]), 'waiting', `${command}`);
        await stack.sql(`UPDATE nodes SET ${releases[index % 2]} WHERE id = $1`, [node.id]);
        await running;
        await stack.sql('DELETE FROM nodes WHERE id = $1', [node.id]);
    }
});

test("an app's connection is listed, and its name cannot drive the terminal", async () => {
    const user = await stack.addUser();
    const name = 'A\x1b[2J\n\u009b\u202e\u{e0041}é';
    await stack.sql(
        `WITH app AS (INSERT INTO apps (client_id, name) VALUES ('painter', $1) RETURNING id)
         INSERT INTO grants (user_id, app_id, scope, resource, expires_at)
         SELECT u.id, app.id, 'mcp:read', $3, now() + interval '1 day'
         FROM app, users u WHERE email = $2`,
        [name, user.email, stack.resource],
    );
    assert.equal((await tokensOf(user))[0].app, name);
    for (const [flags, lines] of [
        [[], 2],
        [['--json'], 1],
    ]) {
        const text = await stack.cli('token', 'list', '--user', user.email, ...flags);
        assert.deepEqual(text.match(/[\p{Cc}\p{Cf}]/gu), Array(lines).fill('\n'));
    }
});

test('output that cannot be written is a failure', async () => {
    const script = '"$0" --config "$1" user list >/dev/full';
    const { code, stderr } = await run('sh', [
        '-c',
        script,
        stack.engine.binary,
        stack.engine.config,
    ]);
    assert.deepEqual([code, stderr], [1, 'ngx-mcp: cannot write to standard output\n']);
});

test("a person's ledger has calls with no workspace, and outlives the person", async () => {
    const { workspace } = await stack.addTenant({ pages: { 'a.md': '# A' } });
    const user = await stack.addUser();
    await stack.addMember(workspace, user, 'viewer');
    const { token } = await stack.addToken(user);
    const args = { workspace_id: workspace.slug, path: 'missing' };
    await stack.call(token, 'get_info', {});
    await stack.call(token, 'get_page', args);
    await stack.cli('user', 'remove', user.email);

    const calls = await stack.ledger({ user: user.email.toUpperCase() });
    assert.deepEqual(
        calls.map((call) => [call.email, call.workspace, call.tool, call.outcome]),
        [
            [user.email, null, 'get_info', 'ok'],
            [user.email, workspace.slug, 'get_page', 'not_found'],
        ],
    );
    assert.deepEqual(calls[1].arguments, args);
    assert.equal(calls[1].result.error, 'not_found');
    assert.deepEqual(await stack.ledger(workspace), [calls[1]]);
    assert.deepEqual(await stack.cliJson('ledger', workspace.slug, '--user', user.email), [
        calls[1],
    ]);
    await fails(/never had an account/, 'ledger', '--user', 'ghost@example.com');
    await fails(/no workspace/, 'ledger', 'ghost');
});

test('a long ledger comes whole and in order, and its filters combine', async () => {
    const { slug, id } = await stack.addWorkspace(await stack.addUser());
    await stack.sql(
        `INSERT INTO ledger (at, workspace_id, duration_us, tool, initiator, outcome, arguments, result)
         SELECT date_trunc('second', now()) - (1200 - n) * interval '1 minute', $1, 1500, 'tool' || n % 2, 'agent',
                CASE WHEN n % 3 = 0 THEN 'forbidden' ELSE 'ok' END, json_build_object('n', n), '{}'
         FROM generate_series(1200, 1, -1) n`,
        [id],
    );
    const numbers = async (...flags) =>
        (await stack.cliJson('ledger', slug, ...flags)).map((call) => call.arguments.n);
    const all = Array.from({ length: 1200 }, (_, index) => index + 1);
    assert.deepEqual(await numbers(), all);
    assert.deepEqual(await numbers('--limit', '700'), all.slice(-700));
    assert.deepEqual(await numbers('--since', '150s'), [1198, 1199, 1200]);
    const [previous] = await stack.cliJson('ledger', slug, '--limit', '2');
    assert.deepEqual(await numbers('--since', previous.at), [1199, 1200]);
    assert.deepEqual(
        await numbers('--tool', 'tool1', '--outcome', 'forbidden', '--limit', '2'),
        [1191, 1197],
    );

    const table = (await stack.cli('ledger', slug)).trimEnd().split('\n');
    assert.equal(table.length, 1201);
    assert.match(table.at(-1), / tool0 +forbidden +1\.5 +\{"n":1200\}$/);
});
