import { OURS } from './servers.mjs';

function median(runs, pick) {
    const values = runs.map(pick).sort((a, b) => a - b);
    return (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2;
}

export const whole = (number) => Math.round(number).toLocaleString('en-US');
const rateOf = (runs) => median(runs, ({ rate }) => rate);

export function table(rows) {
    const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
    const [head, ...body] = rows.map((row) => row.map((cell, at) => cell.padEnd(widths[at])));
    return [head, widths.map((width) => '-'.repeat(width)), ...body]
        .map((cells) => `| ${cells.join(' | ')} |`)
        .join('\n');
}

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
            (median(own, ({ p50 }) => p50) / 1000).toFixed(2),
            (median(own, ({ p99 }) => p99) / 1000).toFixed(2),
            cpu.join(', '),
        ];
    });
}

function ratios({ workload, runs }) {
    return workload.against.map((rival) => {
        const ratio = rateOf(runs[OURS]) / rateOf(runs[rival]);
        const verdict = (goal) => `${goal}x, ${ratio >= goal ? 'met' : 'missed'}`;
        const goals = [workload.target, workload.final].map(verdict);
        return [workload.name, rival, `${ratio.toFixed(2)}x`, ...goals];
    });
}

/** Two Markdown tables: each server's medians, and our ratio to each rival. */
export function report(results) {
    const measures = ['calls/s', 'range', 'p50 ms', 'p99 ms', 'CPU µs a call'];
    return [
        table([['workload', 'server', ...measures], ...results.flatMap(figures)]),
        table([['workload', 'against', 'ratio', 'target', 'final'], ...results.flatMap(ratios)]),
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
