import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { ConsoleVisitor, consoleRoutes, enterConsole, problemOf, textOf } from './lib/console.mjs';
import { startStack } from './lib/harness.mjs';
import { CALLBACK, addApp, connectApp, formOf, statusWith } from './lib/oauth.mjs';

describe('the console', () => {
    let stack, admin, owner, editor, asAdmin, asOwner, asEditor;
    before(async () => {
        stack = await startStack();
        admin = await stack.addUser({ admin: true });
        [owner, editor] = [await stack.addUser(), await stack.addUser()];
        await stack.addMember(await stack.addWorkspace(owner, 'handbook'), editor, 'editor');
        asAdmin = await enterConsole(stack, admin);
        asOwner = await enterConsole(stack, owner);
        asEditor = await enterConsole(stack, editor);
    });
    after(() => stack.stop());

    const idOf = async (table, column, value) =>
        (await stack.sql(`SELECT id FROM ${table} WHERE ${column} = $1`, [value]))[0].id;
    const tokenForm = (changes) => ({
        scope: 'mcp:read mcp:write',
        resource: stack.resource,
        days: 7,
        'workspace:handbook': 'on',
        ...changes,
    });
    async function makeToken(visitor) {
        const token = textOf(await visitor.act('tokens/add', tokenForm()), 'secret');
        const [{ id }] = await stack.sql('SELECT id FROM grants ORDER BY created_at DESC LIMIT 1');
        assert.equal(await statusWith(stack, token), 200);
        return { token, connection: id };
    }
    const write = (token, path) =>
        stack.call(token, 'put_page', { workspace_id: 'handbook', path, body: '# Title' });
    const read = (token) => stack.call(token, 'list_pages', { workspace_id: 'handbook' });
    const send = (visitor, { method, path }, fields) =>
        method === 'GET' ? visitor.open(path, fields) : visitor.post(path, fields);

    test('only the sign-in and link pages are open to someone who is signed out', async () => {
        const stranger = new ConsoleVisitor(stack);
        stranger.csrf = formOf(await stranger.open(''), 'sign-in').csrf;
        const routes = consoleRoutes();
        assert.ok(routes.length > 45);
        assert.deepEqual(
            routes.filter(({ kind }) => kind === 'PAGE').map(({ path }) => path),
            [
                'sign-in',
                'sign-in/provider',
                'sign-out',
                'welcome',
                'welcome',
                'download',
                'shared/link',
            ],
        );
        for (const route of routes.filter(({ kind }) => kind !== 'PAGE')) {
            const { text } = await send(stranger, route, { workspace: 'handbook' });
            const expected = route.method === 'GET' ? /Sign in to continue/ : /out of date/;
            assert.match(text, expected, route.path);
        }
    });

    test('the address leads to the console without its closing slash too', async () => {
        const { status, headers } = await stack.http('/console');
        assert.deepEqual([status, headers.location], [301, '/console/']);
    });

    test('every form needs its own session’s CSRF token', async () => {
        for (const { path } of consoleRoutes().filter(({ method }) => method === 'POST')) {
            for (const csrf of [undefined, asOwner.csrf]) {
                const response = await asAdmin.post(path, { csrf });
                assert.equal(response.status, 403, path);
                assert.match(response.text, /out of date/, path);
            }
        }
    });

    test('each route refuses the wrong role, and a foreign workspace looks missing', async () => {
        for (const route of consoleRoutes()) {
            if (route.kind === 'ADMIN') {
                assert.match((await send(asOwner, route)).text, /for administrators/, route.path);
            } else if (route.kind === 'OWNER') {
                const missing = await send(asEditor, route, { workspace: 'nowhere' });
                assert.equal(missing.status, 404, route.path);
                for (const visitor of [asEditor, asAdmin]) {
                    const foreign = await send(visitor, route, { workspace: 'handbook' });
                    assert.deepEqual([foreign.status, foreign.text], [404, missing.text]);
                }
            }
        }
    });

    test('a request with no fields, or nonsense in each, is never a server error', async () => {
        const names = 'id connection after q app person status kind email code days period until';
        const nonsense = Object.fromEntries(names.split(' ').map((name) => [name, `<b>'-9_"`]));
        for (const route of consoleRoutes().filter(({ kind }) => kind !== 'PAGE')) {
            for (const fields of [{}, nonsense]) {
                const visitor = route.kind === 'ADMIN' ? asAdmin : asOwner;
                const response = await send(visitor, route, { ...fields, workspace: 'handbook' });
                assert.ok(
                    response.status < 500,
                    `${route.path}: ${stack.engine.log().slice(-300)}`,
                );
                assert.doesNotMatch(response.text, /<b>/, route.path);
                assert.match(response.headers['content-security-policy'], /form-action 'self'/);
            }
        }
    });

    test('a personal token is shown once, and held to what any app may have', async () => {
        const { token, connection } = await makeToken(asEditor);
        assert.ok(!(await asEditor.open('tokens')).text.includes(token));
        for (const changes of [
            { scope: 'mcp:admin' },
            { scope: 'files.delete' },
            { days: 91 },
            { days: undefined },
            { resource: 'https://elsewhere.example/mcp' },
        ]) {
            assert.equal((await asEditor.post('tokens/add', tokenForm(changes))).status, 400);
        }
        await asEditor.act('tokens/revoke', { connection });
        assert.equal(await statusWith(stack, token), 401);
    });

    test('audit mode and disconnecting bite at once, and only on one’s own', async () => {
        const { token, connection } = await makeToken(asEditor);
        for (const path of ['audit-mode', 'disconnect']) {
            assert.equal((await asOwner.post(path, { connection, audit: 'on' })).status, 400);
        }
        assert.ok(!(await write(token, 'one.md')).isError);
        await asEditor.act('audit-mode', { connection, audit: 'on' });
        assert.ok((await write(token, 'two.md')).isError);
        await asEditor.act('audit-mode', { connection, audit: 'off' });
        assert.ok(!(await write(token, 'two.md')).isError);
        await asEditor.act('disconnect', { connection });
        assert.equal(await statusWith(stack, token), 401);
    });

    test('a member who is removed and added again must consent again', async () => {
        const { token, connection } = await makeToken(asEditor);
        const member = { workspace: 'handbook', email: editor.email };
        await asOwner.act('members/set', { ...member, role: 'viewer' });
        assert.ok((await write(token, 'three.md')).isError);
        await asOwner.act('members/remove', member);
        await asOwner.act('members/set', { ...member, role: 'editor' });
        const workspace = await idOf('workspaces', 'slug', 'handbook');
        await asEditor.act('workspaces/answer', { invitation: workspace, accept: 'yes' });
        assert.ok((await read(token)).isError);
        assert.match((await asEditor.open('')).text, /Not shared/);

        const form = await asEditor.open('reconsent', { connection });
        await asEditor.submit(form, 'reconsent', {
            decision: 'allow',
            [`workspace:${workspace}`]: 'handbook',
        });
        assert.ok(!(await read(token)).isError);
        const leaving = await asOwner.post('members/remove', { ...member, email: owner.email });
        assert.match(problemOf(leaving), /last owner/);
    });

    test('an owner can only invite, and learns nothing of who has an account', async () => {
        const workspace = 'handbook';
        const invite = (email) => asOwner.act('members/set', { workspace, email, role: 'viewer' });
        async function seenOf(email) {
            const remove = () => asOwner.post('members/remove', { workspace, email });
            const seen = [await remove(), await invite(email)];
            seen.push(await asOwner.open('members', { workspace }), await remove());
            return seen.map(({ status, text }) => [status, text.replaceAll(email, 'EMAIL')]);
        }
        assert.deepEqual(await seenOf(admin.email), await seenOf('nobody@example.com'));

        const invitation = await idOf('workspaces', 'slug', workspace);
        const answer = async (accept, visitor = asAdmin) =>
            (await visitor.post('workspaces/answer', { invitation, accept })).status;
        const isMember = async () => /<td>viewer/.test((await asAdmin.open('workspaces')).text);
        assert.equal(await answer('yes'), 400);
        await invite(admin.email);
        assert.deepEqual([await answer(), await answer('yes')], [303, 400]);
        await invite(admin.email.toUpperCase());
        assert.match((await asAdmin.open('workspaces')).text, /invites you to <strong>handbook/);
        assert.deepEqual([await answer('yes', asEditor), await isMember()], [400, false]);
        assert.deepEqual([await answer('yes'), await isMember()], [303, true]);
        await asOwner.act('members/remove', { workspace, email: admin.email });
        assert.equal(await answer('yes'), 400);
    });

    test('an administrator pauses, disconnects, disables and removes a person', async () => {
        const person = await stack.addUser();
        const id = await idOf('users', 'email', person.email);
        const visitor = await enterConsole(stack, person);
        const [first, second] = [await makeToken(visitor), await makeToken(visitor)];
        await asAdmin.act('person/save', { id });
        assert.equal(await statusWith(stack, first.token), 403);
        assert.equal((await visitor.post('tokens/add', tokenForm())).status, 400);
        await asAdmin.act('person/save', { id, may_connect: 'on' });
        await asAdmin.act('connections/end', { connection: first.connection });
        assert.equal(await statusWith(stack, first.token), 401);
        assert.equal(await statusWith(stack, second.token), 200);
        await asAdmin.act('person/disconnect', { id });
        assert.equal(await statusWith(stack, second.token), 401);

        await asAdmin.act('person/disable', { id });
        assert.match((await visitor.open('')).text, /Sign in to continue/);
        await asAdmin.act('person/enable', { id });
        await visitor.enter(person);
        await asAdmin.act('people/remove', { id });
        assert.equal((await asAdmin.open('person', { id })).status, 404);
        const log = await asAdmin.open('events', { person: person.email, kind: 'person' });
        assert.ok(log.text.includes(`"By" class="text">${admin.email}</td>`));
    });

    test('an administrator approves an app, narrows its policy and revokes it', async () => {
        const app = await addApp(stack, { redirect_uris: ['https://app.example/callback'] });
        const id = await idOf('apps', 'client_id', app.client_id);
        assert.ok((await asAdmin.open('apps', { status: 'pending' })).text.includes(id));
        await asAdmin.act('app/approve', { id });
        const boxes = { 'scope:mcp:write': 'mcp:write' };
        const { access_token: token } = await connectApp(asOwner, app, { boxes });
        assert.ok(!(await write(token, 'four.md')).isError);
        assert.equal((await asAdmin.post('app/policy', { id })).status, 400);
        await asAdmin.act('app/policy', { id, 'scope:mcp:read': 'on', refresh_grace_s: 5 });
        assert.ok((await write(token, 'five.md')).isError);
        await asAdmin.act('app/destructive', { id, 'scope:files.move': 'on' });
        assert.match((await asAdmin.open('app', { id })).text, /files.move" value="on" checked/);
        await asAdmin.act('app/revoke', { id });
        assert.equal(await statusWith(stack, token), 401);
    });

    test('a pre-registered app connects with the secret that was shown', async () => {
        const app = { name: 'Reports', client_id: 'reports', redirect_uris: [CALLBACK] };
        const client_secret = textOf(
            await asAdmin.act('apps/add', { ...app, secret: 'on' }),
            'secret',
        );
        const { access_token } = await connectApp(asOwner, { ...app, client_secret });
        assert.equal(await statusWith(stack, access_token), 200);
    });

    test('settings save together or not at all, and an old page undoes nothing', async () => {
        const { token } = await makeToken(asOwner);
        const hidden = formOf(await asAdmin.open('settings'), 'settings/save');
        const form = Object.fromEntries(
            Object.entries(hidden).flatMap((pair) => [
                pair,
                [pair[0].replace('was:', ''), pair[1]],
            ]),
        );
        const off = { ...form, connected_apps: 'off' };
        assert.equal((await asAdmin.post('settings/save', { ...off, idle_days: 0 })).status, 400);
        assert.equal(await statusWith(stack, token), 200);
        await asAdmin.act('settings/save', off);
        await asAdmin.act('settings/save', { ...form, idle_days: 20 });
        assert.equal(await statusWith(stack, token), 403);
        await asAdmin.act('settings/save', { ...form, 'was:connected_apps': 'off' });
        assert.equal(await statusWith(stack, token), 200);
    });

    test('long lists come in pages that miss nothing, and can be searched', async () => {
        await stack.sql(`
            INSERT INTO users (email) SELECT 'bulk+' || n || '@example.com' FROM generate_series(1, 120) n;
            INSERT INTO members SELECT w.id, u.id, 'viewer' FROM workspaces w, users u WHERE email ~ '^bulk';
            INSERT INTO apps (client_id, name) SELECT email, email FROM users WHERE email ~ '^bulk';
            INSERT INTO grants (user_id, app_id, scope, resource, expires_at)
            SELECT u.id, a.id, 'mcp:read', '', now() + '1 day' FROM users u JOIN apps a ON client_id = email;
            INSERT INTO account_events (kind, email) SELECT 'person.added', email FROM users`);
        for (const path of ['people', 'apps', 'connections', 'events', 'members']) {
            const visitor = path === 'members' ? asOwner : asAdmin;
            const pages = await visitor.openAll(path, { workspace: 'handbook' });
            const seen = pages.map(({ text }) => [...new Set(text.match(/bulk\+\d+@/g))]);
            assert.deepEqual([seen.flat().length, new Set(seen.flat()).size], [120, 120], path);
            assert.ok(seen.every(({ length }) => length <= 50));
        }
        for (const path of ['people', 'apps']) {
            const { text } = await asAdmin.open(path, { q: 'BULK+77' });
            assert.deepEqual([...new Set(text.match(/bulk\+\d+@/g))], ['bulk+77@']);
        }
    });

    test('the pages of apps count connections up to a thousand', async () => {
        await stack.sql(`
            INSERT INTO grants (user_id, app_id, scope, resource)
            SELECT user_id, app_id, scope, resource FROM grants, generate_series(1, 1100)
            WHERE app_id = (SELECT id FROM apps WHERE client_id ~ '^bulk.77@')`);
        assert.match((await asAdmin.open('apps', { q: 'bulk+76' })).text, />1<\/td>/);
        assert.match((await asAdmin.open('apps', { q: 'bulk+77' })).text, />1,000\+<\/td>/);
        const id = await idOf('apps', 'client_id', 'bulk+77@example.com');
        assert.match((await asAdmin.open('app', { id })).text, />1,000\+ open</);
    });

    test('a connection names ten of the workspaces that it lacks', async () => {
        const person = await stack.addUser();
        await stack.addWorkspace(person);
        await stack.addToken(person);
        const visitor = await enterConsole(stack, person);
        const lackedAfter = async (first, last) => {
            await stack.sql(
                `WITH made AS (INSERT INTO workspaces (slug)
                               SELECT 'lacked-' || generate_series($2::int, $3) RETURNING id)
                 INSERT INTO members SELECT made.id, users.id, 'owner' FROM made, users
                 WHERE email = $1`,
                [person.email, first, last],
            );
            const [, list] = (await visitor.open('')).text.match(/Not shared<\/dt><dd>(.*)<\/dd>/);
            return [list.match(/lacked-/g).length, list.endsWith('and more')];
        };
        assert.deepEqual(await lackedAfter(1, 10), [10, false]);
        assert.deepEqual(await lackedAfter(11, 30), [10, true]);
    });
});
