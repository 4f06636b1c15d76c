import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { ROOT, rpcRequest, run, sleep, until } from '../lib/harness.mjs';
import { scratchDir } from '../lib/paths.mjs';
import { stdoutOf } from '../lib/process.mjs';
import { cpuMeter, cpuTimes, watchMemory } from './cpu.mjs';

export const CONNECTIONS = 64;
/** In a request, it becomes digits that no other request has. */
export const STAMP = '@'.repeat(16);

/** For check.lua. No answer has status 0, so an exchange without one allows nothing. */
export function exchangesFile(exchanges) {
    const parts = exchanges.map(
        ({ request, status = 0, text = '' }) =>
            `${status} ${Buffer.byteLength(request)} ${Buffer.byteLength(text)}\n${request}${text}`,
    );
    const file = join(scratchDir('load'), 'exchanges');
    writeFileSync(file, parts.join(''));
    return file;
}

export function rawRequest(port, { headers, body }, path = '/mcp') {
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const fields = { host: `127.0.0.1:${port}`, ...headers };
    fields['content-length'] = Buffer.byteLength(text);
    const lines = Object.entries(fields)
        .filter(([, value]) => value !== undefined)
        .map(([name, value]) => `${name}: ${value}\r\n`);
    return `POST ${path} HTTP/1.1\r\n${lines.join('')}\r\n${text}`;
}

/** Makes each call once and verifies its answer. Gives the file of exchanges for check.lua. */
export async function rehearse(site, workload, { client }) {
    const exchanges = [];
    for (const [id, call] of workload.calls(site).entries()) {
        const args = [call.token, call.method, call.params, { id, version: workload.version }];
        const response = await (call.request
            ? client.http(call.path, call.request)
            : client.rpc(...args));
        const { status, text } = response;
        try {
            workload.verify(response, call, site);
        } catch (cause) {
            throw new Error(`a wrong answer to ${workload.name}: ${status} ${text}`, { cause });
        }
        const request = rawRequest(client.port, call.request ?? rpcRequest(...args), call.path);
        exchanges.push({ request, status, text });
    }
    return exchangesFile(exchanges);
}

async function runWrk(url, exchanges, seconds, { connections = CONNECTIONS, answersHave = '' }) {
    const options = ['-t1', `-c${connections}`, `-d${seconds}s`, '--timeout', '10s'];
    const script = ['-s', join(ROOT, 't/bench/check.lua'), url, '--', exchanges, answersHave];
    const output = stdoutOf(await run('wrk', [...options, ...script]), 'wrk');
    const summary = JSON.parse(output.match(/^\{"answers".*/m)[0]);
    if (summary.wrong > 0 || summary.lost > 0 || summary.answers === 0) {
        throw new Error(`wrong or lost answers from ${url}:\n${output}`);
    }
    return summary;
}

async function checkLedger(stack, since, answers) {
    const [{ rows }] = await stack.sql(
        "SELECT count(*)::int AS rows FROM ledger WHERE at >= $1 AND outcome = 'ok'",
        [since],
    );
    // wrk stops with a call in flight on each connection, which may be recorded and not counted.
    if (rows < answers || rows > answers + CONNECTIONS) {
        throw new Error(`${answers} answers left ${rows} ledger rows`);
    }
}

async function settleIndex(stack) {
    const folding = () => stack.sql("SELECT FROM jobs WHERE kind = 'search'");
    await sleep(250);
    await until(async () => (await folding()).length === 0, 'the index to settle', 600_000);
}

/** How much longer a run would have been, had its busy cores also finished the index's upkeep. */
async function upkeepSeconds(stack) {
    const used = cpuMeter({ engine: stack.engine.pid, Postgres: stack.postgres.pid });
    await settleIndex(stack);
    const { engine, Postgres } = used();
    return (engine + Postgres) / 1000 / availableParallelism();
}

/** One run: calls a second, latency in microseconds, and CPU microseconds a call. */
export async function measure(site, workload, server, exchanges, seconds) {
    const { stack } = site;
    const processes = { ...server.processes, ...workload.processes?.(site) };
    // The last run's calls in flight and its dirty pages must not count against this one.
    await settleIndex(stack);
    await stack.sql('CHECKPOINT');
    const since = new Date();
    const peak = server.processes.engine && watchMemory(server.processes.engine[0]);
    const before = cpuTimes(processes);
    const summary = await (workload.load ?? runWrk)(
        server.client.url,
        exchanges,
        seconds,
        workload,
    );
    const owed = workload.indexes ? await upkeepSeconds(stack) : 0;
    const after = cpuTimes(processes);
    const { answers, p50, p99 } = summary;
    if (workload.recorded) {
        await checkLedger(stack, since, answers);
    }
    const cpu = Object.keys(after).map((name) => [name, (after[name] - before[name]) / answers]);
    return {
        answers,
        megabytes: peak?.(),
        rate: answers / (summary.seconds + owed),
        p50,
        p99,
        cpu: Object.fromEntries(cpu),
    };
}
