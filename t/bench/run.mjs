// `make bench`. docs/performance.md explains the method.
import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ROOT } from '../lib/harness.mjs';
import { chart, CHARTED } from './chart.mjs';
import { loadCorpus } from './corpus.mjs';
import { READ_FILE } from './files.mjs';
import { FLOODS } from './floods.mjs';
import { OUTSIDE_TOKEN } from './issuers.mjs';
import { CONNECTIONS, measure, rehearse } from './load.mjs';
import { report, reportTimings, whole } from './report.mjs';
import { OURS, SERVERS, startNode, startSite } from './servers.mjs';
import { SURFACES } from './surfaces.mjs';
import { TIMINGS } from './timings.mjs';
import { MANY_TOKENS } from './tokens.mjs';
import { TRANSPORTS } from './transports.mjs';
import { UNREPEATED } from './unrepeated.mjs';
import { RELAYED } from './upstream.mjs';
import { WORKLOADS } from './workloads.mjs';
import { PUT_PAGE } from './writing.mjs';

const WARM_UP_SECONDS = 2;

function refuse(message) {
    console.error(`make bench: ${message}`);
    process.exit(2);
}

function readSettings() {
    const text = { type: 'string' };
    const { values } = parseArgs({
        options: {
            only: { ...text, multiple: true },
            seconds: text,
            rounds: text,
            workers: text,
            pages: text,
        },
    });
    const count = (name, fallback) =>
        /^[1-9]\d*$/.test(values[name] ?? fallback)
            ? Number(values[name] ?? fallback)
            : refuse(`${name.toUpperCase()} must be a whole number above 0`);
    const all = [
        ...WORKLOADS,
        ...TRANSPORTS,
        ...FLOODS,
        ...SURFACES,
        MANY_TOKENS,
        OUTSIDE_TOKEN,
        RELAYED,
        PUT_PAGE,
        UNREPEATED,
        READ_FILE,
        ...TIMINGS,
    ];
    const names = all.map(({ name }) => name);
    const workloads = (values.only ?? names).map(
        (name) => all[names.indexOf(name)] ?? refuse(`ONLY takes: ${names.join(' ')}`),
    );
    return {
        workloads: workloads.filter((workload) => !TIMINGS.includes(workload)),
        timings: workloads.filter((workload) => TIMINGS.includes(workload)),
        sizes: values.pages ? [count('pages')] : [1000, 100_000],
        seconds: count('seconds', 5),
        rounds: count('rounds', 5),
        workers: count('workers', 1),
    };
}

async function warmUp(site, workload, server, exchanges) {
    const { warmUpCalls = 1 } = workload;
    let seconds = WARM_UP_SECONDS;
    for (
        let run;
        !(run?.answers >= warmUpCalls);
        seconds = Math.ceil((1.2 * warmUpCalls) / run.rate)
    ) {
        run = await measure(site, workload, server, exchanges, seconds);
    }
}

async function compare(site, workload, usual, { seconds: asked, rounds }) {
    const seconds = Math.max(asked, workload.leastSeconds ?? 0);
    const names = [OURS, ...workload.against];
    await workload.prepare?.(site);
    for (const name of names) {
        usual[name] ??= await SERVERS[name](site);
    }
    const own = workload.node && (await startNode(site, workload.node));
    const servers = { ...usual, [OURS]: own ?? usual[OURS] };
    const exchanges = {};
    const runs = {};
    for (const name of names) {
        exchanges[name] = await (workload.rehearse ?? rehearse)(
            site,
            workload,
            servers[name],
            name,
        );
        await warmUp(site, workload, servers[name], exchanges[name]);
        runs[name] = [];
    }
    for (let round = 1; round <= rounds; round++) {
        for (const name of names) {
            const [run] = await Promise.all([
                measure(site, workload, servers[name], exchanges[name], seconds),
                name === OURS && workload.beside?.(site, seconds + 1),
            ]);
            if (run.answers > workload.mostCalls) {
                throw new Error(`${workload.name} repeated a call: lower SECONDS`);
            }
            runs[name].push(run);
            console.error(`${workload.name} ${round}/${rounds}, ${name}: ${whole(run.rate)}/s`);
        }
        names.reverse();
    }
    await own?.stop();
    return { workload, runs };
}

async function time(site, { timings: chosen, sizes }) {
    const { stack } = site;
    const figures = [];
    for (const { name, measureSite } of chosen.filter((timing) => timing.measureSite)) {
        const own = await measureSite(site);
        figures.push(...own.map((figure) => ({ name, pages: site.pages.length, ...figure })));
    }
    const timings = chosen.filter((timing) => timing.measure);
    for (const pages of timings.length > 0 ? sizes : []) {
        let wiki = { stack };
        if (timings.some(({ withoutPages }) => !withoutPages)) {
            console.error(`importing ${whole(pages)} pages`);
            wiki = await loadCorpus(stack, pages);
        }
        for (const timing of timings) {
            console.error(`${timing.name}, ${whole(pages)} pages`);
            const own = await timing.measure(wiki, pages);
            figures.push(...own.map((figure) => ({ name: timing.name, pages, ...figure })));
        }
    }
    return figures;
}

const settings = readSettings();
const site = await startSite(settings.workers);
const servers = {};
try {
    const results = [];
    for (const workload of settings.workloads) {
        results.push(await compare(site, workload, servers, settings));
        console.error(`${report(results.slice(-1))}\n`);
    }
    if (
        Object.keys(CHARTED).every((name) => results.some(({ workload }) => workload.name === name))
    ) {
        writeFileSync(join(ROOT, 'docs/speed.svg'), chart(results));
    }
    const figures = await time(site, settings);
    const tables = [results.length && report(results), figures.length && reportTimings(figures)];
    console.log(
        `\n${availableParallelism()} cores of ${cpus()[0].model}; ${CONNECTIONS} connections; ` +
            `WORKERS=${settings.workers} ROUNDS=${settings.rounds} SECONDS=${settings.seconds}\n\n` +
            tables.filter(Boolean).join('\n\n'),
    );
} finally {
    await Promise.all(Object.values(servers).map((server) => server.stop?.()));
    await site.upstream?.daemon.end('SIGKILL', 'SIGKILL');
    await site.stack.stop();
}
