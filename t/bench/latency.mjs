/**
 * Makes calls one after another, after a tenth as many to warm up, and gives their p50 and p99 in
 * milliseconds. `call(index)` returns a tool's result; `verify` is not timed.
 */
export async function latency(count, call, verify = () => {}) {
    const warmUp = Math.ceil(count / 10);
    const times = [];
    for (let index = 0; index < warmUp + count; index++) {
        const start = performance.now();
        const result = await call(index);
        times.push(performance.now() - start);
        if (result.isError) {
            throw new Error(`a call was refused: ${result.text}`);
        }
        verify(result, index);
    }
    const sorted = times.slice(warmUp).sort((a, b) => a - b);
    return { p50: sorted[count >> 1], p99: sorted[Math.floor(count * 0.99)] };
}
