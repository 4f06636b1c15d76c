import assert from 'node:assert/strict';
import { createHmac, randomUUID } from 'node:crypto';
import { after, afterEach, before, beforeEach } from 'node:test';
import { enterConsole } from '../lib/console.mjs';
import { startStack, until } from '../lib/harness.mjs';
import { jsonOf } from '../lib/mcp.mjs';
import { RECEIVER_INI, startReceiver, untilSent } from '../lib/receiver.mjs';
import { SHARES_INI } from '../lib/shares.mjs';

export const INI = RECEIVER_INI + SHARES_INI;
export const SECRET = 'a secret of my own, süß';
export const TOKEN = 'T0KEN4b1e6d0a3577c2f9e08';

export let stack, user, workspace, token, asOwner, receiver, stranger;
const receivers = [];

export const call = (tool, args, as = token) =>
    stack.call(as, tool, { workspace_id: workspace.slug, ...args });
export const ok = async (...args) => jsonOf(await call(...args));
export const register = (events, args, as) =>
    ok('register_webhook', { url: `${receiver.url}/hook`, events, ...args }, as);
export const put = (path, body = randomUUID()) => ok('put_page', { path, body });
export const deliveries = async (args) => (await ok('list_webhook_deliveries', args)).deliveries;
export const statuses = async () =>
    (await ok('list_webhooks')).webhooks.map(({ status }) => status);
export const inConsole = (fields) => ({ workspace: workspace.slug, ...fields });
export const signatureOf = (secret, body) =>
    `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
export const attempted = () =>
    until(async () => (await deliveries()).find(({ attempted_at }) => attempted_at), 'an attempt');
export const hurry = () =>
    stack.sql(`UPDATE outbox SET due_at = now() WHERE state = 'pending';
               UPDATE webhooks SET rests_until = now()`);
export const runJob = (kind) => stack.sql('UPDATE jobs SET run_at = now() WHERE kind = $1', [kind]);
export const outboxSize = async () => (await stack.sql('SELECT FROM outbox')).length;

export async function addReceiver(answer) {
    receivers.push(await startReceiver(answer));
    return receivers.at(-1);
}

/** Everything that has been emitted so far, as [event, data], oldest first. */
export async function heard() {
    await untilSent(stack, workspace);
    const events = receiver.posts.splice(0).map(({ json }) => json);
    const order = await stack.sql('SELECT id FROM outbox ORDER BY at, event');
    return order.flatMap(({ id }) =>
        events.filter((one) => one.id === id).map(({ event, data }) => [event, data]),
    );
}

export async function assertStoredNowhere(text) {
    const tables = await stack.sql(
        `SELECT relname FROM pg_stat_user_tables WHERE relname !~ '_\\d{8}$'`,
    );
    const probes = tables.map(
        ({ relname }) => `SELECT '${relname}' FROM ${relname} t WHERE strpos(t::text, $1) > 0
                          OR strpos(t::text, encode(convert_to($1, 'UTF8'), 'hex')) > 0`,
    );
    assert.deepEqual(await stack.sql(probes.join(' UNION '), [text]), []);
    assert.ok(!stack.engine.log().includes(text));
}

before(async () => {
    stack = await startStack({
        ini: INI,
        server: `mcp_toolsets core pages files webhooks;
            location = /public { mcp; mcp_workspace $arg_at; mcp_anonymous on; }`,
    });
    ({ user, workspace, token } = await stack.addTenant({ scope: 'mcp:admin' }));
    stranger = await stack.addTenant({ scope: 'mcp:admin' });
    asOwner = await enterConsole(stack, user);
});
after(() => stack.stop());

export function eachWithReceiver() {
    beforeEach(async () => {
        receiver = await addReceiver();
    });
    afterEach(async () => {
        await stack.sql(
            'DELETE FROM subscribers; DELETE FROM outbox; DELETE FROM jobs WHERE kind = $$outbox removal$$',
        );
        receivers.splice(0).forEach((one) => one.stop());
    });
}
