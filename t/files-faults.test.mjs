// A file on which another program holds a lease does not open, as on a mount that hangs.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
    appendFileSync,
    existsSync,
    readdirSync,
    readFileSync,
    renameSync,
    rmSync,
    utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { startStack, until } from './lib/harness.mjs';
import { service } from './lib/process.mjs';
import { addShare, contentOf, filesIn, putFiles, SHARES_INI } from './lib/shares.mjs';

// F_SETLEASE, F_WRLCK. It prints a line when it holds the lease, and when someone waits for it.
const HOLD = `$| = 1; $SIG{IO} = sub { print "awaited\\n" };
    open(my $file, '+<', $ARGV[0]) or die; fcntl($file, 1024, 1) or die; print "held\\n"; sleep 60 while 1`;
let stack, workspace, token, slow;

const call = (tool, args) =>
    stack.call(token, tool, { workspace_id: workspace.slug, share: 'slow', ...args });

const leftovers = () => readdirSync(slow).filter((name) => name.startsWith('.ngx-mcp-'));

async function scan() {
    const [{ now }] = await stack.sql('SELECT now()');
    const isOver = () =>
        stack.sql(
            `SELECT FROM index_states JOIN shares ON id = share_id
        WHERE name = 'slow' AND scanned_at > $1`,
            [now],
        );
    await until(async () => {
        await call('search_files', { query: 'anything' });
        return (await isOver()).length;
    }, 'a scan');
}

async function hang(t, path) {
    const holder = spawn('setpriv', ['--pdeathsig', 'KILL', 'perl', '-e', HOLD, join(slow, path)]);
    const ended = once(holder, 'close');
    const release = () => (holder.kill(), ended);
    t.after(release);
    await once(holder.stdout, 'data');
    return { release, awaited: once(holder.stdout, 'data') };
}

before(async () => {
    stack = await startStack({ ini: `${SHARES_INI}timeout = 2s` });
    ({ workspace, token } = await stack.addTenant({ scope: 'mcp:read files.write' }));
    const files = { 'stuck.txt': 'stuck', 'set/a': 'a', 'set/b': 'b', 'set/c': 'c' };
    ({ dir: slow } = await addShare(stack, workspace, 'slow', files));
    await addShare(stack, workspace, 'sound', { 'a.txt': 'sound' });
});
after(() => stack.stop());

test('a hung share stalls alone, holds no connection, and recovers', async (t) => {
    const { release, awaited } = await hang(t, 'stuck.txt');
    const stalled = Array.from({ length: 30 }, () => call('read_file', { path: 'stuck.txt' }));
    await awaited;
    assert.equal(contentOf(await call('read_file', { share: 'sound', path: 'a.txt' })), 'sound');
    assert.ok(!(await call('create_folder', { share: 'sound', path: 'new' })).isError);
    for (const { json } of await Promise.all(stalled)) {
        assert.equal(json.error, 'temporarily_unavailable');
    }
    const writes = Array.from({ length: 30 }, () => call('create_folder', { path: 'never' }));
    for (const { json } of await Promise.all(writes)) {
        assert.equal(json.error, 'temporarily_unavailable');
    }
    assert.deepEqual(
        await stack.sql(`SELECT FROM pg_stat_activity WHERE state = 'idle in transaction'
        AND state_change < now() - interval '1 second'`),
        [],
    );
    await release();
    await until(async () => contentOf(await call('read_file', { path: 'stuck.txt' })) === 'stuck');
    assert.ok(!existsSync(join(slow, 'never')));
});

test('a share that hangs while it is indexed says so, and holds up no other index', async (t) => {
    const search = async (share, query) => (await call('search_files', { share, query })).json;
    putFiles(slow, { '.later': 'An aardvark' });
    const { release, awaited } = await hang(t, '.later');
    renameSync(join(slow, '.later'), join(slow, 'later.txt'));
    t.after(() => rmSync(join(slow, 'later.txt')));
    await stack.sql('UPDATE index_states SET held_until = now(), scanned_at = NULL');
    await awaited;
    await call('create_file', { share: 'sound', path: 'fresh.txt', content: 'A badger' });
    await until(async () => (await search('sound', 'badger')).results.length);
    await until(async () => (await search('slow', 'aardvark')).index[0].status === 'unreachable');
    await release();
    await stack.sql('UPDATE index_states SET held_until = now()');
    await until(async () => (await search('slow', 'aardvark')).results.length);
});

test('a write that hangs is answered as unknown, and does not keep the engine from stopping', async (t) => {
    await hang(t, 'stuck.txt');
    const { json } = await call('append_file', { path: 'stuck.txt', content: '!' });
    assert.equal(json.error, 'outcome_unknown');
    // A child that inherited the share's descriptors would hang in closing them.
    const openUnder = (folder) =>
        service(
            'engine',
            'find',
            `/proc/${stack.engine.pid}/${folder}`,
            '-ignore_readdir_race',
            '-maxdepth',
            '3',
            '-lname',
            slow,
        );
    assert.deepEqual([!!(await openUnder('task')), !!(await openUnder('fd'))], [true, false]);
    await stack.engine.stop();
    await stack.engine.start();
    await stack.ready();
});

test('a crash in mid-copy leaves its row, and nothing under the final name', async (t) => {
    const last = `set/${readdirSync(join(slow, 'set')).at(-1)}`;
    const { release, awaited } = await hang(t, last);
    const answer = stack.rpc(token, 'tools/call', {
        name: 'copy_item',
        arguments: { workspace_id: workspace.slug, share: 'slow', path: 'set', to: 'copy' },
    });
    await awaited;
    await stack.engine.kill();
    await Promise.all([answer, release()]);
    const outcomes = async () =>
        (await stack.sql(`SELECT outcome FROM ledger WHERE tool = 'copy_item' ORDER BY at`)).map(
            ({ outcome }) => outcome,
        );
    assert.deepEqual(await outcomes(), ['outcome_unknown']);
    assert.equal(leftovers().length, 1);
    assert.ok(!existsSync(join(slow, 'copy')));

    await stack.engine.start();
    await stack.ready();
    const { entries } = (await call('list_folder')).json;
    assert.deepEqual(
        entries.map(({ name }) => name),
        ['set', 'stuck.txt'],
    );
    assert.ok(!(await call('copy_item', { path: 'set', to: 'copy' })).isError);
    assert.deepEqual(filesIn(join(slow, 'copy')), filesIn(join(slow, 'set')));
    assert.deepEqual(await outcomes(), ['outcome_unknown', 'ok']);
    assert.equal(readFileSync(join(slow, 'stuck.txt'), 'utf8'), 'stuck');
});

test('what a crash left is swept once it is old, and nothing else is', async () => {
    const [left] = leftovers();
    putFiles(slow, { '.ngx-mcp-notes': 'mine' });
    await scan();
    assert.deepEqual(leftovers().sort(), [left, '.ngx-mcp-notes'].sort());
    leftovers().forEach((name) => utimesSync(join(slow, name), 0, 0));
    await scan();
    assert.deepEqual(leftovers(), ['.ngx-mcp-notes']);
    rmSync(join(slow, '.ngx-mcp-notes'));
    assert.deepEqual(Object.keys(filesIn(join(slow, 'set'))).sort(), ['a', 'b', 'c']);
});

test('an append that is cut short is finished, and what others add is kept', async () => {
    const old = 'x'.repeat(2 ** 20);
    const names = ['crash.log', 'again.log', 'other.log'];
    const added = (name) => readFileSync(join(slow, name), 'utf8').replace(old, '');
    await stack.sql(`UPDATE index_states SET held_until = now() + '1 hour'`);
    putFiles(slow, Object.fromEntries(names.map((name) => [name, old])));
    // A limit on the size of files stops each write after four bytes.
    await service('engine', 'prlimit', `--pid=${stack.engine.pid}`, `--fsize=${old.length + 4}:`);
    for (const path of names) {
        const { json } = await call('append_file', { path, content: 'a whole line\n' });
        assert.deepEqual([json.error, added(path)], ['disk_error', 'a wh']);
    }
    appendFileSync(join(slow, 'other.log'), 'theirs');
    await stack.engine.kill();
    await stack.engine.start();
    await stack.ready();

    assert.ok(!(await call('append_file', { path: 'again.log', content: 'next' })).isError);
    await stack.sql('UPDATE index_states SET held_until = now()');
    await until(() => !leftovers().length, 'the journals to go');
    assert.deepEqual(names.map(added), ['a whole line\n', 'a whole line\nnext', 'a whtheirs']);
    const notes = readdirSync(slow).filter((name) => name.startsWith('append-cut-short-'));
    assert.equal(notes.length, 1);
    assert.match(
        contentOf(await call('read_file', { path: notes[0] })),
        new RegExp(`"other.log".*first ${old.length} bytes`, 's'),
    );
    assert.ok(stack.engine.log().includes(`cannot be finished: see ${notes[0]}`));
});
