import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { freePort, until } from '../lib/harness.mjs';
import { emitMany, untilSent } from '../lib/receiver.mjs';
import {
    addReceiver,
    attempted,
    deliveries,
    eachWithReceiver,
    hurry,
    ok,
    outboxSize,
    put,
    receiver,
    register,
    runJob,
    stack,
    statuses,
    stranger,
    workspace,
} from './shared.mjs';

describe('delivery', () => {
    eachWithReceiver();

    test('a failure is tried again later and later, given up, and can be replayed', async () => {
        receiver.answer = (post, response) =>
            response.writeHead(500).end(Buffer.alloc(3 << 20, 0xff));
        await register(['page.changed']);
        await put('retried');
        const waits = [];
        for (let attempts = 1; attempts <= 12; attempts++) {
            const [row] = await until(async () => {
                const rows = await stack.sql(
                    `SELECT date_part('epoch', due_at - attempted_at) AS wait
                    FROM outbox WHERE attempts = $1 AND status = 500`,
                    [attempts],
                );
                return rows.length > 0 && rows;
            }, 'an attempt');
            waits.push(row.wait);
            if (attempts < 12) {
                await stack.sql(
                    `UPDATE outbox SET status = NULL, due_at = now(); UPDATE webhooks SET rests_until = now()`,
                );
            }
        }
        [2, 8, 32, 128, 512, 2048, 8192, 21600, 21600].forEach((least, index) =>
            assert.ok(waits[index] >= least && waits[index] <= least * 1.2, String(waits)),
        );
        const [failed] = await deliveries({ status: 'failed' });
        assert.deepEqual(
            [failed.attempts, failed.response_status, failed.next_attempt_at],
            [12, 500, null],
        );
        assert.match(failed.response, /^.{1000,1024}\[truncated\]$/);
        assert.deepEqual(
            new Set((await receiver.take(12)).map(({ json }) => json.id)),
            new Set([failed.delivery_id]),
        );
        assert.deepEqual(await statuses(), ['failing']);

        receiver.answer = (post, response) => response.end();
        const { delivery_id } = await ok('replay_webhook_delivery', {
            delivery_id: failed.delivery_id,
        });
        const [{ json }] = await receiver.take();
        assert.deepEqual(
            [json.id, json.replay_of, json.data.path],
            [delivery_id, failed.delivery_id, 'retried'],
        );
    });

    test('a 429 rests the receiver and costs no attempt, and a redirect is not followed', async () => {
        receiver.answer = (post, response) => response.writeHead(429, { 'retry-after': 600 }).end();
        await register(['page.changed']);
        await put('limited');
        const { attempts, attempted_at, next_attempt_at } = await attempted();
        assert.equal(attempts, 0);
        assert.equal(
            Math.round((Date.parse(next_attempt_at) - Date.parse(attempted_at)) / 1000),
            600,
        );
        const elsewhere = await addReceiver();
        receiver.answer = (post, response) =>
            response.writeHead(307, { location: elsewhere.url }).end();
        await hurry();
        await until(async () => /redirect/.test((await deliveries())[0].failure), 'the failure');
        assert.deepEqual(elsewhere.posts, []);
    });

    test('a dead receiver holds one place, and delays no call and no other receiver', async () => {
        const silent = await addReceiver(() => {});
        await register(['page.changed'], { url: silent.url });
        await register(['page.changed'], { url: `http://127.0.0.1:${await freePort()}` });
        const { webhook_id } = await register(['page.changed']);
        await emitMany(stack, workspace, 200);
        await put('lively');
        await receiver.take(201);
        assert.equal(silent.posts.length, 1);
        const [{ tried }] = await stack.sql(
            'SELECT sum(attempts)::int AS tried FROM outbox WHERE subscriber_id <> $1',
            [webhook_id],
        );
        assert.ok(tried < 15, `${tried} attempts`);

        const seen = new Set();
        let cursor;
        do {
            const page = await ok('list_webhook_deliveries', { webhook_id, limit: 100, cursor });
            page.deliveries.forEach(({ delivery_id }) => seen.add(delivery_id));
            ({ cursor } = page);
        } while (cursor);
        assert.equal(seen.size, 201);
    });

    test('a workspace’s slow receivers take only its share of the places', async () => {
        receiver.answer = () => {};
        await Promise.all(Array.from({ length: 10 }, () => register(['page.changed'])));
        await stack.sql('UPDATE webhooks SET streak = 32');
        await emitMany(stack, workspace, 40);
        await receiver.take(64 + 8);
        const lively = await addReceiver(() => {});
        const args = {
            workspace_id: stranger.workspace.slug,
            url: lively.url,
            events: ['page.changed'],
        };
        await stack.call(stranger.token, 'register_webhook', args);
        await stack.sql('UPDATE webhooks SET streak = 32');
        await emitMany(stack, stranger.workspace, 40);
        await lively.take(32);
        assert.deepEqual(receiver.posts, []);
    });

    test('the backlog is bounded, and old deliveries go', async () => {
        receiver.answer = () => {};
        const { webhook_id } = await register(['page.changed']);
        await stack.sql('UPDATE subscribers SET max_backlog = 5');
        await emitMany(stack, workspace, 5);
        await runJob('outbox upkeep');
        await until(async () => (await statuses())[0] === 'full', 'the backlog to be counted');
        await put('left-out');
        assert.equal(await outboxSize(), 5);
        await stack.sql(
            `UPDATE outbox SET created_at = now() - interval '15 days' WHERE data -> 'revision' < '3'`,
        );
        await until(
            async () => (await runJob('outbox upkeep')) && (await statuses())[0] === 'active',
            'room',
        );
        assert.equal(await outboxSize(), 3);
        await ok('unregister_webhook', { webhook_id });
        await runJob('outbox removal');
        await until(async () => (await outboxSize()) === 0, 'the removal');
    });

    test('a restart gives back what is under way, and kill -9 loses nothing', async () => {
        await register(['page.changed']);
        const answered = new Set();
        let allowance = 100;
        receiver.answer = ({ json }, response) => {
            if (allowance-- > 0) {
                answered.add(json.data.revision);
                response.end();
            }
        };
        await emitMany(stack, workspace, 500);
        await until(() => allowance < 0, 'deliveries to hang');
        await stack.engine.stop();
        const leased = `SELECT FROM outbox WHERE state = 'pending' AND status IS NULL AND attempted_at IS NOT NULL AND attempts = 0`;
        assert.ok((await stack.sql(leased)).length > 0);

        allowance = 100;
        await stack.engine.start();
        await until(() => allowance < 0, 'deliveries to hang');
        await stack.engine.kill();
        allowance = Infinity;
        await Promise.all([stack.engine.start(), stack.addNode({ nginx: false })]);
        await hurry();
        await untilSent(stack, workspace, 30_000);
        assert.equal(answered.size, 500);
    });
});
