import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { enterConsole, problemOf } from './lib/console.mjs';
import { startStack, until } from './lib/harness.mjs';
import { listen } from './lib/listen.mjs';
import { addApp, answerOf, formOf, postAs, startFlow } from './lib/oauth.mjs';
import { bearer, rest } from './lib/rest.mjs';
import { namesOf, sqlSection, toolsOf, untilListed, untilLogged } from './lib/sql-tools.mjs';

const SERVER = `
    mcp_toolsets core crm billing;
    location = /plain { mcp; mcp_toolsets core; }
    location = /billing { mcp; mcp_toolsets billing; }
    location = /pinned { mcp; mcp_workspace other; }
    location = /denying { mcp; mcp_deny_tools save; }
    location = /misspelt { mcp; mcp_deny_tools svae; }
    location ^~ /api/ { mcp_api; }
    location = /metrics { mcp_metrics; }`;

const FUNCTIONS = `
    CREATE ROLE agent ROLE ngx_mcp;
    CREATE SCHEMA crm AUTHORIZATION agent;
    CREATE SCHEMA billing AUTHORIZATION agent;
    CREATE FUNCTION crm.find() RETURNS text STABLE RETURN 'crm';
    CREATE FUNCTION crm.save() RETURNS text RETURN 'saved';
    CREATE FUNCTION crm.get_info() RETURNS text STABLE RETURN 'crm';
    CREATE FUNCTION billing.find() RETURNS text STABLE RETURN 'billing';
    CREATE FUNCTION billing.total() RETURNS int RETURN 5;`;

describe('added toolsets', () => {
    let stack, admin, visitor, app, early, token;
    const CORE = ['get_info', 'list_workspaces', 'get_my_activity'];
    const crm = (keys) => sqlSection(stack, 'crm', { workspace: 'acme', ...keys });
    const billing = (keys) => sqlSection(stack, 'billing', { workspace: 'acme', ...keys });
    const call = async (key, tool, path) => (await stack.call(key, tool, {}, { path })).json;
    const errorOf = async (key, tool, path) =>
        (await stack.rpc(key, 'tools/call', { name: tool }, { path })).error;
    const tokenFor = async (user, path = '/mcp', scope = 'mcp:write') =>
        (await stack.addToken(user, { scope, resource: stack.url + path })).token;
    const untilStored = (names) =>
        until(async () => {
            const rows = await stack.sql(
                `SELECT name || '@' || workspace AS it FROM added_toolsets ORDER BY 1`,
            );
            return rows.map(({ it }) => it).join(' ') === names;
        }, `the toolsets ${names}`);
    const untilHeld = (count) =>
        until(async () => {
            const rows = await stack.sql('SELECT FROM added_tools WHERE offered IS NOT NULL');
            return rows.length === count;
        }, `${count} held tools`);
    const untilUnlisted = (node, name) =>
        until(async () => !(await namesOf(node, token)).includes(name), `${name} to go`);

    async function connect(changes = () => ({})) {
        const flow = startFlow(stack, app);
        const page = await visitor.get(flow.path);
        const fields = { decision: 'allow', ...(await changes(formOf(page, 'consent'))) };
        const { code } = answerOf(await visitor.submit(page, 'consent', fields));
        return (await flow.exchange(code)).json.access_token;
    }

    before(async () => {
        stack = await startStack({ server: SERVER });
        await stack.sql(FUNCTIONS);
        admin = await stack.addUser({ admin: true, password: 'correct horse battery' });
        await stack.addWorkspace(admin, 'acme');
        await stack.addWorkspace(admin, 'other');
        early = await stack.addToken(admin, { scope: 'mcp:write', resource: stack.resource });
        visitor = await enterConsole(stack, admin);
        app = await addApp(stack);
    });
    after(() => stack.stop());

    test('a wrong section is refused, with the reason', async () => {
        for (const [ini, reason] of [
            [sqlSection(stack, 'pages', { workspace: 'acme' }), 'another toolset has this name'],
            [crm({ workspace: 'no such' }), 'workspace is the slug'],
            [crm({ prefix: 'a b' }), 'prefix is up to 32'],
            [crm({ url: 'hunter2' }), 'url is not a Postgres connection string'],
            [crm({ role: 'none' }), 'role is the name'],
        ]) {
            assert.equal(await stack.engine.reload(ini), false);
            assert.ok(stack.engine.log().includes(reason), reason);
        }
        assert.doesNotMatch(stack.engine.log(), /hunter2/);
    });

    test('adding one widens no grant, not even one whose consent page was open', async () => {
        const meanwhile = await connect(async () => {
            await stack.engine.reload(crm());
            await untilLogged(stack, 'toolset crm: tools on offer: 3');
        });
        for (const key of [early.token, meanwhile]) {
            assert.deepEqual(await namesOf(stack, key), CORE);
            const refusal = await call(key, 'find');
            assert.equal(refusal.error, 'insufficient_scope');
            assert.match(refusal.message, /fresh consent.*the toolset "crm"/);
        }
        token = await tokenFor(admin);
        assert.deepEqual(await namesOf(stack, token), [...CORE, 'find', 'save']);
        assert.equal((await call(token, 'find')).result, 'crm');
    });

    test('the consent page lists it, and the person can leave it out', async () => {
        const boxOf = (form) => Object.keys(form).find((name) => name.startsWith('toolset:'));
        assert.deepEqual(await namesOf(stack, await connect()), [...CORE, 'find']);
        const without = await connect((form) => ({ [boxOf(form)]: undefined }));
        assert.deepEqual(await namesOf(stack, without), CORE);

        const page = await visitor.open('reconsent', { connection: early.id });
        assert.equal(boxOf(formOf(page, 'reconsent')), undefined);
        const [box] = page.text.match(/toolset:[\w-]+/);
        await visitor.submit(page, 'reconsent', { decision: 'allow', [box]: 'crm' });
        assert.equal((await call(early.token, 'find')).result, 'crm');
        await visitor.submit(page, 'reconsent', { decision: 'allow' });
        assert.equal((await call(early.token, 'find')).error, 'insufficient_scope');
    });

    test('to a stranger it is an unknown tool, and a member has the rights of their role', async () => {
        const person = await stack.addUser();
        await stack.addMember('acme', person, 'viewer');
        const key = await tokenFor(person);
        assert.deepEqual(await namesOf(stack, key), [...CORE, 'find']);
        assert.equal((await call(key, 'find')).result, 'crm');
        assert.equal((await call(key, 'save')).error, 'forbidden');

        await stack.cli('member', 'remove', 'acme', person.email);
        assert.deepEqual(await namesOf(stack, key), ['get_info', 'list_workspaces']);
        const unknown = await errorOf(key, 'no_such_tool');
        assert.equal(unknown.data.error, 'unknown_tool');
        assert.deepEqual(await errorOf(key, 'find'), unknown);
        assert.deepEqual(await errorOf(key, 'save'), unknown);
        const rows = await stack.sql(
            `SELECT workspace_id FROM ledger WHERE outcome = 'unknown_tool'`,
        );
        assert.deepEqual(rows, Array(3).fill({ workspace_id: null }));
    });

    test('endpoints, scopes and audit mode narrow it', async () => {
        for (const path of ['/plain', '/pinned']) {
            const key = await tokenFor(admin, path);
            assert.deepEqual(await namesOf(stack, key, path), CORE);
            assert.equal((await errorOf(key, 'find', path)).data.error, 'unknown_tool');
        }
        assert.equal((await call(await connect(), 'save')).error, 'insufficient_scope');
        const audited = await stack.addToken(admin, {
            scope: 'mcp:write',
            resource: stack.resource,
        });
        await stack.cli('connection', 'audit', audited.id, 'on');
        assert.equal((await call(audited.token, 'save')).error, 'audit_mode');
    });

    test('REST lists and calls it, the public OpenAPI document omits it, and metrics count it', async () => {
        const key = await tokenFor(admin, '/api');
        const listed = await stack.http('/api/tools', { headers: bearer(key) });
        assert.deepEqual(listed.json.tools, await toolsOf(stack, token));
        assert.equal((await rest(stack, key, 'save')).json.result, 'saved');
        const { paths } = (await stack.http('/api/openapi.json')).json;
        assert.deepEqual(
            Object.keys(paths),
            CORE.map((name) => `/tools/${name}`),
        );
        await stack.engine.reload(crm({ timeout: '5s' }));
        assert.equal((await rest(stack, key, 'save')).json.result, 'saved');
        const { text } = await stack.http('/metrics');
        assert.match(text, /^mcp_calls_total\{tool="save",outcome="ok"\} 2$/m);
    });

    test('a clash sets aside the later tool alone, even while the earlier toolset is down', async () => {
        assert.match(
            stack.engine.log(),
            /get_info is set aside at endpoints that offer the toolset core/,
        );
        const denying = await tokenFor(admin, '/denying');
        assert.deepEqual(await namesOf(stack, denying, '/denying'), [...CORE, 'find']);
        const misspelt = await tokenFor(admin, '/misspelt');
        assert.equal(
            (await stack.rpc(misspelt, 'tools/list', {}, { path: '/misspelt' })).status,
            503,
        );

        await stack.engine.stop();
        stack.engine.configure(crm({ url: stack.postgres.urlOf('missing') }) + billing());
        await stack.engine.start();
        await stack.ready();
        token = await tokenFor(admin);
        await untilListed(stack, token, 'total');
        assert.deepEqual(await namesOf(stack, token), [...CORE, 'total']);
        assert.match(
            stack.engine.log(),
            /billing: the tool find is set aside at endpoints that offer the toolset crm/,
        );
        assert.deepEqual(await namesOf(stack, denying, '/denying'), CORE);
    });

    test('two toolsets may have one name, where no endpoint offers both', async () => {
        await stack.engine.reload(crm() + billing());
        await untilListed(stack, token, 'save');
        const apart = await tokenFor(admin, '/billing');
        assert.deepEqual(await namesOf(stack, apart, '/billing'), ['find', 'total']);
        assert.equal((await call(apart, 'find', '/billing')).result, 'billing');
        assert.deepEqual(await namesOf(stack, token), [...CORE, 'find', 'save', 'total']);
        assert.equal((await call(token, 'find')).result, 'crm');
        assert.equal((await stack.http('/metrics')).text.match(/"find",outcome="ok"/g).length, 1);
    });

    test('a prefix renames, and `reads` and trust decide the effect', async () => {
        await stack.engine.reload(
            crm() + billing({ prefix: 'b_', reads: 'total', trust_annotations: 'off' }),
        );
        await untilListed(stack, token, 'b_find');
        const tools = (await toolsOf(stack, token)).slice(CORE.length);
        assert.deepEqual(
            tools.map(({ name, annotations }) => [name, annotations.readOnlyHint]),
            [
                ['find', true],
                ['save', false],
                ['b_find', false],
                ['b_total', true],
            ],
        );
        assert.equal((await call(token, 'b_find')).result, 'billing');
    });

    test('a changed or new tool is held on every node until its diff is accepted', async () => {
        const second = await stack.addNode({ server: SERVER, ini: crm() });
        await untilListed(second, token, 'find');
        const stream = await listen(stack, token, { toolsListChanged: true });
        await stack.sql(`
            COMMENT ON FUNCTION crm.find IS E'Finds <b>people</b>.\\U000E0041';
            CREATE FUNCTION crm.fresh() RETURNS int STABLE RETURN 1`);
        assert.deepEqual(await stream.take(), ['tools/list_changed']);
        await untilUnlisted(second, 'find');
        assert.equal((await call(token, 'find')).error, 'tool_held');
        assert.equal((await call(token, 'fresh')).error, 'tool_held');
        assert.equal((await call(token, 'save')).result, 'saved');

        await second.engine.stop();
        await second.engine.start();
        await second.ready();
        await untilListed(second, token, 'save');
        assert.equal((await second.call(token, 'find')).json.error, 'tool_held');

        const [{ tools }] = await stack.cliJson('toolset', 'diff', 'crm');
        assert.deepEqual(
            tools.map(({ tool, is_new }) => [tool, is_new]),
            [
                ['find', false],
                ['fresh', true],
            ],
        );
        assert.match(
            tools[0].diff,
            /^\+ {2}"description": "Finds <b>people<\/b>\.\\.*e0041.*",$/im,
        );
        await stack.cli('toolset', 'accept', 'crm', tools[0].code);
        assert.deepEqual(await stream.take(), ['tools/list_changed']);
        await untilListed(second, token, 'find');
        assert.equal((await call(token, 'fresh')).error, 'tool_held');
        stream.close();
        await second.engine.stop();
    });

    test('the console accepts only what it showed', async () => {
        const stale = formOf(await visitor.open('toolsets'), 'accept');
        await stack.sql(`COMMENT ON FUNCTION crm.fresh IS '<script>'`);
        await until(
            async () => (await visitor.open('toolsets')).text.includes('&lt;script'),
            'the diff',
        );
        assert.match(
            problemOf(await visitor.post('toolsets/accept', stale)),
            /no longer what was shown/,
        );
        await visitor.act('toolsets/accept', formOf(await visitor.open('toolsets'), 'accept'));
        await untilListed(stack, token, 'fresh');
        const [event] = await stack.cliJson('events', '--kind', 'toolset');
        assert.deepEqual([event.actor, event.detail], [admin.email, 'fresh of crm']);
    });

    test('undoing a change lifts its hold, and so does opting out', async () => {
        await stack.sql(`COMMENT ON FUNCTION crm.save IS 'Changed.'`);
        await untilHeld(1);
        await stack.sql(`COMMENT ON FUNCTION crm.save IS NULL; ALTER FUNCTION crm.fresh VOLATILE`);
        await untilUnlisted(stack, 'fresh');
        await untilListed(stack, token, 'save');
        await stack.engine.reload(crm({ hold_changes: 'off' }));
        await untilListed(stack, token, 'fresh');
        await untilHeld(0);
    });

    test('a toolset that has had 10,000 names gets no new one recorded', async () => {
        await stack.sql(`INSERT INTO added_tools (toolset_id, name)
                         SELECT id, 'gone' || n FROM added_toolsets, generate_series(1, 10000) n
                         WHERE name = 'crm'`);
        await stack.sql(`CREATE FUNCTION crm.late() RETURNS int RETURN 1;
                         COMMENT ON FUNCTION crm.save IS 'Changed with it.'`);
        const stored = (sql) => stack.sql(`SELECT FROM added_tools WHERE ${sql}`);
        await until(
            async () => (await stored(`concat(accepted, offered) LIKE '%Changed with it%'`)).length,
            'the change',
        );
        assert.deepEqual(await stored(`name = 'late'`), []);
        await stack.sql(`DELETE FROM added_tools WHERE name LIKE 'gone%';
                         DROP FUNCTION crm.late; COMMENT ON FUNCTION crm.save IS NULL`);
    });

    test('another workspace, or adding it again, takes fresh consent', async () => {
        await stack.engine.reload(crm({ workspace: 'other' }));
        await untilStored('crm@other');
        await untilListed(stack, await tokenFor(admin), 'find');
        assert.equal((await call(token, 'find')).error, 'insufficient_scope');

        await stack.engine.reload(crm());
        await untilStored('crm@acme');
        await untilListed(stack, await tokenFor(admin), 'find');
        assert.equal((await call(token, 'find')).error, 'insufficient_scope');
        const [row] = await stack.cliJson('toolset', 'list');
        assert.deepEqual([row.name, row.held, row.connections], ['crm', 0, 1]);
    });

    test('a service account gains it only when its role is set again', async () => {
        const [robot] = await stack.cliJson(
            'app',
            'add',
            'Robot',
            '--client-id',
            'robot',
            '--service',
            '--secret',
        );
        const join = () => stack.addMember('acme', 'robot@service.invalid', 'viewer');
        await join();
        await stack.engine.reload(crm() + billing({ reads: 'total' }));
        await untilStored('billing@acme crm@acme');
        await untilListed(stack, await tokenFor(admin), 'total');
        const fields = {
            grant_type: 'client_credentials',
            resource: stack.resource,
            scope: 'mcp:read',
        };
        const key = (await postAs(stack, robot, 'token', fields)).json.access_token;
        assert.deepEqual(await namesOf(stack, key), [...CORE, 'find']);
        await join();
        assert.deepEqual(await namesOf(stack, key), [...CORE, 'find', 'total']);
    });
});
