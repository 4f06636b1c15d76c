import { availableParallelism } from 'node:os';
import { OURS } from './servers.mjs';

export function median(runs, pick) {
    const values = runs.map(pick).sort((a, b) => a - b);
    return (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2;
}

export const whole = (number) => Math.round(number).toLocaleString('en-US');
export const rateOf = (runs) => median(runs, ({ rate }) => rate);

export function table(rows) {
    const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
    const [head, ...body] = rows.map((row) => row.map((cell, at) => cell.padEnd(widths[at])));
    return [head, widths.map((width) => '-'.repeat(width)), ...body]
        .map((cells) => `| ${cells.join(' | ')} |`)
        .join('\n');
}

const busyShare = ({ cpu, rate }) =>
    (Object.values(cpu).reduce((sum, us) => sum + us) * rate) / 1e6 / availableParallelism();

function figures({ workload, runs }) {
    return Object.entries(runs).map(([server, own]) => {
        const rates = own.map(({ rate }) => rate);
        const cpu = Object.keys(own[0].cpu).map(
            (name) => `${name} ${median(own, (run) => run.cpu[name]).toFixed(1)}`,
        );
        return [
            workload.name,
            server,
            whole(rateOf(own)),
            `${whole(Math.min(...rates))} to ${whole(Math.max(...rates))}`,
            ...['p50', 'p99'].map((name) =>
                own[0][name] ? (median(own, (run) => run[name]) / 1000).toFixed(2) : '',
            ),
            cpu.join(', '),
            `${whole(100 * median(own, busyShare))}%`,
            own[0].megabytes ? whole(Math.max(...own.map(({ megabytes }) => megabytes))) : '',
        ];
    });
}

/** How many times better ours is. A goal is set against the first rival alone. */
function ratios({ workload, runs }) {
    const goals = { rate: workload.goal, p50: workload.p50Goal, p99: workload.p99Goal };
    return workload.against.flatMap((rival, place) =>
        Object.entries(goals)
            .filter(([figure, goal]) => goal || figure === 'rate')
            .map(([figure, goal]) => {
                const [ours, theirs] = [OURS, rival].map((name) =>
                    median(runs[name], (run) => run[figure]),
                );
                const ratio = figure === 'rate' ? ours / theirs : theirs / ours;
                const verdict =
                    goal && place === 0 ? `${goal}x, ${ratio >= goal ? 'met' : 'missed'}` : '';
                return [workload.name, rival, figure, `${ratio.toFixed(2)}x`, verdict];
            }),
    );
}

/** The ratio if the engine's share of the CPU time went to the others, who fill the cores. */
function ceiling({ workload, runs }) {
    const [rival] = workload.against;
    const rate = median(runs[OURS], ({ rate, cpu }) => {
        const total = Object.values(cpu).reduce((sum, time) => sum + time);
        return (rate * total) / (total - cpu.engine);
    });
    const ratio = `${(rate / rateOf(runs[rival])).toFixed(2)}x`;
    return [workload.name, rival, 'rate, if the engine cost nothing', ratio, ''];
}

/** Two Markdown tables: each server's medians, and our ratio to each rival. */
export function report(results) {
    const measures = [
        'calls/s',
        'range',
        'p50 ms',
        'p99 ms',
        'CPU µs a call',
        'cores busy',
        'engine MB',
    ];
    return [
        table([['workload', 'server', ...measures], ...results.flatMap(figures)]),
        table([
            ['workload', 'against', 'figure', 'ratio', 'goal'],
            ...results.flatMap(ratios),
            ...results.filter(({ workload }) => workload.showsCeiling).map(ceiling),
        ]),
    ].join('\n\n');
}

function verdictOf({ value, under, atLeast }) {
    if (under) {
        return `under ${whole(under)}, ${value < under ? 'met' : 'missed'}`;
    }
    return atLeast ? `${whole(atLeast)} or more, ${value >= atLeast ? 'met' : 'missed'}` : '';
}

export function reportTimings(timings) {
    const rows = timings.map((figure) => [
        figure.name,
        whole(figure.pages),
        figure.what,
        figure.value < 100 ? figure.value.toFixed(2) : whole(figure.value),
        verdictOf(figure),
    ]);
    return table([['workload', 'pages', 'figure', 'value', 'target'], ...rows]);
}
