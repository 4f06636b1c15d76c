import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { startStack, until } from '../lib/harness.mjs';
import { NO_FAILURE, addTenants, underLoad } from './load.mjs';

// A binary upgrade runs the path that nginx was started by.
const NGINX = '/usr/sbin/nginx';

let stack;
let tenants;
before(async () => {
    stack = await startStack({ workers: 2 });
    tenants = await addTenants(stack);
});
after(() => stack.stop());

const survive = (fault) => underLoad([stack], tenants, NO_FAILURE, fault);

test('100 reloads fail no call', () =>
    survive(async () => {
        for (let round = 0; round < 100; round++) {
            await stack.nginx.reload();
        }
    }));

test('a zone resize fails no call', () =>
    survive(async (load) => {
        for (const size of ['1m', '64m', '4m']) {
            await stack.nginx.reload({ http: `mcp_token_cache ${size};` });
            await load.served();
        }
    }));

/** Only a daemon takes a binary upgrade, and the harness runs nginx in the foreground. */
async function startDaemon() {
    await stack.nginx.stop();
    const log = openSync(stack.nginx.logFile, 'a');
    const args = ['-p', stack.dir, '-c', stack.nginx.confFile, '-e', 'stderr'];
    const { status } = spawnSync(NGINX, args, { stdio: ['ignore', log, log] });
    closeSync(log);
    assert.equal(status, 0, stack.nginx.logTail());
}

test('a binary upgrade fails no call', async (t) => {
    const pidFile = join(stack.dir, 'nginx.pid');
    const oldPidFile = `${pidFile}.oldbin`;
    const pidIn = (file) => existsSync(file) && Number(readFileSync(file, 'utf8'));
    const signalMasters = (signal) =>
        [pidFile, oldPidFile]
            .map(pidIn)
            .filter(Boolean)
            .forEach((pid) => process.kill(pid, signal));
    process.prependListener('exit', () => signalMasters('SIGTERM'));
    t.after(async () => {
        signalMasters('SIGQUIT');
        await until(() => !existsSync(pidFile) && !existsSync(oldPidFile), 'nginx to stop');
    });

    await startDaemon();
    const old = await until(() => pidIn(pidFile));
    await stack.ready();
    await survive(async (load) => {
        process.kill(old, 'SIGUSR2');
        await until(() => pidIn(oldPidFile) === old && pidIn(pidFile), 'the new master');
        await load.served();
        process.kill(old, 'SIGQUIT');
        await until(() => !existsSync(oldPidFile), 'the old master to leave');
    });
});
