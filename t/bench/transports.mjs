// get_page by other ways than plain HTTP/1.1 in the modern era, each against that.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LEGACY, rpcRequest, run } from '../lib/harness.mjs';
import { scratchDir } from '../lib/paths.mjs';
import { stdoutOf } from '../lib/process.mjs';
import { CONNECTIONS, rehearse } from './load.mjs';
import { OURS } from './servers.mjs';
import { GET_PAGE } from './workloads.mjs';

const AGAINST_PLAIN = { ...GET_PAGE, against: ['plain'], goal: 0.75, p99Goal: undefined };

/** h2load sends one body and reads no answer, so it is checked by status and by length. */
async function rehearseOnePage(site, workload, { client }, name) {
    const [call] = GET_PAGE.calls(site);
    const args = [call.token, call.method, call.params, { id: 0 }];
    const answer = await site.stack.rpc(...args);
    GET_PAGE.verify(answer, call);
    const { headers, body } = rpcRequest(...args);
    const file = join(scratchDir('load'), 'body');
    writeFileSync(file, JSON.stringify(body));
    const fields = Object.entries(headers).flatMap(([key, value]) => ['-H', `${key}: ${value}`]);
    const protocol = name === OURS ? [] : ['--h1'];
    return {
        options: [...protocol, ...fields, '-d', file, client.mcpUrl],
        bytes: answer.body.length,
    };
}

async function runH2load(url, { options, bytes }, seconds) {
    const all = [`-c${CONNECTIONS}`, `-D${seconds}`, ...options];
    const output = stdoutOf(await run('h2load', all), 'h2load');
    const answers = Number(output.match(/(\d+) succeeded, 0 failed, 0 errored/)?.[1]);
    const received = Number(output.match(/\((\d+)\) data/)[1]);
    assert.ok(received >= answers * bytes && received <= (answers + CONNECTIONS) * bytes, output);
    return { answers, seconds };
}

export const TRANSPORTS = [
    // A run begins with 64 handshakes, which would be a tenth of a short one.
    { ...AGAINST_PLAIN, name: 'tls', node: { tls: true }, leastSeconds: 10 },
    {
        ...AGAINST_PLAIN,
        name: 'http2',
        node: { http2: true },
        rehearse: rehearseOnePage,
        load: runH2load,
    },
    {
        ...AGAINST_PLAIN,
        name: 'legacy',
        rehearse: (site, workload, server, name) =>
            rehearse(site, { ...workload, version: name === OURS ? LEGACY[0] : undefined }, server),
    },
];
