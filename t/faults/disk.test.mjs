import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { run, startStack, until } from '../lib/harness.mjs';
import { scratchDir } from '../lib/paths.mjs';
import { service, stdoutOf } from '../lib/process.mjs';
import { REFUSED, addTenants, underLoad } from './load.mjs';

const SIZE_MB = 128;

/** A small file system that lasts as long as this process, or nothing where that is not allowed. */
async function mountDisk() {
    const disk = scratchDir('disk');
    const options = `size=${SIZE_MB}m,mode=755`;
    if ((await run('mount', ['-t', 'tmpfs', '-o', options, 'tmpfs', disk])).code === 0) {
        process.prependListener('exit', () => spawnSync('umount', ['--lazy', disk]));
        return disk;
    }
}

async function moveTo(disk, postgres) {
    const data = join(disk, 'data');
    await postgres.stop();
    stdoutOf(await run('cp', ['-rT', postgres.data, data]), 'cp');
    await service('own', data);
    renameSync(postgres.data, `${postgres.data}.old`);
    stdoutOf(await run('ln', ['-s', data, postgres.data]), 'ln');
    await postgres.start();
}

test('a full disk under Postgres', async (t) => {
    const disk = await mountDisk();
    if (!disk) {
        t.skip('a tmpfs cannot be mounted here; that needs root, with the right to mount');
        return;
    }
    const stack = await startStack({ workers: 2, engine: false, nginx: false });
    t.after(() => stack.stop());
    await moveTo(disk, stack.postgres);
    await stack.engine.start();
    await stack.nginx.start();
    await stack.ready();

    const ballast = join(disk, 'ballast');
    await underLoad([stack], await addTenants(stack), REFUSED, async (load) => {
        const fill = ['if=/dev/zero', `of=${ballast}`, 'bs=1M', `count=${SIZE_MB}`];
        const { stderr } = await run('dd', fill, { env: { LC_ALL: 'C' } });
        assert.match(stderr, /No space left on device/);
        const refused = (name) => load.calls.some((call) => call.name === name && !call.result);
        await until(() => refused('get_page') && refused('append_page'));
        assert.match(stack.postgres.log(), /No space left on device/);
        rmSync(ballast);
    });
});
