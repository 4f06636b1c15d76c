import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { sleep } from '../lib/harness.mjs';
import { listen } from '../lib/listen.mjs';
import { pathOf } from './corpus.mjs';

const STREAMS = 10_000;
const STREAMS_PER_GRANT = 1000;
const AT_ONCE = 100;

/** Memory that several processes share is counted once. */
function megabytes(pids) {
    const rollups = pids.map((pid) => readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'));
    return rollups.reduce((sum, text) => sum + Number(text.match(/^Pss: +(\d+)/m)[1]) / 1024, 0);
}

async function measure({ stack, user, workspace, put }) {
    // nginx drops new connections once it has less than a sixteenth of them free.
    const node = await stack.addNode({ connections: STREAMS * 1.1 });
    const filter = (index) => ({
        toolsListChanged: true,
        resourcesListChanged: true,
        resourceSubscriptions: [`page://${workspace.slug}/${pathOf(index)}`],
    });
    const streams = [];
    let token;
    while (streams.length < STREAMS) {
        if (streams.length % STREAMS_PER_GRANT === 0) {
            ({ token } = await stack.addToken(user));
        }
        const open = (_, index) => listen(node, token, filter(streams.length + index));
        streams.push(...(await Promise.all(Array.from({ length: AT_ONCE }, open))));
    }
    await sleep(1000);
    const nginx = megabytes([node.nginx.pid, ...node.nginx.workerPids()]);
    const engine = megabytes([node.engine.pid]);

    await put('news', 'Text');
    for (const stream of streams) {
        assert.deepEqual(await stream.take(), ['resources/list_changed']);
    }
    await node.engine.stop();
    for (const stream of streams) {
        assert.equal((await stream.rest()).at(-1), 'end');
    }
    return [
        { what: '10,000 idle streams, MB', value: nginx + engine, under: 100 },
        { what: 'of that in nginx, MB', value: nginx },
    ];
}

export const LISTENING = [{ name: 'listen', measure }];
