// What a long run does to the engine's memory, and bad neighbours to a good caller.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { addConnections } from '../lib/connections.mjs';
import { rpcRequest, sleep } from '../lib/harness.mjs';
import { flood } from './floods.mjs';
import { latency } from './latency.mjs';
import { measure, rawRequest, rehearse } from './load.mjs';
import { OURS, SERVERS } from './servers.mjs';
import { WORKLOADS } from './workloads.mjs';

const SOAK_CALLS = 10_000_000;
const SOAK_STEP_SECONDS = 20;
const SAMPLES = 3000;
const IDLE_CONNECTIONS = 10_000;
const SLOW_READERS = 100;
const FLOOD_SECONDS = 12;

const residentMb = (pid) =>
    Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/^VmRSS:\s+(\d+)/m)[1]) / 1024;

/** get_page, tools/list and server/discover in turn. */
function mixedWorkload(site) {
    const [reads, ...others] = WORKLOADS.slice(0, 3);
    const callsOf = (workload) => workload.calls(site).map((call) => ({ ...call, workload }));
    return {
        name: 'soak',
        calls: () => callsOf(reads).flatMap((read) => [read, ...others.flatMap(callsOf)]),
        verify: (response, call) => call.workload.verify(response, call, site),
    };
}

async function soak(site) {
    const { engine } = site.stack;
    // A fresh engine, without what earlier workloads left in its caches.
    await engine.stop();
    await engine.start();
    await site.stack.ready();
    const server = SERVERS[OURS](site);
    const workload = mixedWorkload(site);
    const exchanges = await rehearse(site, workload, server);
    const sizes = [];
    for (let calls = 0; calls < SOAK_CALLS;) {
        const { rate } = await measure(site, workload, server, exchanges, SOAK_STEP_SECONDS);
        calls += rate * SOAK_STEP_SECONDS;
        sizes.push(residentMb(engine.pid));
    }
    return [
        { what: `engine MB after ${SOAK_STEP_SECONDS} s`, value: sizes[0] },
        { what: 'engine MB, the most in 10 million calls', value: Math.max(...sizes), under: 40 },
    ];
}

async function holdOpen(node, count, bytes) {
    for (let index = 0; index < count; index++) {
        (await node.connect())
            .on('error', () => {})
            .pause()
            .write(bytes);
    }
    await sleep(1000);
}

async function neighbours({ stack, user, workspace, pages }) {
    const node = await stack.addNode({ rateLimit: false, connections: IDLE_CONNECTIONS * 1.2 });
    node.agent = new Agent({ keepAlive: true });
    // Enough of them that no good caller meets the default rate limit.
    const callers = await addConnections(stack, user, 100);
    const read = (index) =>
        node.call(callers[index % callers.length].token, 'get_page', {
            workspace_id: workspace.slug,
            path: pages[index % pages.length].path,
        });
    const verify = ({ text }, index) => assert.ok(text.includes(pages[index % pages.length].body));
    const p99 = async () => (await latency(SAMPLES, read, verify)).p99;

    const other = await stack.addTenant({ pages: { 'big.md': 'Some words.\n'.repeat(80_000) } });
    const request = (method, params) =>
        rawRequest(node.port, rpcRequest(other.token, method, params));
    const readBig = request('resources/read', { uri: `page://${other.workspace.slug}/big` });
    const search = request('tools/call', {
        name: 'search',
        arguments: { workspace_id: other.workspace.slug, query: 'some words' },
    });

    await p99();
    const normal = await p99();
    const figures = [{ what: 'p99 ms, alone', value: normal }];
    const compare = async (what) =>
        figures.push({
            what: `p99 beside ${what}, times that`,
            value: (await p99()) / normal,
            under: 3,
        });

    await holdOpen(node, SLOW_READERS, readBig.repeat(8));
    await compare('100 readers that take nothing');
    node.disconnect();
    await holdOpen(node, IDLE_CONNECTIONS, search.slice(0, -10));
    await compare('10,000 unfinished requests');
    node.disconnect();
    await Promise.all([
        flood(node, search, FLOOD_SECONDS, [200, 429]),
        sleep(3000).then(() => compare("a tenant's flood of searches")),
    ]);
    await node.engine.stop();
    return figures;
}

export const ENDURANCE = [
    { name: 'neighbours', measureSite: neighbours },
    { name: 'soak', measureSite: soak },
];
