import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { startStack, until } from './lib/harness.mjs';
import { rpcRequest } from './lib/mcp.mjs';
import { Postgres } from './lib/postgres.mjs';
import { sqlSection, toolsOf, untilListed, untilLogged } from './lib/sql-tools.mjs';

describe('SQL tools', () => {
    const database = new Postgres({});
    let stack, owner, editor;
    const call = async (tool, args, who = owner) => (await stack.call(who.token, tool, args)).json;
    const resultOf = async (tool, args) => {
        const answer = await call(tool, args);
        assert.equal(answer.error, undefined, answer.message);
        return answer.result;
    };
    const count = async (body) =>
        (await database.sql('SELECT FROM shop.notes WHERE body LIKE $1', [body])).length;
    const sleeping = () =>
        until(async () => {
            const sql = `SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'`;
            return (await database.sql(sql)).length;
        }, 'the function to run');

    before(async () => {
        await database.start();
        await database.sql(readFileSync(new URL('sql-tools.sql', import.meta.url), 'utf8'));
        stack = await startStack({
            server: 'mcp_toolsets core shop;',
            ini: (self) =>
                sqlSection(self, 'shop', {
                    url: database.urlOf('ngx_mcp', 'gateway'),
                    workspace: 'Acme',
                    timeout: '3s',
                    max_rows: 5,
                    max_bytes: '1k',
                    connections: 1,
                }),
        });
        const scope = 'mcp:write';
        owner = { user: await stack.addUser() };
        editor = { user: await stack.addUser() };
        await stack.addWorkspace(owner.user, 'acme');
        await stack.addMember('acme', editor.user, 'editor');
        Object.assign(owner, await stack.addToken(owner.user, { scope }));
        Object.assign(editor, await stack.addToken(editor.user, { scope }));
        await untilListed(stack, owner.token, 'echo');
    });
    after(async () => {
        await database.stop();
        await stack.stop();
    });

    test('the schema’s functions are listed, with their types, comments and effects', async () => {
        const tools = Object.fromEntries(
            (await toolsOf(stack, owner.token)).map((tool) => [tool.name, tool]),
        );
        const size = { type: 'string', enum: ['small', 'large'] };
        assert.deepEqual(tools.echo.inputSchema, {
            type: 'object',
            properties: {
                'the Name': { type: 'string' },
                big: { type: 'integer' },
                price: { type: 'number' },
                flag: { type: 'boolean' },
                code: { type: 'string' },
                day: { type: 'string', format: 'date' },
                sizes: { type: 'array', items: size },
                line: {
                    type: 'object',
                    properties: {
                        size,
                        amount: { type: 'integer' },
                        tags: { type: 'array', items: { type: 'string' } },
                    },
                    additionalProperties: false,
                },
                extra: { description: 'Any JSON value.' },
                grid: { type: 'array', items: { type: 'integer' } },
            },
            required: ['the Name'],
            additionalProperties: false,
        });
        assert.deepEqual(tools.my_notes, {
            name: 'my_notes',
            description: 'Your own notes.',
            inputSchema: { type: 'object', properties: {}, additionalProperties: false },
            annotations: {
                readOnlyHint: true,
                destructiveHint: false,
                idempotentHint: true,
                openWorldHint: false,
            },
        });
        assert.equal(tools.add_note.annotations.readOnlyHint, false);
        for (const name of ['anything', 'größe', 'on_change', 'tidy', 'restricted']) {
            assert.equal(tools[name], undefined, name);
        }
        assert.match(stack.engine.log(), /the function anything is set aside/);
        assert.match(stack.engine.log(), /the tool größe is set aside: its name/);
    });

    test('the official client lists and calls them', async () => {
        const client = new Client({ name: 'test', version: '1' });
        const requestInit = { headers: { authorization: `Bearer ${owner.token}` } };
        await client.connect(
            new StreamableHTTPClientTransport(new URL(stack.mcpUrl), { requestInit }),
        );
        assert.ok((await client.listTools()).tools.some(({ name }) => name === 'area__int4'));
        const answer = await client.callTool({ name: 'area__int4', arguments: { side: 3 } });
        assert.equal(answer.structuredContent.result, 9);
        await client.close();
    });

    test('arguments arrive as they were sent, and defaults fill the gaps', async () => {
        const same = {
            flag: false,
            code: 'abc',
            day: '2030-01-31',
            sizes: ['large', null],
            line: { size: 'small', amount: 2, tags: ['a,b', '"{}"'] },
            extra: 'only a string',
            grid: [[1], [2]],
        };
        const name = `'); DROP TABLE shop.notes; -- \\ 語`;
        const exact = { big: '9007199254740993', price: '0.10' };
        assert.deepEqual(await resultOf('echo', { 'the Name': name, ...same, ...exact }), {
            name,
            ...same,
            ...exact,
        });
        assert.deepEqual(await resultOf('echo', { 'the Name': 404, sizes: '["small"]' }), {
            name: '404',
            big: '7',
            flag: true,
            sizes: ['small'],
        });
        assert.deepEqual(await resultOf('echo', { 'the Name': null, big: null }), { flag: true });
        assert.equal(await resultOf('joined', { arg1: '+', parts: ['a', 'b'] }), 'a+b');
        assert.equal(await resultOf('joined', {}), '');
    });

    test('each overload is a tool', async () => {
        assert.equal(await resultOf('area__int4_array', { sides: [2, 5] }), 10);
        assert.equal(await resultOf('area__int4_int4', { height: 2, width: 3 }), 6);
    });

    test('a bad argument is refused, with the reason', async () => {
        for (const [args, reason] of [
            [{ 'the Name': undefined }, /the Name is required/],
            [{ name: 'x' }, /name is not an argument/],
            [{ 'the Name': {} }, /needs a value of type string/],
            [{ 'the Name': '\0' }, /Unicode escape/],
            [{ big: 1.5 }, /bigint: "1.5"/],
            [{ sizes: ['huge'] }, /enum.*"huge"/],
            [{ line: { colour: 'red' } }, /line has no field colour/],
            [{ line: { amount: 0 } }, /violates check constraint/],
        ]) {
            const answer = await call('echo', { 'the Name': 'x', ...args });
            assert.match(answer.error, /invalid_arguments|rejected/);
            assert.match(answer.message, reason);
        }
    });

    test('records, NULL and odd JSON come back', async () => {
        assert.deepEqual(await resultOf('split', { whole: 4 }), { half: 2, rest: null });
        assert.equal(await resultOf('no_line'), null);
        assert.equal(await resultOf('twice'), '{"a":1,"a":2}');
        assert.deepEqual((await call('texts', { count: 2, width: 0 })).rows, [null, null]);
        assert.deepEqual((await call('texts', { count: 0, width: 1 })).rows, []);
    });

    test('results are capped in rows and in bytes', async () => {
        const sizeOf = async (args) => {
            const { rows, truncated } = await call('texts', args);
            return [rows.length, truncated];
        };
        assert.deepEqual(await sizeOf({ count: 5, width: 1 }), [5, false]);
        assert.deepEqual(await sizeOf({ count: 1000, width: 1 }), [5, true]);
        assert.deepEqual(await sizeOf({ count: 5, width: 400 }), [2, true]);
        assert.equal((await call('long', { width: 2000 })).error, 'result_too_large');
        assert.equal(
            (await call('add_note', { body: 'y'.repeat(2000) })).error,
            'result_too_large',
        );
        assert.equal(await count('yyy%'), 0);
    });

    test('a function knows who calls, and row-level security follows', async () => {
        const [{ id }] = await stack.sql('SELECT id FROM users WHERE email = $1', [
            editor.user.email,
        ]);
        assert.deepEqual((await call('who', {}, editor)).result, {
            as: 'agent',
            user_id: id,
            email: editor.user.email,
            workspace: 'acme',
            role: 'editor',
            client_id: 'ngx-mcp-cli',
            connection_id: editor.id,
            scope: 'mcp:use mcp:read mcp:write',
        });
        await call('add_note', { body: 'mine' });
        await call('add_note', { body: 'theirs' }, editor);
        const callers = Array.from({ length: 20 }, (_, i) => (i % 2 ? owner : editor));
        const answers = await Promise.all(callers.map((who) => call('my_notes', {}, who)));
        assert.deepEqual(
            answers.map(({ rows }) => rows),
            callers.map((who) => [
                { owner: who.user.email, body: who === owner ? 'mine' : 'theirs' },
            ]),
        );
        assert.equal(answers[0].content_trust, 'untrusted');
        const forged = await call('add_note', { body: 'forged', owner: owner.user.email }, editor);
        assert.equal(forged.error, 'forbidden');
    });

    test('the row cap cuts a write’s answer, not its work', async () => {
        assert.equal((await call('add_notes', { count: 20 })).truncated, true);
        assert.equal(await count('bulk %'), 20);
    });

    test('a read cannot write', async () => {
        assert.match((await call('mislabelled')).message, /SQLSTATE 25006/);
        assert.equal(await count('sneaked'), 0);
    });

    test('an exception, or a failed commit, is a refusal', async () => {
        const { error, message, hint, ...rest } = await call('complain');
        assert.deepEqual([error, message, hint], ['rejected', 'Out of stock.', 'Try a small one.']);
        assert.doesNotMatch(JSON.stringify(rest), /private/);
        await call('add_note', { body: 'once' });
        assert.equal((await call('add_note', { body: 'once' })).error, 'rejected');
    });

    test('nothing of a call’s session reaches the next', async () => {
        const pid = await resultOf('litter');
        const clean = { pid, secret: null, has_table: false, locks: 0 };
        assert.deepEqual(await resultOf('traces'), clean);
    });

    test('a slow write is in the ledger while it runs, delays no other tool, and times out', async () => {
        const outcome = async () => {
            const sql = `SELECT outcome FROM ledger WHERE tool = 'add_slowly'`;
            return (await stack.sql(sql)).map((row) => row.outcome);
        };
        const slow = call('add_slowly', { body: 'slow', seconds: 30 });
        await sleeping();
        assert.equal((await call('get_info')).name, 'ngx_mcp');
        assert.deepEqual(await outcome(), ['outcome_unknown']);
        assert.equal((await slow).error, 'timeout');
        assert.deepEqual(await outcome(), ['timeout']);
        assert.equal(await count('slow'), 0);
    });

    test('a call whose client has left stops in the database, and changes nothing', async () => {
        const params = { name: 'add_slowly', arguments: { body: 'left', seconds: 30 } };
        const { headers, body } = rpcRequest(owner.token, 'tools/call', params);
        const stop = new AbortController();
        const request = { method: 'POST', headers, body: JSON.stringify(body) };
        const sent = fetch(stack.mcpUrl, { ...request, signal: stop.signal });
        const seen = database.log().length;
        await sleeping();
        stop.abort();
        await assert.rejects(sent);
        await until(() => database.log().includes('connection to client lost', seen), 'its end');
        assert.ok(!database.log().includes('statement timeout', seen));
        await until(
            async () => (await stack.sql(`SELECT FROM ledger WHERE outcome = 'cancelled'`)).length,
            'its row',
        );
        assert.equal(await count('left'), 0);
        assert.equal((await call('add_slowly', { body: 'next', seconds: 0 })).error, undefined);
    });

    test('a role that bypasses a table’s row-level security gets no tools', async () => {
        const isListed = async () =>
            (await toolsOf(stack, owner.token)).some(({ name }) => name === 'my_notes');
        for (const [fault, remedy] of [
            ['ALTER ROLE agent BYPASSRLS', 'ALTER ROLE agent NOBYPASSRLS'],
            [
                'ALTER TABLE shop.notes OWNER TO agent',
                'ALTER TABLE shop.notes FORCE ROW LEVEL SECURITY',
            ],
        ]) {
            const seen = stack.engine.log().length;
            await database.sql(fault);
            await untilLogged(stack, 'bypasses the row-level security of shop.notes', seen);
            await until(async () => !(await isListed()), 'its tools to go');
            const { error } = await stack.rpc(owner.token, 'tools/call', { name: 'my_notes' });
            assert.match(error.message, /Unknown/);
            await database.sql(remedy);
            await until(isListed, 'its tools to be back');
        }
    });

    test('a dead database costs only its tools, until it is back', async () => {
        const lost = call('add_slowly', { body: 'lost', seconds: 30 });
        await sleeping();
        await database.stop();
        assert.equal((await lost).error, 'temporarily_unavailable');
        assert.equal((await call('my_notes')).error, 'temporarily_unavailable');
        assert.equal((await call('get_info')).name, 'ngx_mcp');
        await untilLogged(stack, 'toolset shop: cannot read its functions');
        await database.start();
        assert.equal(await resultOf('area__int4', { side: 2 }), 4);
    });

    test('a call under way outlives its toolset', async () => {
        const slow = call('add_slowly', { body: 'last', seconds: 1.5 });
        await sleeping();
        assert.ok(await stack.engine.reload(''));
        assert.deepEqual(await slow, { result: null });
        assert.equal(await count('last'), 1);
        await until(async () => {
            const sql = `SELECT FROM pg_stat_activity WHERE usename = 'gateway'`;
            return (await database.sql(sql)).length === 0;
        }, 'its connections to close');
    });
});
