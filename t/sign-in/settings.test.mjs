import assert from 'node:assert/strict';
import { afterEach, describe, test } from 'node:test';
import { ConsoleVisitor } from '../lib/console.mjs';
import { until } from '../lib/harness.mjs';
import {
    ENDED,
    ISSUED,
    OVER,
    WORKS,
    address,
    age,
    assertRefused,
    connect,
    enter,
    github,
    idp,
    ini,
    mendProvider,
    newMember,
    newPerson,
    section,
    stack,
    way,
} from './shared.mjs';

describe('the providers’ settings', () => {
    afterEach(mendProvider);

    test('another provider lets a leaver back in only once theirs is out of the file', async () => {
        const person = newPerson();
        const held = await connect(person);
        person.isGone = true;
        assert.deepEqual(await held.refresh(), OVER);
        const member = newMember({ emails: [address(person.email, true, true)] });
        await assertRefused(member, /no longer confirms you/, way);
        assert.ok(await stack.engine.reload(ini().replace('/corp', '/successor')));
        await enter(member, way);
    });

    test('a rule that is taken out of the file waits for no regular check', async () => {
        assert.ok(await stack.engine.reload(ini()));
        const person = newPerson({ groups: [], email: 'last@open.example' });
        const held = await connect(person);
        await age(person, 1, held, WORKS);
        assert.ok(await stack.engine.reload(ini().replace('admit_domains = open.example', '')));
        await stack.sql(`INSERT INTO jobs (kind, subject) VALUES ('recheck', '')`);
        await until(async () => String(await held.state()) === String(ENDED), 'the cut-off');
    });

    test('with passwords off, no form takes one', async () => {
        const user = await stack.addUser();
        const [{ url }] = await stack.cliJson('user', 'reset', user.email);
        const visitor = new ConsoleVisitor(stack);
        const paths = ['/console/', url.slice(stack.url.length)];
        const pages = [await visitor.get(paths[0]), await visitor.get(paths[1])];
        assert.ok(await stack.engine.reload(`${ini()}[sign-in]\npasswords = off`));
        for (const [i, action] of ['sign-in', 'welcome'].entries()) {
            assert.doesNotMatch((await visitor.get(paths[i])).text, /type="password"/);
            assert.match((await visitor.submit(pages[i], action, user)).text, /takes no passwords/);
        }
        await enter(newPerson());
    });

    test('what a provider gave outlives its section by a day at most', async () => {
        const person = newPerson();
        const held = await connect(person);
        assert.ok(await stack.engine.reload(''));
        assert.deepEqual(await held.refresh(), ISSUED);
        await age(person, 24, held, ENDED);
    });

    test('a section that is wrong is refused, with how to mend it', async () => {
        const corp = `${idp.url}/corp`;
        for (const [lines, advice] of [
            [section('a', 'http://idp.example'), /issuer is an https URL/],
            [section('a', `${corp}/.well-known/openid-configuration`), /comes before/],
            [section('a', `${idp.url}/common/v2.0`, 'type = entra'), /one tenant/],
            [section('a', corp) + section('b', corp), /same issuer/],
            [section('a', corp, 'admit_domains = *.example.com'), /whole domains/],
            [section('a', corp, 'role = handbook admin staff'), /viewer\|editor\|owner/],
            [section('a', corp, 'role = handbok viewer *'), /no workspace .*handbok/],
            [section('a', corp, 'check_every = 2d'), /12h at most/],
        ]) {
            assert.ok(!(await stack.engine.reload(lines)));
            assert.match(stack.engine.log().split('not reloaded').at(-1), advice);
        }
    });

    test('doctor names a wrong secret, issuer or workspace', async () => {
        const corp = `${idp.url}/corp`;
        for (const [lines, finding] of [
            [ini(), /^ok .*corp, entra, google, hub/],
            [section('a', github.url, 'type = github').replace('s3', ''), /incorrect_client_cred/],
            [section('a', `${corp}/`), /FAILED .*names the issuer/],
            [section('a', corp, 'role = nowhere viewer *'), /FAILED .*nowhere/],
            ['[sign-in]\npasswords = off', /FAILED .*nobody can sign in/],
        ]) {
            stack.engine.configure(lines);
            const { stdout } = await stack.tryCli('doctor', stack.mcpUrl);
            assert.match(stdout.match(/^\w+ +providers .*/m)[0], finding);
        }
    });
});
