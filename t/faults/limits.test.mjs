// The release engine, as the sanitizers' own memory would not fit under a cap.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { rpcRequest, run, startStack } from '../lib/harness.mjs';
import { stdoutOf } from '../lib/process.mjs';

const MIB = 2 ** 20;
const HEADROOM = 256 * MIB;
const AT_ONCE = 8;

let stack, token, workspace;

const post = (body) =>
    stack.http('/mcp', { ...rpcRequest(token, 'ping', {}, { version: '2025-03-26' }), body });
const ping = (params) => `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":${params}}}`;
const put = (body) =>
    stack.rpc(token, 'tools/call', {
        name: 'put_page',
        arguments: { workspace_id: workspace.slug, path: 'large', body },
    });

before(async () => {
    stack = await startStack({ release: true });
    ({ token, workspace } = await stack.addTenant({ pages: { 'home.md': '# Home' } }));
    const { pid } = stack.engine;
    const status = readFileSync(`/proc/${pid}/status`, 'utf8');
    const cap = Number(status.match(/^VmData:\s+(\d+)/m)[1]) * 1024 + HEADROOM;
    const user = {
        uid: Number(status.match(/^Uid:\s+(\d+)/m)[1]),
        gid: Number(status.match(/^Gid:\s+(\d+)/m)[1]),
    };
    const asEngine =
        process.getuid() === 0
            ? ['--reuid', `${user.uid}`, '--regid', `${user.gid}`, '--clear-groups']
            : [];
    stdoutOf(
        await run('setpriv', [...asEngine, 'prlimit', `--pid=${pid}`, `--data=${cap}`]),
        'prlimit',
    );
});
after(() => stack.stop());

const LIMITS = {
    'a body over 8 MiB': [() => post(ping(`"${'x'.repeat(8 * MIB)}"`)), /8388608/],
    'JSON deeper than 64': [() => post(ping('['.repeat(4 * MIB))), /64 levels/],
    'over 500,000 JSON values': [() => post(ping(`[${'0,'.repeat(3 * MIB)}0]`)), /500000/],
    'a batch over 20': [() => post(`[${Array(10_000).fill(ping(0))}]`), /20 messages/],
    'a page over 4 MiB': [() => put('x'.repeat(4 * MIB + 1)), /4 MiB/],
    'an OAuth form over 64 KiB': [
        () =>
            stack.http('/oauth/token', {
                headers: { 'content-type': 'application/x-www-form-urlencoded' },
                body: `code=${'x'.repeat(65 * 1024)}`,
            }),
        /65536/,
    ],
};

for (const [name, [send, namesTheLimit]] of Object.entries(LIMITS)) {
    test(`${name} is refused under a memory cap, and the engine goes on`, async () => {
        for (const { text } of await Promise.all(Array.from({ length: AT_ONCE }, send))) {
            assert.match(text, namesTheLimit);
        }
        const page = { workspace_id: workspace.slug, path: 'home' };
        assert.match((await stack.call(token, 'get_page', page)).text, /# Home/);
    });
}
