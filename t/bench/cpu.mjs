import { readdirSync, readFileSync } from 'node:fs';

const MICROSECONDS_PER_TICK = 10_000;

function statOf(pid) {
    let text;
    try {
        text = readFileSync(`/proc/${pid}/stat`, 'utf8');
    } catch {
        return [];
    }
    const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
    const [parent, user, system, childUser, childSystem] = [1, 11, 12, 13, 14].map((index) =>
        Number(fields[index]),
    );
    return [{ pid: Number(pid), parent, own: user + system, reaped: childUser + childSystem }];
}

/** Microseconds of CPU used so far by each named list of processes, with their children. */
export function cpuTimes(groups) {
    const stats = readdirSync('/proc')
        .filter((name) => /^\d+$/.test(name))
        .flatMap(statOf);
    const ticks = Object.entries(groups).map(([name, pids]) => [
        name,
        stats
            .filter(({ pid, parent }) => pids.includes(pid) || pids.includes(parent))
            .reduce((sum, { own, reaped }) => sum + own + reaped, 0),
    ]);
    // wrk is the only child of ours that ends during a run.
    ticks.push(['wrk', statOf(process.pid)[0].reaped]);
    return Object.fromEntries(ticks.map(([name, count]) => [name, count * MICROSECONDS_PER_TICK]));
}

export const residentMegabytes = (pid) =>
    readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmRSS:\s+(\d+)/)[1] / 1024;

/** Gives a function that ends the watch: the most megabytes that were seen since now. */
export function watchMemory(pid) {
    let most = 0;
    const look = () => (most = Math.max(most, residentMegabytes(pid)));
    const timer = setInterval(look, 200).unref();
    return () => {
        clearInterval(timer);
        return look();
    };
}

/** Nanoseconds on a CPU, for each thread of a process and of its children. */
function threadTimes(pid) {
    const read = (path) => readFileSync(`/proc/${pid}/task/${path}`, 'utf8');
    try {
        return [
            ...readdirSync(`/proc/${pid}/task`).map((id) => parseInt(read(`${id}/schedstat`))),
            ...read(`${pid}/children`).split(' ').filter(Boolean).flatMap(threadTimes),
        ];
    } catch {
        return [];
    }
}

/** Finer than cpuTimes(). It gives a function: the ms since now, with our own `commands`. */
export function cpuMeter(pids) {
    const reapedBy = (pid) => (statOf(pid)[0].reaped * MICROSECONDS_PER_TICK) / 1000;
    const usedBy = (pid) => threadTimes(pid).reduce((sum, ns) => sum + ns / 1e6, reapedBy(pid));
    const read = () => [
        ...Object.entries(pids).map(([name, pid]) => [name, usedBy(pid)]),
        ['commands', reapedBy(process.pid)],
    ];
    const before = read();
    // A thread that has ended takes its time with it.
    const since = ([name, ms], at) => [name, Math.max(0, ms - before[at][1])];
    return () => Object.fromEntries(read().map(since));
}
