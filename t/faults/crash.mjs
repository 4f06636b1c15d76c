/** kill -9 of the server and all its processes, so that none can finish what it was doing. */
export async function killPostgres(postgres) {
    const children = await postgres.sql('SELECT pid FROM pg_stat_activity');
    const killed = postgres.end('SIGKILL', 'SIGKILL');
    for (const { pid } of children) {
        try {
            process.kill(pid, 'SIGKILL');
        } catch (error) {
            // It has already noticed, and left.
            if (error.code !== 'ESRCH') {
                throw error;
            }
        }
    }
    await killed;
    // This drops the test's own connections.
    await postgres.stop();
}
