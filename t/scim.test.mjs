// The requests follow Microsoft's and Okta's references for their SCIM clients.
import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { after, before, test } from 'node:test';
import { ConsoleVisitor } from './lib/console.mjs';
import { startStack, until } from './lib/harness.mjs';
import { Visitor, addApp, connectApp, encode, postForm, refresh } from './lib/oauth.mjs';
import { twoHoursPass } from './lib/presence.mjs';
import { ScriptedProvider, section, signInThrough } from './lib/providers.mjs';

const ENTERPRISE = 'urn:ietf:params:scim:schemas:extension:enterprise:2.0:User';
const iniWith = (more = '') => `
[directory main]
domains = Example.com
role = handbook viewer Everyone Here
role = handbook editor 8aa1-writers
${more}
[directory other]
domains = example.org example.com
administrators = on
`;

let stack, neighbour, admin, main, other;
let serial = 0;

function directory(token) {
    const send = (method, path, body) =>
        stack.http(`/oauth/scim/v2/${path}`, {
            method,
            body: typeof body === 'object' ? JSON.stringify(body) : body,
            headers: {
                authorization: `Bearer ${token}`,
                'content-type': 'application/scim+json; charset=utf-8',
            },
        });
    const add = async (endpoint, body) => {
        const response = await send('POST', endpoint, body);
        assert.equal(response.status, 201, response.text);
        assert.equal(response.headers.location, response.json.meta.location);
        return { ...response.json, path: `${endpoint}/${response.json.id}` };
    };
    return {
        token,
        send,
        get: async (path, query = {}) => (await send('GET', `${path}?${encode(query)}`)).json,
        patch: ({ path }, ...Operations) => send('PATCH', path, { Operations }),
        addUser: (fields) => add('Users', { userName: `p${++serial}@example.com`, ...fields }),
        addGroup: (fields) => add('Groups', fields),
    };
}

const open = async (name) => directory((await stack.cliJson('scim', 'token', name))[0].token);
const active = (value) => ({ op: 'Replace', path: 'active', value });
const members = (op, ...people) => ({
    op,
    path: 'members',
    value: people.map(({ id }) => ({ $ref: null, value: id })),
});
const accountOf = async ({ id }) => (await stack.sql('SELECT * FROM users WHERE id = $1', [id]))[0];
const roleOf = async ({ id }) =>
    (await stack.sql('SELECT role FROM members WHERE user_id = $1', [id]))[0]?.role;
const statusOf = async (token, node = stack) => (await node.rpc(token, 'tools/list')).status;

before(async () => {
    stack = await startStack({ ini: iniWith() });
    admin = await stack.addUser({ admin: true });
    await stack.addWorkspace(admin, 'handbook');
    [main, other] = [await open('main'), await open('other')];
});
after(() => stack.stop());

test('Entra makes, finds and changes a person', async () => {
    const sent = {
        externalId: 'Ext-1',
        userName: 'Zoë_Upn',
        emails: [{ primary: true, type: 'work', value: 'Zoe@Example.com' }],
        name: { familyName: 'Tester', givenName: 'Zoë' },
        roles: [],
        [ENTERPRISE]: { department: 'Sales' },
    };
    const person = await main.addUser({ ...sent, active: 'True', meta: { resourceType: 'User' } });
    assert.deepEqual(person, { ...person, ...sent, active: true });
    assert.equal(person.schemas[1], ENTERPRISE);
    assert.equal((await accountOf(person)).email, 'zoe@example.com');

    const { json, headers } = await main.patch(
        person,
        { op: 'Replace', path: 'emails[type eq "work"].value', value: 'moved@example.com' },
        { op: 'Add', path: 'phoneNumbers[type eq "mobile"].value', value: '555' },
        { op: 'Add', path: `${ENTERPRISE}:manager`, value: 'boss' },
        { op: 'Remove', path: `${ENTERPRISE}:department` },
        {
            op: 'replace',
            value: { 'name.familyName': 'Moved', [`${ENTERPRISE}:employeeNumber`]: '7' },
        },
    );
    assert.equal(headers['content-type'], 'application/scim+json');
    assert.deepEqual(json.phoneNumbers, [{ type: 'mobile', value: '555' }]);
    assert.deepEqual(json[ENTERPRISE], { manager: { value: 'boss' }, employeeNumber: '7' });
    const { email, name } = await accountOf(person);
    assert.deepEqual([email, name], ['moved@example.com', 'Zoë Moved']);

    for (const [filter, total] of [
        ['userName eq "ZOË_upn"', 1],
        ['USERNAME Eq "Zoe\\u0308_Upn"', 1],
        ['urn:ietf:params:scim:schemas:core:2.0:User:userName eq "Zoë_Upn"', 1],
        ['externalId eq "Ext-1" and active eq true', 1],
        ['externalId eq "ext-1"', 0],
        ['emails[type eq "work"].value eq "moved@example.com"', 1],
        ['emails[type eq "home"].value eq "moved@example.com"', 0],
        ['emails.value eq "zoe@example.com"', 0],
        [`id eq "${person.id}" and manager eq "boss"`, 1],
        [`${ENTERPRISE}:employeeNumber eq "7"`, 1],
        [`userName eq "${randomUUID()}"`, 0],
    ]) {
        const found = await main.get('Users', { filter });
        assert.deepEqual([found.totalResults, found.Resources.length], [total, total], filter);
    }
    assert.deepEqual(await main.get(person.path, { attributes: 'name.givenName' }), {
        schemas: person.schemas.slice(0, 1),
        id: person.id,
        name: { givenName: 'Zoë' },
    });
});

test('Okta replaces a person, whose password is dropped, and reads in pages', async () => {
    const okta = { userName: 'okta@example.org', groups: [], password: 'placeholder', title: 'A' };
    const person = await other.addUser(okta);
    const read = await other.get(person.path);
    const put = await other.send('PUT', person.path, { ...read, title: undefined, locale: 'en' });
    assert.deepEqual(
        [put.json.title, put.json.locale, put.json.password],
        [undefined, 'en', undefined],
    );
    assert.equal((await accountOf(person)).password_hash, null);

    const ids = [person.id, (await other.addUser()).id, (await other.addUser()).id];
    for (const [query, expected] of [
        [{ startIndex: 0, count: 2 }, ids.slice(0, 2)],
        [{ startIndex: 3, count: 100 }, ids.slice(2)],
        [{ startIndex: 4 }, []],
        [{ count: -1 }, []],
    ]) {
        const page = await other.get('Users', query);
        assert.deepEqual(
            page.Resources.map(({ id }) => id),
            expected,
        );
        assert.deepEqual([page.totalResults, page.itemsPerPage], [3, expected.length]);
    }
});

test('each spelling of a leaver cuts them off, on every node, before the answer', async () => {
    neighbour = await stack.addNode();
    const person = await main.addUser();
    for (const leave of [
        () => main.patch(person, active('False')),
        () => main.patch(person, { op: 'replace', value: { active: false } }),
        () => main.send('PUT', person.path, { userName: person.userName, active: false }),
        () => main.patch(person, { op: 'Replace', path: 'userName', value: 'gone' }, active(false)),
        () => main.send('DELETE', person.path),
    ]) {
        await main.send('PUT', person.path, { userName: person.userName, active: true });
        const { token } = await stack.addToken(person.userName);
        assert.deepEqual([await statusOf(token), await statusOf(token, neighbour)], [200, 200]);
        assert.ok((await leave()).status < 300);
        assert.deepEqual([await statusOf(token, neighbour), await statusOf(token)], [401, 401]);
    }
    assert.equal((await main.get(person.path)).status, '404');
    assert.equal(await accountOf(person), undefined);
});

test('a directory takes no account that it has no right to', async () => {
    const theirs = await other.addUser();
    for (const [userName, status] of [
        ['outsider@example.org', 400],
        ['someone@sub.example.com', 400],
        [admin.email, 409],
        [theirs.userName, 409],
    ]) {
        assert.equal(
            (await main.send('POST', 'Users', { userName, active: false })).status,
            status,
        );
    }
    assert.equal((await main.patch(theirs, active(false))).status, 404);
    assert.equal((await main.send('DELETE', theirs.path)).status, 404);
    assert.equal((await main.get('Users', { filter: `id eq "${theirs.id}"` })).totalResults, 0);

    const ours = await main.addUser();
    const rename = (value) => main.patch(ours, { op: 'replace', path: 'userName', value });
    assert.equal((await rename(admin.email)).status, 409);
    assert.equal((await rename('moved@example.org')).status, 400);
    await stack.sql('UPDATE users SET is_admin = true WHERE id = $1', [ours.id]);
    assert.equal((await rename('new@example.com')).status, 403);
    assert.equal((await main.patch(ours, active(false))).status, 200);

    const { token } = await stack.addToken(admin);
    const last = await other.addUser({ userName: admin.email });
    assert.match((await other.patch(last, active(false))).json.detail, /last administrator/);
    assert.equal(await statusOf(token), 401);
    assert.equal((await accountOf(last)).disabled_at, null);
});

test('a directory cannot undo an administrator’s disabling', async () => {
    const person = await main.addUser();
    await main.patch(person, active(false));
    await main.send('PUT', person.path, { userName: person.userName });
    assert.ok((await accountOf(person)).disabled_at);
    await stack.cli('user', 'disable', person.userName);
    for (const value of [true, false, true]) {
        assert.equal((await main.patch(person, active(value))).json.active, value);
        assert.ok((await accountOf(person)).disabled_at);
    }
    await main.send('DELETE', person.path);
    assert.ok((await accountOf(await main.addUser({ userName: person.userName }))).disabled_at);
});

test('an account that was there before is adopted, and outlives its deletion, disabled', async () => {
    const { email } = await stack.addUser();
    const person = await main.addUser({ userName: email.toUpperCase() });
    assert.ok((await accountOf(person)).password_hash);
    assert.equal((await main.send('DELETE', person.path)).status, 204);
    assert.ok((await accountOf(person)).disabled_at);
});

test('groups give roles, and take them away at once', async () => {
    const [first, second, stranger] = [
        await main.addUser(),
        await main.addUser(),
        await other.addUser(),
    ];
    const roles = async () => [await roleOf(first), await roleOf(second), await roleOf(stranger)];
    const all = await main.addGroup({
        displayName: 'everyone here',
        members: [{ value: first.id }],
    });
    const writers = await main.addGroup({ displayName: 'Writers', externalId: '8aa1-writers' });
    assert.equal(
        (await main.patch(writers, members('Add', first, second, stranger, all))).status,
        204,
    );
    assert.deepEqual(await roles(), ['editor', 'editor', undefined]);
    assert.equal((await main.get(first.path)).groups.length, 2);

    const filter = `id eq "${all.id}" and members[value eq "${first.id}"]`;
    const [found] = (await main.get('Groups', { filter, excludedAttributes: 'members' })).Resources;
    assert.deepEqual([found.id, found.members], [all.id, undefined]);
    assert.equal(
        (await main.get('Groups', { filter: filter.replace(first.id, second.id) })).totalResults,
        0,
    );

    const { token } = await stack.addToken(first.userName);
    const write = (path) =>
        stack.call(token, 'put_page', { workspace_id: 'handbook', path, body: 'Hi' });
    assert.ok(!(await write('a')).isError);
    await main.patch(writers, members('Remove', first));
    assert.ok((await write('b')).isError);
    assert.deepEqual(await roles(), ['viewer', 'editor', undefined]);

    await main.patch(writers, { op: 'remove', path: `members[value eq "${second.id}"]` });
    assert.equal(await roleOf(second), undefined);
    await main.patch(all, members('replace', second));
    assert.deepEqual(await roles(), [undefined, 'viewer', undefined]);
    await main.patch(all, { op: 'replace', value: { id: all.id, displayName: 'Renamed' } });
    assert.equal(await roleOf(second), undefined);

    await stack.engine.reload(iniWith('role = handbook owner Renamed'));
    await stack.cli('scim', 'apply', 'main');
    assert.equal(await roleOf(second), 'owner');
    assert.ok(!(await stack.engine.reload(iniWith('role = handbok owner Renamed'))));
    assert.match(stack.engine.log(), /\[directory main\]: there is no workspace .*handbok/);
    assert.match((await stack.tryCli('scim', 'apply', 'main')).stderr, /no workspace "handbok"/);
    assert.equal(await roleOf(second), 'owner');
    stack.engine.configure(iniWith('role = handbook owner Renamed'));
    assert.equal((await main.send('DELETE', all.path)).status, 204);
    assert.equal(await roleOf(second), undefined);
});

test('a provisioned person signs in through the provider, and connects until they leave', async (t) => {
    const idp = await new ScriptedProvider().start();
    t.after(() => idp.close());
    await stack.engine.reload(
        iniWith() +
            section('corp', `${idp.url}/corp`, 'trust_domains = example.com') +
            section('partner', `${idp.url}/partner`, 'admit_group = partners'),
    );
    const person = await main.addUser();
    await main.addGroup({ displayName: 'Staff', externalId: '8aa1-writers', members: [person.id] });
    const claims = { sub: 'one', email: person.userName, email_verified: true };
    const visitor = new ConsoleVisitor(stack);
    await signInThrough(visitor, idp, 'corp', claims);
    assert.deepEqual(await stack.sql('SELECT user_id FROM browser_sessions'), [
        { user_id: person.id },
    ]);
    const app = await addApp(stack);
    const query = { scope: 'mcp:read offline_access' };
    const first = await connectApp(visitor, app, { query });
    const tokens = (await refresh(stack, app, first.refresh_token)).json;
    const args = { workspace_id: 'handbook' };
    assert.ok(!(await stack.call(tokens.access_token, 'list_pages', args)).isError);
    assert.equal(await roleOf(person), 'editor');

    await main.patch(person, active(false));
    assert.equal(await statusOf(tokens.access_token), 401);
    assert.equal((await refresh(stack, app, tokens.refresh_token)).json.error, 'invalid_grant');
    assert.match((await signInThrough(visitor, idp, 'corp', claims)).text, /disabled/);
    assert.deepEqual(await stack.sql('SELECT FROM browser_sessions'), []);

    const userName = 'next-hire@example.com';
    const early = { ...claims, email: userName, groups: ['partners'] };
    assert.equal((await signInThrough(new Visitor(stack), idp, 'partner', early)).status, 303);
    const adoption = await main.send('POST', 'Users', { userName });
    assert.deepEqual([adoption.status, /not trusted/.test(adoption.json.detail)], [409, true]);
});

test('a group’s last owner loses the role, and the account log says what that leaves', async () => {
    const founder = await stack.addUser();
    await stack.addWorkspace(founder, 'orphan');
    await stack.engine.reload(iniWith('role = orphan owner Leads'));
    const leads = [await main.addUser(), await main.addUser()];
    const group = await main.addGroup({ displayName: 'Leads', members: leads.map(({ id }) => id) });
    await stack.cli('member', 'remove', 'orphan', founder.email);
    const warnings = () =>
        stack.sql(`SELECT detail FROM account_events WHERE kind = 'workspace.ownerless'`);
    await main.patch(group, members('remove', leads[0]));
    assert.deepEqual(await warnings(), []);
    await main.patch(group, members('remove', leads[1]));
    assert.equal(await roleOf(leads[1]), undefined);
    assert.deepEqual(await warnings(), [{ detail: 'orphan' }]);
    await stack.addMember('orphan', founder.email, 'owner');
});

test('a stranger is refused before any of the body has come', async () => {
    const own = (await stack.addToken(admin)).token;
    for (const token of ['', 'wrong', own]) {
        for (const length of [{ 'content-length': 4_000_000 }, {}]) {
            const headers = { authorization: `Bearer ${token}`, ...length };
            const asked = request(`${stack.url}/oauth/scim/v2/Groups`, { method: 'POST', headers });
            asked.flushHeaders();
            const [response] = await once(asked, 'response');
            assert.equal(response.statusCode, 401);
            assert.equal(response.headers['www-authenticate'], 'Bearer realm="scim"');
            asked.destroy();
        }
    }
});

test('a large group comes in one request, and forms keep their own limit', async () => {
    const people = await stack.sql(
        `WITH made AS (INSERT INTO users (email)
                       SELECT 'bulk' || n || '@example.com' FROM generate_series(1, $1) n RETURNING id)
         INSERT INTO scim_resources (id, user_id, directory, type, name_key, terms, document)
         SELECT id, id, 'main', 'User', uuid_send(id), '{}', '{}' FROM made RETURNING id AS value`,
        [1400],
    );
    const body = { displayName: 'Everyone Here', members: people };
    const group = await main.addGroup(body);
    assert.equal(group.members.length, people.length);
    assert.equal(await roleOf({ id: people.at(-1).value }), 'viewer');
    const put = await main.send('PUT', group.path, { ...body, members: people.slice(1) });
    assert.equal(put.json.members.length, people.length - 1);
    assert.equal(await roleOf({ id: people[0].value }), undefined);

    const { token } = await stack.addToken('bulk1400@example.com');
    const list = () => stack.call(token, 'list_pages', { workspace_id: 'handbook' });
    assert.ok(!(await list()).isError);
    await main.patch(group, members('replace', { id: people[0].value }));
    assert.ok((await list()).isError);

    const form = await postForm(stack, '/oauth/token', { grant_type: 'x'.repeat(70_000) });
    assert.deepEqual([form.status, /65536/.test(form.text)], [413, true]);
});

test('bad requests get SCIM’s errors, and change nothing', async () => {
    const person = await main.addUser();
    const before = await main.get(person.path);
    const good = { op: 'add', path: 'title', value: 'Changed' };
    for (const [operation, scimType] of [
        [{ op: 'move', path: 'title', value: 'x' }, 'invalidSyntax'],
        [{ op: 'add', path: 'title' }, 'invalidSyntax'],
        [{ op: 'remove' }, 'noTarget'],
        [{ op: 'add', path: 'emails[type eq "work', value: 'x' }, 'invalidPath'],
        [{ op: 'add', path: 'a.b.c', value: 'x' }, 'invalidPath'],
        [{ op: 'remove', path: 'userName' }, 'invalidValue'],
        [{ op: 'add', path: 'userName', value: 'a\0b' }, 'invalidValue'],
        [active('perhaps'), 'invalidValue'],
    ]) {
        const { json } = await main.patch(person, good, operation);
        assert.deepEqual([json.status, json.scimType], ['400', scimType]);
    }
    assert.deepEqual(await main.get(person.path), before);
    for (const filter of ['userName', 'userName sw "p"', 'a eq "b" or c eq "d"', 'a eq "\\', ':']) {
        assert.equal((await main.get('Users', { filter })).scimType, 'invalidFilter', filter);
    }
    const again = await main.send('POST', 'Users', { userName: person.userName.toUpperCase() });
    assert.deepEqual([again.status, again.json.scimType], [409, 'uniqueness']);
    assert.equal((await main.send('POST', 'Users', '{')).json.scimType, 'invalidSyntax');
    assert.equal((await main.send('DELETE', 'Users')).status, 405);
    assert.equal((await main.get(`Groups/${person.id}`)).status, '404');
});

test('a node that has yet to be reloaded applies the newer role lines, not its own', async () => {
    const person = await main.addUser();
    await main.addGroup({ displayName: 'Newer', members: [person.id] });
    await neighbour.engine.reload(iniWith('role = handbook viewer Newer'));
    await until(async () => (await roleOf(person)) === 'viewer', 'the older role');
    await stack.engine.reload(iniWith('role = handbook editor Newer'));
    await until(async () => (await roleOf(person)) === 'editor', 'the newer role');
    await stack.engine.stop();
    await stack.sql(`UPDATE jobs SET run_at = now() WHERE kind = 'directory roles'`);
    const due = () =>
        stack.sql(
            `SELECT FROM jobs WHERE kind = 'directory roles' AND (run_at <= now() OR attempts > 0)`,
        );
    await until(async () => (await due()).length === 0, 'the other node to run the job');
    assert.equal(await roleOf(person), 'editor');
    await stack.engine.start();
    await stack.ready();
});

test('a directory’s roles go with its section, and come back with it', async () => {
    const person = await main.addUser();
    await main.addGroup({
        displayName: 'Back',
        externalId: '8aa1-back',
        members: [{ value: person.id }],
    });
    const ini = iniWith('role = handbook editor Back');
    for (const [text, role] of [
        [ini, 'editor'],
        ['', undefined],
        [ini, 'editor'],
    ]) {
        await Promise.all([stack, neighbour].map((node) => node.engine.reload(text)));
        await until(async () => {
            if (!role) {
                await twoHoursPass(stack);
            }
            return (await roleOf(person)) === role;
        }, `the role ${role}`);
    }
});

test('the service describes itself', async () => {
    assert.ok((await main.get('ServiceProviderConfig')).patch.supported);
    assert.equal((await main.get('ResourceTypes')).totalResults, 2);
    assert.equal((await main.get(`Schemas/${ENTERPRISE}`)).name, 'EnterpriseUser');
    assert.equal((await main.get('Nothing')).status, '404');
});

test('only the directory’s token is taken, and only its digest is kept', async () => {
    const statusFor = async (client) => (await client.send('GET', 'Users?count=0')).status;
    const [{ digest }] = await stack.sql(`SELECT digest FROM scim_directories WHERE name = 'main'`);
    assert.deepEqual(digest, createHash('sha256').update(`scim/v2/\0${main.token}`).digest());
    assert.ok(!stack.engine.log().includes(main.token));
    assert.equal(await statusOf(main.token), 401);
    assert.equal(await statusFor(directory((await stack.addToken(admin)).token)), 401);
    assert.equal((await stack.http('/oauth/scim/v2/Users')).status, 401);

    const next = await open('main');
    assert.deepEqual([await statusFor(main), await statusFor(next)], [401, 200]);
    await stack.cli('scim', 'revoke', 'main');
    assert.equal(await statusFor(next), 401);
    await stack.cli('scim', 'forget', 'main');
    assert.deepEqual(await stack.sql('SELECT FROM members WHERE is_by_group'), []);
    assert.deepEqual(
        (await stack.cliJson('scim', 'list')).map(({ name }) => name),
        ['other'],
    );
});
