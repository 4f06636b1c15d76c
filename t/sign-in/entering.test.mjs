import assert from 'node:assert/strict';
import { afterEach, describe, test } from 'node:test';
import { ConsoleVisitor, authenticatorCode, enterConsole, textOf } from '../lib/console.mjs';
import { seeded } from '../lib/harness.mjs';
import { newKey } from '../lib/keys.mjs';
import * as providers from '../lib/providers.mjs';
import {
    LATER,
    ROLES,
    WORKS,
    accountOf,
    assertRefused,
    attempt,
    connect,
    enter,
    idp,
    ini,
    isSignedIn,
    leaveFor,
    mendProvider,
    newPerson,
    rolesOf,
    stack,
} from './shared.mjs';

describe('signing in through a provider', () => {
    afterEach(mendProvider);

    test('an answer works once, in the browser that asked, at its own provider’s address', async () => {
        const [visitor, other] = [new ConsoleVisitor(stack), new ConsoleVisitor(stack)];
        const callback = await leaveFor(visitor, idp, 'corp', newPerson(), '/console/tokens');
        await leaveFor(visitor, idp, 'corp', newPerson());
        assert.equal((await other.get(callback)).status, 400);
        await leaveFor(other, idp, 'corp', newPerson());
        assert.equal((await other.get(callback)).status, 400);
        assert.equal((await visitor.get(callback.replace('/corp?', '/google?'))).status, 400);
        assert.equal((await visitor.get(callback.replace('/corp?', '/none?'))).status, 404);
        assert.equal(
            (await visitor.get(callback)).headers.location,
            `${stack.url}/console/tokens?`,
        );
        assert.equal((await visitor.get(callback)).status, 400);
    });

    test('the form leads only to this site’s pages', async () => {
        const visitor = new ConsoleVisitor(stack);
        const fields = { provider: 'corp', next: '//elsewhere.example/' };
        const answer = await visitor.submit(await visitor.open(''), 'sign-in/provider', fields);
        assert.equal(answer.status, 400);
    });

    test('an ID token that is wrong in any way signs nobody in', async () => {
        const bare = { email: undefined };
        for (const [twist, reason] of [
            [{ claims: { iss: `${idp.url}/google` } }, /iss is another/],
            [{ claims: { aud: 'other' } }, /aud or azp/],
            [{ claims: { aud: [providers.CLIENT.id, 'other'] } }, /aud or azp/],
            [{ claims: { azp: 'other' } }, /aud or azp/],
            [{ claims: { nonce: 'other' } }, /nonce/],
            [{ claims: { nonce: undefined } }, /nonce/],
            [{ claims: { exp: 1 } }, /expired/],
            [{ claims: { nbf: 9e9 } }, /not valid yet/],
            [{ claims: { sub: '' } }, /lacks sub/],
            [{ claims: { iat: undefined } }, /or iat/],
            [{ header: { alg: 'none' } }, /alg must be/],
            [{ header: { alg: 'HS256' } }, /alg must be/],
            [{ key: { ...newKey(), kid: idp.keys[0].kid } }, /no key of the issuer/],
            [{ tokens: { id_token: undefined } }, /not a signed JWT/],
            [{ tokens: { access_token: 'a\r\nX: y' } }, /with no token/],
            [{ callback: { iss: `${idp.url}/google` } }, /answer's iss/],
            [{ callback: { code: '', error: 'access_denied' } }, /has not signed you in/],
            [{ claims: bare, userinfo: { sub: 'other' } }, /about someone else/],
            [{ claims: { email_verified: undefined }, userinfo: { email: 'a@b.c' } }, /not vouch/],
            [{ claims: bare, userinfo: { email_verified: false } }, /not vouch/],
        ]) {
            idp.twist = twist;
            await assertRefused(newPerson(), reason);
        }
    });

    test('a new key works at once, and unknown keys cause no more fetches', async () => {
        const fetched = idp.count('/corp/keys');
        idp.keys = [newKey()];
        const began = Date.now();
        await enter(newPerson());
        for (let i = 0; i < 8; i++) {
            idp.twist = { key: newKey() };
            await assertRefused(newPerson(), /no key of the issuer/);
        }
        assert.ok(idp.count('/corp/keys') <= fetched + 1 + (Date.now() - began) / 10_000);
    });

    test('only a rule admits: a domain, a group or an invitation', async () => {
        await enter(newPerson({ groups: [], email: 'one@open.example' }));
        await enter(newPerson({ groups: 'Staff' }));
        for (const email of ['two@example.com', 'two@sub.open.example', 'two@reopen.example']) {
            await assertRefused(newPerson({ groups: ['staffer'], email }), /No rule/);
        }
        await stack.cli('user', 'invite', 'two@example.com');
        await enter(newPerson({ groups: [], email: 'two@example.com' }));
    });

    test('an address links an account only if it is vouched for and its domain is trusted', async () => {
        await stack.sql(
            `INSERT INTO users (email) VALUES ('boss@example.com'), ('a@open.example')`,
        );
        const email = 'BOSS@example.com';
        for (const email_verified of [false, 'false', undefined]) {
            await assertRefused(newPerson({ email, email_verified }), /does not vouch/);
        }
        await assertRefused(newPerson({ email: 'boß@example.com' }), /does not vouch/);
        await assertRefused(newPerson({ email: 'a@open.example' }), /not trusted/);
        const boss = newPerson({ email, email_verified: 'true' });
        await enter(boss);
        await enter({ ...boss, email: 'renamed@example.com' });
        assert.equal(await accountOf(boss.sub), 'boss@example.com');
        await assertRefused(newPerson({ email }), /linked to someone else/);
    });

    test('an address that an untrusted provider took first never brings its holder’s roles', async () => {
        const early = newPerson({ hd: 'example.com' });
        await enter(early, { name: 'google' });
        const holder = newPerson({ email: early.email, groups: ['staff', 'handbook owners'] });
        await assertRefused(holder, /was made through/);
        assert.deepEqual(await rolesOf(stack, early.email), {});

        const trusting = ini().replace('type = google', '$&\ntrust_domains = example.com');
        assert.ok(await stack.engine.reload(trusting));
        await enter(early, { name: 'google' });
        await enter(holder);
        assert.ok(await stack.engine.reload(ini()));
    });

    test('an invitation’s link admits whoever follows it, once', async () => {
        const [{ url }] = await stack.cliJson('user', 'invite', 'contractor@elsewhere.example');
        const path = url.slice(stack.url.length);
        const person = newPerson({ groups: [], email: undefined });
        const late = new ConsoleVisitor(stack);
        const callback = await leaveFor(late, idp, 'corp', newPerson(), path);
        await enter(person, { path });
        assert.equal(await accountOf(person.sub), 'contractor@elsewhere.example');
        assert.match((await late.get(callback)).text, /has been used/);
        await enter(person);
    });

    test('groups never take away a role that was given by hand', async () => {
        const random = seeded('group roles');
        const person = newPerson();
        await enter(person);
        let own = -1;
        for (let round = 0; round < 12; round++) {
            if (round % 4 === 3) {
                own = random.int(0, 2);
                await stack.addMember('handbook', person.email, ROLES[own]);
            }
            const given = ROLES.filter(() => random.chance(0.3));
            await enter({ ...person, groups: ['staff', ...given.map((r) => `handbook ${r}s`)] });
            const best = ROLES[Math.max(own, ROLES.indexOf(given.at(-1)))];
            assert.equal((await rolesOf(stack, person.email)).handbook, best);
        }
    });

    test('Entra’s address needs xms_edov, and too many groups are never taken for none', async () => {
        const way = { name: 'entra' };
        const person = newPerson({ email_verified: undefined, groups: ['g1'] });
        await assertRefused(person, /does not vouch/, way);
        person.xms_edov = true;
        const held = await connect(person, way);
        assert.equal(idp.asked.prompt, undefined);
        idp.twist = { claims: { groups: undefined, _claim_names: { groups: 'src1' } } };
        await assertRefused(person, /more groups than/, way);
        assert.deepEqual([await held.refresh(), await held.state()], [LATER, WORKS]);
        assert.equal(idp.count('/entra/userinfo'), 0);
    });

    test('Google’s address needs a hosted domain, and offline access is asked its way', async () => {
        await assertRefused(newPerson(), /does not vouch/, { name: 'google' });
        await enter(newPerson({ hd: 'example.com' }), { name: 'google' });
        const { scope, access_type, prompt } = idp.asked;
        assert.deepEqual(
            [scope, access_type, prompt],
            ['openid email profile', 'offline', 'consent'],
        );
    });

    test('a second factor is asked for after the provider too', async () => {
        const user = await stack.addUser({ email: 'careful@example.com' });
        const own = await enterConsole(stack, user);
        await own.act('security/offer', user);
        const key = textOf(await own.open('security'), 'key');
        await own.act('security/confirm', { code: authenticatorCode(key) });
        const [{ url }] = await stack.cliJson('user', 'reset', user.email);
        const path = url.slice(stack.url.length);
        const finder = newPerson();
        await assertRefused(finder, /a link alone cannot/, { path });
        assert.equal(await accountOf(finder.sub), undefined);

        const person = newPerson({ email: user.email });
        const asked = await attempt(person, { path });
        assert.equal(await accountOf(person.sub), undefined);
        assert.ok(!(await isSignedIn(asked.visitor)));
        const done = await asked.visitor.submit(asked, 'sign-in', {
            code: authenticatorCode(key, 1),
        });
        assert.equal(done.headers.location, `${stack.url}/console/?`);
        assert.ok(await isSignedIn(asked.visitor));
        assert.equal(await accountOf(person.sub), user.email);
        assert.equal((await stack.http(path)).status, 404);
    });
});
