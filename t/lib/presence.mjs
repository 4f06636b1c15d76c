import { until } from './harness.mjs';

/** Ages what the nodes have told Postgres by two hours, and has it swept and the roles reviewed. */
export async function twoHoursPass(stack, { areNodesUp = true } = {}) {
    await stack.sql(`
        UPDATE presence SET seen_at = seen_at - interval '2 hours' WHERE NOT is_in_touch(seen_at);
        UPDATE presence SET since = now() - interval '${areNodesUp ? 2 : 0} hours'`);
    await runJobs(stack, 'upkeep');
    await runJobs(stack, 'role');
}

/** Runs the periodic jobs whose kinds match, and waits for them. */
export async function runJobs(stack, pattern) {
    await stack.sql('UPDATE jobs SET run_at = now() WHERE kind ~ $1', [pattern]);
    const due = 'SELECT FROM jobs WHERE kind ~ $1 AND (run_at <= now() OR attempts > 0)';
    await until(async () => !(await stack.sql(due, [pattern])).length, `the ${pattern} jobs`);
}
