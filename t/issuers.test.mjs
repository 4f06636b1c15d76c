/* Endpoints that trust an outside issuer, against one that says whatever a test needs. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { after, before, test } from 'node:test';
import { enterConsole } from './lib/console.mjs';
import { sleep, startStack, until } from './lib/harness.mjs';
import { INTROSPECTING, ScriptedIssuer, now } from './lib/issuers.mjs';
import { newKey } from './lib/keys.mjs';
import { listen } from './lib/listen.mjs';
import { addApp, connectApp, postForm, statusWith } from './lib/oauth.mjs';
import { rolesOf } from './lib/providers.mjs';
import { bearer, challengeIn, metadataOf, rest } from './lib/rest.mjs';
import { runJobs, twoHoursPass } from './lib/presence.mjs';

const API_ID = '00001111-aaaa-2222-bbbb-3333cccc4444';

let stack, other, main, entra, late, owner, visitor, own;

const ini = (stack, more = INTROSPECTING) => `
[issuer main]
url = ${main.url}
trust_domains = example.com
admit_domains = example.com
role = handbook editor Writers
introspections_per_second = 20
${more}
[issuer entra]
url = ${entra.url}
plain_jwt = on
subject_claim = oid
audience = ${stack.url}/entra ${API_ID}
admit_group = staff
[issuer late]
url = ${late.url}
admit_domains = example.com`;

const locations = () => `
    mcp_trust_issuer ${main.url} scope=mcp:read,mcp:write;
    location ^~ /api/ { mcp_api; }
    location ~ ^/w/(?<slug>\\w+)$ { mcp; mcp_workspace $slug; }
    location /app/ { mcp_auth; mcp_workspace handbook; return 200 "$mcp_user $mcp_client"; }
    location = /own { mcp; mcp_trust_issuer off; }
    location = /late { mcp; mcp_trust_issuer ${late.url}; }
    location = /unknown { mcp; mcp_trust_issuer ${main.url.slice(0, -1)}; }
    location = /entra {
        mcp;
        mcp_step_up on;
        mcp_trust_issuer ${entra.url} scope=mcp:read,offline_access scope_prefix=api://ours/;
    }`;

before(async () => {
    const key = newKey('rsa');
    [main, entra, late] = await Promise.all(
        [undefined, key, key].map((given) => new ScriptedIssuer(given).start()),
    );
    stack = await startStack({ ini, server: locations, workers: 2 });
    other = await stack.addNode({ ini: ini(stack), workers: 1 });
    owner = await stack.addUser({ admin: true });
    await stack.addWorkspace(owner, 'handbook');
    await stack.addWorkspace(owner, 'private');
    own = (await stack.addToken(owner)).token;
    visitor = await enterConsole(stack, owner);
});
after(async () => {
    [main, entra, late].forEach((issuer) => issuer.close());
    await stack.stop();
});

/** The claims of the owner with an app of its own, or of someone new. */
const asOwner = (more) => ({
    sub: 'owner',
    email: owner.email,
    aud: stack.resource,
    client_id: randomUUID(),
    ...more,
});
const asNewcomer = (more, sub = randomUUID()) =>
    asOwner({ sub, email: `${sub}@example.com`, ...more });

const status = (token, path) => statusWith(stack, token, path);
const refusalOf = async (token) => {
    const { status, json } = await stack.rpc(token, 'tools/list');
    return `${status} ${json.error_description}`;
};
const appOf = ({ client_id }) => `${main.url}#${client_id}`;
const reads = async (token, workspace_id, path) =>
    !(await stack.call(token, 'list_pages', { workspace_id }, { path })).isError;
const writes = async (token) => {
    const args = { workspace_id: 'handbook', path: randomUUID(), body: '# Note' };
    return !(await stack.call(token, 'put_page', args)).isError;
};

async function grantsOf(claims) {
    const sql = 'SELECT * FROM grant_states WHERE client_id = $1 ORDER BY created_at';
    return stack.sql(sql, [appOf(claims)]);
}

async function reconsent(claims, boxes) {
    const page = await visitor.open('reconsent', {
        connection: (await grantsOf(claims)).at(-1).id,
    });
    const answer = await visitor.submit(page, 'reconsent', { decision: 'allow', ...boxes });
    assert.equal(answer.status, 303, answer.text);
}

const disconnect = async (claims) =>
    visitor.act('disconnect', { connection: (await grantsOf(claims)).at(-1).id });

test('each resource names the issuer that it trusts, byte for byte', async () => {
    for (const [path, issuer, scope] of [
        ['/mcp', main.url, 'mcp:read mcp:write'],
        ['/api/tools/get_info', main.url, 'mcp:read mcp:write'],
        ['/w/handbook', main.url, 'mcp:read mcp:write'],
        ['/app/', main.url, 'mcp:read mcp:write'],
        ['/entra', entra.url, 'api://ours/mcp:read offline_access'],
        ['/own', stack.url, 'mcp:read'],
    ]) {
        const refused = await stack.rpc(undefined, 'tools/list', {}, { path });
        const metadata = await metadataOf(stack, refused);
        assert.deepEqual(metadata.authorization_servers, [issuer]);
        assert.deepEqual(metadata.scopes_supported, scope.split(' '));
        assert.equal(challengeIn(refused).scope, scope);
    }
});

test('nginx -t wants a secure issuer, and then no sign-in pages', async () => {
    const trial = (value) =>
        stack.nginx.test({
            snippet: false,
            server: `location = /mcp { mcp; mcp_trust_issuer ${value}; }
                     location ^~ /.well-known/oauth- { mcp_discovery; }`,
        });
    assert.ok((await trial('https://id.example.com/realms/staff')).ok);
    for (const [value, message] of [
        ['http://id.example.com', /must be https/],
        ['https://id.example.com/?a', /no query/],
        ['https://id.example.com scope=a\\"b', /takes scopes like/],
        ['https://id.example.com audience=a', /each once/],
        ['off', /needs a place to sign in/],
    ]) {
        assert.match((await trial(value)).output, message);
    }
});

test('a JWT is refused for any one fault', async () => {
    const claims = asOwner();
    const [header, , signature] = main.jwt(claims).split('.');
    const faulty = {
        'another issuer': main.jwt({ ...claims, iss: main.url.slice(0, -1) }),
        'another issuer’s key': main.jwt(claims, { kid: main.keys[0].kid }, entra.keys[0]),
        'other claims': [header, main.jwt(asOwner()).split('.')[1], signature].join('.'),
        'no signature': main.jwt(claims, { alg: 'none' }).replace(/[^.]*$/, ''),
        'a shared secret': main.jwt(claims, { alg: 'HS256' }),
        'an ID token': main.jwt(claims, { typ: 'JWT' }),
        'a refresh token': main.jwt({ ...claims, typ: 'Refresh' }),
        'bound to a key': main.jwt({ ...claims, cnf: { jkt: 'a' } }),
        'no audience': main.jwt({ ...claims, aud: undefined }),
        'a longer audience': main.jwt({ ...claims, aud: [`${stack.resource}/`, stack.url] }),
        'just expired': main.jwt({ ...claims, exp: now() - 1 }),
        'expired at zero': main.jwt({ ...claims, exp: 0 }),
        'no expiry': main.jwt({ ...claims, exp: undefined }),
        'not valid yet': main.jwt({ ...claims, nbf: now() + 600 }),
        'no client': main.jwt({ ...claims, client_id: undefined }),
        'a client with a control': main.jwt({ ...claims, client_id: 'a\r\nb\0' }),
        'no subject': main.jwt({ ...claims, sub: undefined }),
    };
    for (const [fault, token] of Object.entries(faulty)) {
        assert.equal(await status(token), 401, fault);
    }
    assert.deepEqual(await grantsOf(claims), []);
    assert.equal(await status(main.jwt({ ...claims, aud: ['userinfo', stack.resource] })), 200);
    assert.equal(await status(main.jwt(asOwner({ scope: 'openid' }))), 403);
    assert.ok(!stack.engine.log().includes(signature));
});

test('a token opens only its own audience, and only where its issuer is trusted', async () => {
    const calls = {
        '/mcp': (token) => stack.rpc(token, 'tools/list'),
        '/api': (token) => rest(stack, token, 'get_info'),
        '/app': (token) => stack.http('/app/', { headers: bearer(token) }),
        '/w/handbook': (token) => stack.rpc(token, 'tools/list', {}, { path: '/w/handbook' }),
    };
    for (const kind of ['jwt', 'opaque']) {
        for (const audience of Object.keys(calls)) {
            const token = main[kind](asOwner({ aud: stack.url + audience }));
            for (const [path, call] of Object.entries(calls)) {
                const expected = path === audience ? 200 : 401;
                assert.equal((await call(token)).status, expected, `${audience} at ${path}`);
            }
        }
    }
    const everywhere = asOwner({
        aud: ['/mcp', '/own', '/entra', '/app'].map((p) => stack.url + p),
    });
    const token = main.jwt(everywhere);
    const seen = [];
    for (const path of ['/own', '/entra', '/mcp', '/own', '/entra', '/unknown']) {
        seen.push(await status(token, path));
    }
    assert.deepEqual(seen, [401, 401, 200, 401, 401, 503]);
    assert.equal((await calls['/app'](token)).text, `${owner.email} ${appOf(everywhere)}`);
});

test('our own tokens still work, and none is sent to an issuer', async () => {
    const query = { resource: `${stack.url}/own` };
    const { refresh_token } = await connectApp(visitor, await addApp(stack), { query });
    const before = main.introspected.length;
    assert.equal(await status(own), 200);
    for (const token of [refresh_token, `"${own}"`, `Bearer ${own}`, own.toUpperCase()]) {
        assert.equal(await status(token), 401);
    }
    assert.equal(main.introspected.length, before);
});

test('a verdict is cached, and never past the token’s expiry', async () => {
    const exp = now() + 2;
    const tokens = [main.jwt(asOwner({ exp })), main.opaque(asOwner({ exp }))];
    const streams = [];
    for (const token of tokens) {
        assert.equal(await status(token), 200);
        streams.push(await listen(stack, token, { toolsListChanged: true }));
    }
    const asked = main.introspected.length;
    const warm = await Promise.all(tokens.map((token) => stack.rpc(token, 'tools/list')));
    assert.deepEqual(
        warm.map(({ status }) => status),
        [200, 200],
    );
    assert.equal(main.introspected.length, asked);
    await sleep(exp * 1000 - Date.now() + 2);
    for (const [index, token] of tokens.entries()) {
        assert.equal(await status(token), 401);
        assert.deepEqual(await streams[index].rest(), ['end']);
    }
});

test('the first call records the workspaces of that moment, and re-consent widens them', async () => {
    const claims = asOwner();
    const first = await Promise.all(
        [stack, other, stack].map((n) => statusWith(n, main.jwt(claims))),
    );
    assert.deepEqual(first, [200, 200, 200]);
    assert.equal((await grantsOf(claims)).length, 1);
    await until(async () => (await grantsOf(claims))[0].last_used_at, 'the use to be recorded');

    const { id } = await stack.addWorkspace(owner, 'later');
    const token = main.jwt(claims);
    assert.deepEqual([await reads(token, 'private'), await reads(token, 'later')], [true, false]);
    const [hidden] = await stack.sql("SELECT id FROM workspaces WHERE slug = 'private'");
    await reconsent(claims, { [`workspace:${id}`]: 'on', [`workspace:${hidden.id}`]: undefined });
    assert.deepEqual([await reads(token, 'private'), await reads(token, 'later')], [false, true]);

    const pinned = main.jwt({ ...claims, aud: `${stack.url}/w/private` });
    const answer = await stack.rpc(
        pinned,
        'tools/call',
        { name: 'list_pages' },
        { path: '/w/private' },
    );
    assert.ok(answer.status !== 401 && (answer.error || answer.result.isError), answer.text);
});

test('a connection holds the added toolsets of that moment', async () => {
    const add = (name) =>
        stack.sql("INSERT INTO added_toolsets (workspace, name) VALUES ('handbook', $1)", [name]);
    const claims = asOwner();
    await add('earlier');
    assert.equal(await status(main.jwt(claims)), 200);
    await add('later');
    assert.equal(await status(main.jwt(claims)), 200);
    const held = await stack.sql(
        'SELECT name FROM grant_toolsets JOIN added_toolsets ON id = toolset_id WHERE grant_id = $1',
        [(await grantsOf(claims))[0].id],
    );
    assert.deepEqual(held, [{ name: 'earlier' }]);
});

test('a call has the scopes that the token, the person and the policy all allow', async () => {
    const claims = asOwner();
    const reader = main.jwt(claims);
    const writer = main.jwt({ ...claims, scope: 'mcp:admin unknown' });
    assert.deepEqual([await writes(reader), await writes(writer)], [false, true]);
    assert.equal(await writes(reader), false);
    assert.doesNotMatch((await grantsOf(claims))[0].scope, /admin/);

    await reconsent(claims, { 'scope:mcp:write': undefined });
    assert.equal(await writes(writer), false);
    assert.equal(await writes(main.jwt({ ...claims, scope: 'mcp:write' })), false);
    await reconsent(claims, { 'scope:mcp:write': 'on' });
    assert.equal(await writes(writer), true);

    await stack.cli('app', 'policy', appOf(claims), '--scope', 'mcp:read');
    assert.deepEqual([await writes(writer), await reads(writer, 'handbook')], [false, true]);
});

test('a revoked connection stays refused though its tokens are valid, until it is restored', async () => {
    const claims = asOwner();
    const tokens = [main.jwt(claims), main.opaque(claims)];
    const everywhere = () =>
        Promise.all([stack, other].flatMap((node) => tokens.map((t) => statusWith(node, t))));
    assert.deepEqual(await everywhere(), [200, 200, 200, 200]);
    const streams = await Promise.all(
        tokens.map((token) => listen(other, token, { resourcesListChanged: true })),
    );
    await stack.sql('SELECT revoke_subject(id) FROM users WHERE email = $1', [owner.email]);
    assert.ok(
        !(await stack.call(own, 'put_page', { workspace_id: 'handbook', path: 'a', body: 'a' }))
            .isError,
    );
    for (const stream of streams) {
        assert.deepEqual(await stream.take(), ['resources/list_changed']);
    }

    await disconnect(claims);
    assert.deepEqual(await everywhere(), [401, 401, 401, 401]);
    for (const stream of streams) {
        assert.deepEqual(await stream.rest(), ['end']);
    }
    const api = main.jwt({ ...claims, aud: `${stack.url}/api` });
    assert.equal((await rest(stack, api, 'get_info')).status, 401);

    const [{ id }] = await grantsOf(claims);
    const [{ id: plain }] = await stack.sql(
        `INSERT INTO grants (user_id, app_id, scope, resource, ended_at)
         SELECT user_id, app_id, scope, resource, now() FROM grants WHERE id = $1 RETURNING id`,
        [id],
    );
    await stack.sql("UPDATE grants SET ended_at = now() - interval '1 year' WHERE id = ANY ($1)", [
        [id, plain],
    ]);
    await until(async () => {
        await stack.sql("UPDATE jobs SET run_at = now() WHERE kind = 'upkeep'");
        return (await grantsOf(claims)).length === 1;
    }, 'old connections to be deleted');
    assert.match(await refusalOf(main.jwt(claims)), /^401 .*Restore it in the console/);

    await reconsent(claims);
    assert.deepEqual(await everywhere(), [200, 200, 200, 200]);
    assert.equal((await rest(stack, api, 'get_info')).status, 200);
    assert.equal((await visitor.open('reconsent', { connection: id })).status, 404);
});

test('a connection that reached a time limit starts anew with a later token, and no wider', async () => {
    for (const days of [31, 91]) {
        const claims = asOwner({ scope: 'mcp:write' });
        assert.equal(await status(main.jwt(claims)), 200);
        const [{ id }] = await grantsOf(claims);
        await stack.sql(
            `WITH withheld AS (DELETE FROM grant_workspaces WHERE grant_id = $1
                               AND workspace_id = (SELECT id FROM workspaces WHERE slug = 'private'))
             UPDATE grants SET scope = 'mcp:use mcp:read', audit_mode = true, last_used_at = NULL,
                    created_at = now() - $2 * interval '24 hours' WHERE id = $1`,
            [id, days],
        );
        const earlier = main.jwt({ ...claims, iat: now() - (days - 1) * 86400 });
        assert.match(await refusalOf(earlier), /^401 .*Get a new token/);

        const later = main.jwt(claims);
        assert.deepEqual(
            [await reads(later, 'handbook'), await reads(later, 'private')],
            [true, false],
        );
        assert.deepEqual(
            (await grantsOf(claims)).map((g) => [g.state, g.scope, g.audit_mode]),
            ['ended', 'live'].map((state) => [state, 'mcp:use mcp:read', true]),
        );
    }
});

test('an issuer’s roles go when it no longer admits the person, or they are unlinked', async () => {
    const claims = asNewcomer({ scope: 'mcp:write', groups: ['Writers'] });
    const first = main.jwt(claims);
    assert.equal(await writes(first), true);
    assert.match(await refusalOf(main.jwt({ ...claims, email: undefined })), /No rule/);
    assert.equal(await writes(first), true);
    assert.match(await refusalOf(main.jwt({ ...claims, email: 'gone@example.org' })), /No rule/);
    assert.deepEqual(await rolesOf(stack, claims.email), {});

    assert.equal(await status(main.jwt(claims)), 200);
    assert.deepEqual(await rolesOf(stack, claims.email), { handbook: 'editor' });
    await stack.cli('user', 'unlink', claims.email);
    assert.deepEqual(await rolesOf(stack, claims.email), {});
});

test('an issuer’s apps are approved, paused and revoked like any other', async () => {
    const claims = asOwner();
    const token = main.jwt(claims);
    await stack.sql("UPDATE settings SET registration = 'closed'");
    assert.match(await refusalOf(main.jwt(claims)), /^401 .*no new apps/);
    await stack.sql("UPDATE settings SET registration = 'approve-all'");
    assert.match(await refusalOf(token), /^401 .*approval/);
    await stack.sql("UPDATE settings SET registration = 'trusted'");
    await stack.cli('app', 'approve', appOf(claims));
    assert.equal(await status(token), 200);

    const atOurs = await postForm(stack, '/oauth/device_authorization', {
        client_id: appOf(claims),
    });
    assert.equal(atOurs.json.error, 'invalid_client');

    const newcomer = asOwner();
    const held = main.jwt(newcomer);
    await stack.cli('settings', 'set', 'connected_apps', 'off');
    assert.deepEqual([await status(token), await status(held)], [403, 403]);
    assert.deepEqual(await grantsOf(newcomer), []);
    await stack.cli('settings', 'set', 'connected_apps', 'on');
    assert.deepEqual([await status(token), await status(held)], [200, 200]);

    await stack.cli('app', 'revoke', appOf(claims));
    assert.match(await refusalOf(token), /^401 .*revoked this app/);
    await stack.cli('app', 'reinstate', appOf(claims));
    assert.match(await refusalOf(token), /^401 .*Restore/);
});

test('only those whom a rule admits get in, and no old token brings back a role or an account', async () => {
    assert.match(await refusalOf(main.jwt(asNewcomer({ email: 'guest@example.org' }))), /No rule/);
    assert.match(await refusalOf(main.jwt(asNewcomer({ email_verified: false }))), /not vouch/);

    const claims = asNewcomer({ scope: 'mcp:write', groups: ['Writers'], iat: now() - 60 });
    const old = main.jwt(claims);
    assert.equal(await writes(old), true);
    assert.equal(await writes(main.jwt({ ...claims, groups: [], iat: now() })), false);
    assert.equal(await writes(main.jwt(claims)), false);
    const roles = 'SELECT role FROM members JOIN users ON id = user_id WHERE email = $1';
    assert.deepEqual(await stack.sql(roles, [claims.email]), []);

    await stack.cli('user', 'disable', claims.email);
    assert.match(await refusalOf(old), /^401 .*disabled/);
    await stack.cli('user', 'remove', claims.email);
    assert.match(await refusalOf(old), /^401 .*removed/);
});

test('a token as Entra documents it fits, with 200 groups', async () => {
    const groups = [...Array.from({ length: 199 }, () => randomUUID()), 'staff'];
    const claims = asNewcomer({ aud: API_ID, oid: randomUUID(), azp: randomUUID(), groups });
    Object.assign(claims, { client_id: undefined, scope: undefined, aio: 'x'.repeat(1000) });
    const token = entra.jwt({ ...claims, scp: 'mcp:read' }, { typ: 'JWT' });
    assert.ok(token.length > 12_000);
    assert.equal(await status(token, '/entra'), 200);
    assert.equal(await status(entra.jwt(claims, { typ: 'JWT' }), '/entra'), 401);
    const call = { name: 'put_page', arguments: { path: 'a', body: 'a' } };
    const stepUp = await stack.rpc(token, 'tools/call', call, { path: '/entra' });
    assert.equal(challengeIn(stepUp).scope, 'api://ours/mcp:read api://ours/mcp:write');
});

test('a flood of bad tokens reaches the issuer only at a set rate, and locks nobody out', async () => {
    const known = main.opaque(asOwner());
    assert.equal(await status(known), 200);
    const [introspected, fetches, began] = [main.introspected.length, main.keyFetches, Date.now()];
    const unknownKey = main.jwt(asOwner()).replace(/^[^.]*/, '');
    const flood = Array.from({ length: 120 }, (_, index) => {
        const header = JSON.stringify({ alg: 'RS256', typ: 'at+jwt', kid: `key-${index}` });
        const token = Buffer.from(header).toString('base64url') + unknownKey;
        return status(index % 3 ? `opaque-${index}` : token);
    });
    await stack.sql('SELECT revoke_subject(id) FROM users WHERE email = $1', [owner.email]);
    const good = [known, own, main.jwt(asOwner())].map((token) => status(token));
    assert.deepEqual(await Promise.all(good), [200, 200, 200]);
    assert.ok((await Promise.all(flood)).every((code) => code === 401 || code === 503));
    const seconds = (Date.now() - began) / 1000;
    assert.ok(main.introspected.length - introspected <= 22 + 20 * seconds);
    assert.ok(main.keyFetches - fetches <= 1 + seconds / 10);
});

test('an issuer’s outage is 503, never 401, and holds up no other token', async () => {
    const opaque = main.opaque(asOwner());
    const signed = late.jwt(asNewcomer({ aud: `${stack.url}/late` }));
    let fail;
    main.trouble = late.trouble = new Promise((resolve) => (fail = resolve));
    const waiting = [
        status(signed, '/late'),
        ...Array.from({ length: 6 }, (_, n) => status(`a${n}`)),
    ];
    assert.deepEqual([await status(own), await status(main.jwt(asOwner()))], [200, 200]);
    fail(502);
    assert.deepEqual(new Set(await Promise.all(waiting)), new Set([503]));
    const refused = await stack.rpc(opaque, 'tools/list');
    assert.deepEqual([refused.status, refused.headers['retry-after']], [503, '1']);

    main.trouble = late.trouble = undefined;
    for (const [token, path] of [[opaque], [signed, '/late']]) {
        await until(
            async () => (await status(token, path)) !== 503,
            'the issuer to be asked again',
        );
        assert.equal(await status(token, path), 200);
    }
});

test('an issuer’s roles follow its lines, and go with its section, with no new token', async () => {
    const claims = asNewcomer({ groups: ['Writers'] });
    assert.equal(await status(main.jwt(claims)), 200);
    await stack.addMember('private', claims.email, 'viewer');
    const role = async () => (await rolesOf(stack, claims.email)).handbook;
    const reload = (text) => Promise.all([stack, other].map((node) => node.engine.reload(text)));
    await reload(ini(stack).replace('editor Writers', 'viewer Writers'));
    await runJobs(stack, 'role');
    assert.equal(await role(), 'viewer');

    const removeFrom = async (node, left) => {
        await node.engine.reload('');
        const having = `SELECT FROM presence
                        WHERE kind = 'role sources' AND things <> '{}' AND is_in_touch(seen_at)`;
        await until(async () => (await stack.sql(having)).length === left, 'the news');
    };
    await removeFrom(stack, 1);
    await twoHoursPass(stack);
    assert.equal(await role(), 'viewer', 'another node has the section');
    await removeFrom(other, 0);
    await runJobs(stack, 'role');
    assert.equal(await role(), 'viewer', 'it may be a typo');
    await twoHoursPass(stack, { areNodesUp: false });
    assert.equal(await role(), 'viewer', 'an outage is no time to undo it');
    await twoHoursPass(stack);
    assert.deepEqual(await rolesOf(stack, claims.email), { private: 'viewer' });
    await reload(ini(stack));
});

test('the doctor checks the issuer, and a reload applies at once', async () => {
    const doctor = async (path) => {
        const { stdout } = await stack.tryCli('doctor', stack.url + path, '--json');
        const findings = stdout.trim().split('\n').map(JSON.parse);
        return findings.filter(({ status }) => status === 'failed').map(({ detail }) => detail);
    };
    assert.deepEqual(await doctor('/mcp'), []);
    assert.match((await doctor('/unknown')).join(), /has no \[issuer\] with that url/);

    const tokens = [main.jwt(asOwner()), main.opaque(asOwner())];
    const statuses = () => Promise.all(tokens.map((token) => status(token)));
    assert.deepEqual(await statuses(), [200, 200]);
    assert.ok(await stack.engine.reload(ini(stack, `${INTROSPECTING}x\nalgorithms = ES256`)));
    assert.deepEqual(await statuses(), [401, 503]);
    assert.match((await doctor('/mcp')).join(), /answers 401.*client_secret/);

    for (const [lines, message] of [
        ['algorithms = HS256', /algorithms takes/],
        ['client_id = a', /needs both/],
        ['role = handbok viewer *', /\[issuer main\]: there is no workspace .*handbok/],
        [`audience = ${stack.url}/mcp a\naudience = ${stack.url}/api a`, /the same name/],
        [`[issuer twin]\nurl = ${main.url}`, /the same url/],
    ]) {
        assert.ok(!(await stack.engine.reload(ini(stack, lines))));
        assert.match(stack.engine.log(), message);
    }
});
