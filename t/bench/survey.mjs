/*
 * Times every tool, console page and command at the usual size and at ten times that, and ranks
 * them. MATCH, a regular expression, chooses some by surface and name, and SEED other inputs:
 *     make bench ONLY=survey MATCH='^console GET|purge' SEED=7
 * An operation has
 *     surface, name
 *     reads                   these go first, before writes have set jobs going
 *     isLast                  it sets long jobs going
 *     coversAll               its job is ten times as large at ten times the size
 *     prepare(site)           gives an input that has not been used; it is not timed
 *     perform(site, input)    gives what went wrong, or false
 *     lacksInput              it is only listed
 */
import { cpuMeter } from './cpu.mjs';
import { median, table } from './report.mjs';
import { COMMANDS } from './survey-commands.mjs';
import { CONSOLE_PAGES } from './survey-console.mjs';
import { PAGES, startInstallation } from './survey-installation.mjs';
import { TOOLS } from './survey-tools.mjs';

const SCALE = 10;
/** How many times faster than its job an operation may grow before it is pointed out. */
const SLACK = { some: 3, all: 1.5 };
const RUNS = { read: 13, write: 7, command: 3 };
const PATIENCE_MS = 1000;

const HEAVIEST = `SELECT query FROM survey.pg_stat_statements WHERE userid = 'ngx_mcp'::regrole AND calls >= $1
                  ORDER BY total_exec_time DESC LIMIT 1`;

const turnOf = ({ reads, isLast }) => (isLast ? 2 : Number(!reads));
const outgrows = ({ coversAll, growth }) => growth > (coversAll ? SCALE * SLACK.all : SLACK.some);
const mean = (runs, pick) => runs.reduce((sum, run) => sum + pick(run), 0) / runs.length;
const cut = (text, length) =>
    text
        .replace(/--.*/g, '')
        .replace(/[\s|]+/g, ' ')
        .trim()
        .slice(0, length);

async function runOnce(site, operation) {
    const { engine, postgres } = site.stack;
    const input = await operation.prepare(site);
    const meter = cpuMeter({ engine: engine.pid, postgres: postgres.pid });
    const start = performance.now();
    const problem = await operation.perform(site, input);
    const ms = performance.now() - start;
    if (problem) {
        throw new Error(problem);
    }
    return { ms, ...meter() };
}

async function time(site, operation) {
    const isCommand = operation.surface === 'command';
    const count = isCommand ? RUNS.command : RUNS[operation.reads ? 'read' : 'write'];
    const runs = [];
    await site.stack.sql('SELECT survey.pg_stat_statements_reset()');
    try {
        do {
            runs.push(await runOnce(site, operation));
        } while (runs.length < count && mean(runs, ({ ms }) => ms) * runs.length < PATIENCE_MS);
    } catch (error) {
        return { problem: error.message };
    }
    // The time of a process that has ended is known only to 10 ms.
    const typical = isCommand ? mean : median;
    const engine = typical(runs, (run) => run.engine + run.commands);
    const postgres = typical(runs, (run) => run.postgres);
    const [heaviest] = await site.stack.sql(HEAVIEST, [runs.length]);
    return {
        ms: median(runs, ({ ms }) => ms),
        engine,
        postgres,
        cpu: engine + postgres,
        ...heaviest,
    };
}

async function timeAll(operations, scale) {
    console.error(`survey, ${scale} times the usual size`);
    const site = await startInstallation(scale);
    const figures = [];
    try {
        for (const operation of operations) {
            figures.push(await time(site, operation));
        }
    } finally {
        await site.stop();
    }
    return figures;
}

function ranking(results) {
    const head = [
        'surface',
        'operation',
        'ms',
        'engine',
        'Postgres',
        'CPU at 1x',
        'growth',
        'of its job',
    ];
    const rows = results.map(({ surface, name, usual, large, growth, coversAll }) => [
        surface,
        name,
        ...[large.ms, large.engine, large.postgres, usual.cpu].map((value) => value.toFixed(1)),
        `${growth.toFixed(1)}x`,
        `${coversAll ? SCALE : 1}x`,
        outgrows({ coversAll, growth }) ? cut(large.query ?? '', 60) : '',
    ]);
    return table([[...head, 'heaviest statement'], ...rows]);
}

function chosen(pattern) {
    const matching = [...TOOLS, ...CONSOLE_PAGES, ...COMMANDS].filter(({ surface, name }) =>
        new RegExp(pattern).test(`${surface} ${name}`),
    );
    if (matching.length === 0) {
        throw new Error('MATCH fits no operation, such as "MCP get_page" or "console GET apps"');
    }
    return matching.sort((a, b) => turnOf(a) - turnOf(b));
}

async function measureSite() {
    const all = chosen(process.env.MATCH ?? '');
    const operations = all.filter(({ lacksInput }) => !lacksInput);
    const [usual, large] = [await timeAll(operations, 1), await timeAll(operations, SCALE)];
    const results = operations.map((operation, at) => ({
        ...operation,
        usual: usual[at],
        large: large[at],
        growth: large[at].cpu / usual[at].cpu,
        problem: usual[at].problem ?? large[at].problem,
    }));
    const timed = results
        .filter(({ problem }) => !problem)
        .sort((a, b) => b.large.cpu - a.large.cpu);
    const untimed = [
        ...results.filter(({ problem }) => problem),
        ...all.filter(({ lacksInput }) => lacksInput),
    ];
    const reasons = untimed.map(({ surface, name, problem }) => [
        surface,
        name,
        cut(problem ?? 'no input', 100),
    ]);
    console.log(`\nAt ${SCALE}x, by ms of CPU\n\n${ranking(timed)}\n`);
    if (reasons.length > 0) {
        console.log(table([['surface', 'not timed', 'why'], ...reasons]));
    }
    return [
        { what: 'operations timed', value: timed.length },
        { what: 'operations not timed', value: untimed.length },
        {
            what: 'the median operation, CPU ms',
            value: median(timed, (result) => result.large.cpu),
        },
        {
            what: 'grew faster than their job',
            value: timed.filter(outgrows).length,
        },
    ].map((figure) => ({ ...figure, pages: PAGES * SCALE }));
}

export const SURVEY = [{ name: 'survey', measureSite }];
