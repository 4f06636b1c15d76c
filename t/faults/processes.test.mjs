import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { after, before, test } from 'node:test';
import { ROOT, startStack, until } from '../lib/harness.mjs';
import { killPostgres } from './crash.mjs';
import { NO_FAILURE, REFUSED, REFUSED_OR_LOST, addTenants, underLoad } from './load.mjs';

const WORKERS = 2;
const WIRE = readFileSync(join(ROOT, 'engine/link/wire.h'), 'utf8');
const VERSION = Number(WIRE.match(/#define WIRE_VERSION (\d+)/)[1]);

let stack;
let tenants;
before(async () => {
    stack = await startStack({ workers: WORKERS });
    tenants = await addTenants(stack);
});
after(() => stack.stop());

const survive = (failures, fault) => underLoad([stack], tenants, failures, fault);

/** The first frame of a link: length, type, id and version. Its layout never changes. */
function hello(version) {
    const frame = Buffer.alloc(17);
    frame.writeUInt32LE(frame.length, 0);
    frame.writeUInt8(1, 4);
    frame.writeUInt32LE(version, 13);
    return frame;
}

test('kill -9 of the engine', () =>
    survive(REFUSED, async (load) => {
        for (let round = 0; round < 3; round++) {
            await Promise.all([load.disturbed(), stack.engine.kill()]);
            await stack.engine.start();
            await load.served();
        }
    }));

test('kill -9 of a worker', () =>
    survive(REFUSED_OR_LOST, async (load) => {
        for (const pid of stack.nginx.workerPids()) {
            stack.nginx.tolerate(new RegExp(`${pid} exited on signal 9|was locked by ${pid}`));
            process.kill(pid, 'SIGKILL');
            await until(() => {
                const pids = stack.nginx.workerPids();
                return pids.length === WORKERS && !pids.includes(pid);
            }, 'a new worker');
            await load.served();
        }
    }));

test('kill -9 of Postgres', () =>
    survive(REFUSED, async (load) => {
        await Promise.all([load.disturbed(), killPostgres(stack.postgres)]);
        await stack.postgres.start();
        assert.match(stack.postgres.log(), /automatic recovery in progress/);
    }));

test('a frozen engine', () =>
    survive(REFUSED, async (load) => {
        stack.engine.freeze();
        await load.disturbed().finally(() => stack.engine.thaw());
    }));

test('a link from a module of another version is dropped, and disturbs no other', () =>
    survive(NO_FAILURE, async () => {
        for (const version of [VERSION - 1, VERSION + 1]) {
            const link = connect(stack.engine.socket);
            link.write(hello(version));
            assert.deepEqual(await buffer(link), hello(VERSION));
        }
        await until(() => stack.engine.log().includes('the module is of another version'));
    }));

test('an engine of another version is not used, and nginx says why', () =>
    survive(REFUSED, async (load) => {
        const { socket } = stack.engine;
        await stack.engine.stop();
        rmSync(socket, { force: true });
        const other = createServer((link) => {
            link.on('error', () => {}).resume();
            link.write(hello(VERSION + 1));
        });
        await once(other.listen(socket), 'listening');
        try {
            chmodSync(socket, 0o666);
            await until(() => stack.nginx.log().includes('is of another version than this module'));
            await load.disturbed();
        } finally {
            other.close();
        }
        await stack.engine.start();
    }));

test('graceful restarts on an inherited socket fail no call', async () => {
    await stack.engine.stop();
    await stack.engine.startActivated();
    await stack.ready();
    await survive(NO_FAILURE, async (load) => {
        for (let round = 0; round < 3; round++) {
            await stack.engine.restart();
            await load.served();
        }
    });
});
