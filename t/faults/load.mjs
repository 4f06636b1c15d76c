// The load that runs through each fault, and what must hold afterwards.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { addConnections } from '../lib/connections.mjs';
import { sleep, until } from '../lib/harness.mjs';
import { postForm } from '../lib/oauth.mjs';

const READERS_PER_TENANT = 3;
const WRITERS_PER_TENANT = 2;
const REVOCABLE = 1000;
const PAUSE_MS = 20;
const REVOKER_PAUSE_MS = 100;
const LOST = 'lost';

const hex = (bytes) => randomBytes(bytes).toString('hex');
const textOf = (call) => call.result.content[0].text;
const succeeded = (call) => call.result && !call.result.isError;

function lost(error) {
    if (!['ECONNRESET', 'ECONNREFUSED', 'EPIPE'].includes(error.code)) {
        throw error;
    }
    return { status: LOST };
}

/** Two tenants whose pages have the same paths, so that a mixed-up answer shows. */
export async function addTenants(stack) {
    const tenants = [];
    for (const mark of [hex(8), hex(8)]) {
        const tenant = await stack.addTenant({ pages: { 'home.md': `# Home\n\n${mark}` } });
        tenants.push({ ...tenant, mark });
    }
    return tenants;
}

class Load {
    /** Every tool call that was made with a good token. */
    calls = [];
    #revocations = [];
    #revoked = [];
    #late = [];
    #logs = [];
    #loops = [];
    #running = true;
    #turn = 0;

    constructor(nodes, tenants) {
        this.nodes = nodes;
        this.tenants = tenants;
    }

    #nextNode() {
        return this.nodes[this.#turn++ % this.nodes.length];
    }

    /** The traceparent finds the call's ledger rows, even if no answer came. */
    async #send(node, { token, workspace }, name, args) {
        const id = hex(16);
        const traceparent = `00-${id}-${hex(8)}-01`;
        const params = { name, arguments: { workspace_id: workspace.slug, ...args } };
        const { status, result, json } = await node
            .rpc(token, 'tools/call', params, { id, headers: { traceparent } })
            .catch(lost);
        return { id, traceparent, name, args, status, result, answerId: json?.id };
    }

    async #call(tenant, name, args) {
        const call = { ...(await this.#send(this.#nextNode(), tenant, name, args)), tenant };
        this.calls.push(call);
        return call;
    }

    #read(tenant) {
        return this.#call(tenant, 'get_page', { path: 'home' });
    }

    async #append({ tenant, path, writes }) {
        const call = await this.#call(tenant, 'append_page', { path, text: `entry-${hex(8)}` });
        writes.push(call);
        return call;
    }

    async #tryRevoked(node, holder) {
        this.#late.push((await this.#send(node, holder, 'get_page', { path: 'home' })).status);
    }

    /** The token is used on each node just before, so that it is in the caches. */
    async #revoke(connections) {
        const { token } = connections[this.#revoked.length];
        const holder = { ...this.tenants[0], token };
        await Promise.all(this.nodes.map((node) => node.rpc(token, 'server/discover').catch(lost)));
        const form = { token, client_id: connections.clientId };
        const { status } = await postForm(this.#nextNode(), '/oauth/revoke', form).catch(lost);
        this.#revocations.push(status);
        if (status === 200) {
            this.#revoked.push(holder);
            await Promise.all(this.nodes.map((node) => this.#tryRevoked(node, holder)));
        }
        return status === 200;
    }

    async #retryRevoked() {
        if (this.#revoked.length > 0) {
            await this.#tryRevoked(this.#nextNode(), this.#revoked.at(-1));
        }
    }

    #repeat(step, pauseMs = PAUSE_MS) {
        const loop = { successes: 0 };
        const turn = async () => {
            while (this.#running) {
                loop.successes += (await step()) ? 1 : 0;
                await sleep(pauseMs);
            }
        };
        loop.ended = turn().catch((error) => (loop.error = error));
        this.#loops.push(loop);
    }

    async start() {
        const [stack] = this.nodes;
        const connections = await addConnections(stack, this.tenants[0].user, REVOCABLE);
        const round = hex(4);
        for (const tenant of this.tenants) {
            for (let writer = 0; writer < WRITERS_PER_TENANT; writer++) {
                const path = `log-${round}-${writer}`;
                const body = `# Log\n\n${tenant.mark}`;
                assert.ok(succeeded(await this.#call(tenant, 'put_page', { path, body })));
                this.#logs.push({ tenant, path, writes: [] });
            }
        }
        for (const tenant of this.tenants) {
            for (let reader = 0; reader < READERS_PER_TENANT; reader++) {
                this.#repeat(async () => succeeded(await this.#read(tenant)));
            }
        }
        this.#logs.forEach((log) => this.#repeat(async () => succeeded(await this.#append(log))));
        this.#repeat(() => this.#revoke(connections), REVOKER_PAUSE_MS);
        this.#repeat(() => this.#retryRevoked().then(() => true));
    }

    /** Waits until each reader, writer and revoker has had success in a call begun from now on. */
    async served() {
        const goals = this.#loops.map((loop) => loop.successes + 2);
        await until(
            () => this.#loops.every((loop, index) => loop.error || loop.successes >= goals[index]),
            'service for every caller',
        );
    }

    /** Waits until the fault has cost a call from now on. */
    async disturbed() {
        const seen = this.calls.length;
        await until(() => !this.calls.slice(seen).every(succeeded), 'a call to fail');
    }

    async stop() {
        this.#running = false;
        await Promise.all(this.#loops.map((loop) => loop.ended));
        this.#loops.forEach((loop) => assert.ifError(loop.error));
    }

    #checkStatuses(failures) {
        const others = (statuses, usual) =>
            statuses.filter((status) => status !== usual && !failures.includes(status));
        const outcomes = this.calls.map((call) =>
            call.result?.isError ? textOf(call) : (call.result && 'ok') || call.status,
        );
        assert.deepEqual(others(outcomes, 'ok'), [], 'calls failed');
        assert.deepEqual(others(this.#revocations, 200), [], 'revocations failed');
        assert.deepEqual(others(this.#late, 401), [], 'a revoked token was not refused');
    }

    #checkAnswers() {
        for (const call of this.calls.filter(succeeded)) {
            assert.equal(call.answerId, call.id);
            const expected = call.name === 'get_page' ? call.tenant.mark : call.args.path;
            assert.ok(textOf(call).includes(expected), `another's answer: ${textOf(call)}`);
        }
    }

    /** Gives each recorded call's outcome. A call with no answer may have a row, but never two. */
    async #checkLedger() {
        const rows = await this.nodes[0].sql(
            'SELECT traceparent, outcome, workspace_id FROM ledger WHERE traceparent = ANY($1)',
            [this.calls.map((call) => call.traceparent)],
        );
        const recorded = new Map(rows.map((row) => [row.traceparent, row]));
        assert.equal(recorded.size, rows.length, 'a call has two ledger rows');
        for (const { traceparent, tenant } of this.calls.filter(succeeded)) {
            const row = { traceparent, outcome: 'ok', workspace_id: tenant.workspace.id };
            assert.deepEqual(recorded.get(traceparent), row);
        }
        return (call) => recorded.get(call.traceparent)?.outcome;
    }

    /** A page holds just the writes that the ledger calls ok, the acknowledged ones in order. */
    async #checkWrites(outcomeOf) {
        const texts = (calls) => calls.map((call) => call.args.text);
        for (const { tenant, path, writes } of this.#logs) {
            const page = textOf(await this.#send(this.#nextNode(), tenant, 'get_page', { path }));
            const found = page.match(/entry-[0-9a-f]{16}/g);
            const acknowledged = texts(writes.filter(succeeded));
            assert.ok(page.includes(tenant.mark));
            assert.deepEqual(
                found.filter((entry) => acknowledged.includes(entry)),
                acknowledged,
            );
            const recorded = texts(writes.filter((call) => outcomeOf(call) === 'ok'));
            assert.deepEqual(found.sort(), recorded.sort());
        }
    }

    async #checkStillRevoked() {
        for (const { token } of this.#revoked) {
            for (const node of this.nodes) {
                assert.equal((await node.rpc(token, 'server/discover')).status, 401);
            }
        }
    }

    async check(failures) {
        this.#checkStatuses(failures);
        this.#checkAnswers();
        await this.#checkWrites(await this.#checkLedger());
        await this.#checkStillRevoked();
    }
}

/** How a call may fail during a fault. */
export const NO_FAILURE = [];
export const REFUSED = [503];
export const REFUSED_OR_LOST = [503, LOST];

/** Runs fault(load) under load, waits for service to return, and checks all that was answered. */
export async function underLoad(nodes, tenants, failures, fault) {
    const load = new Load(nodes, tenants);
    try {
        await load.start();
        await load.served();
        await fault(load);
        await load.served();
    } finally {
        await load.stop();
    }
    await load.check(failures);
}
