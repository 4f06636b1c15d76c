import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { launchBrowser, startStack } from './lib/harness.mjs';
import { Visitor, addApp, postAs, refresh, refusal, statusWith } from './lib/oauth.mjs';

const GRANT = 'urn:ietf:params:oauth:grant-type:device_code';
const BUILT_IN = { client_id: 'ngx-mcp-device' };
const PAGE = '/oauth/device';

let stack, user, visitor;

async function start(fields, app = BUILT_IN) {
    const response = await postAs(stack, app, 'device_authorization', fields);
    assert.equal(response.status, 200, response.text);
    return response.json;
}

const poll = ({ device_code }, app = BUILT_IN) =>
    postAs(stack, app, 'token', { grant_type: GRANT, device_code });
const errorOf = async (...args) => (await poll(...args)).json.error;
const enter = async (user_code, who = visitor) =>
    who.submit(await who.get(PAGE), 'device', { user_code });
const decide = async ({ user_code }, decision, who = visitor) =>
    who.submit(await enter(user_code, who), 'device-consent', { decision });
const wait = (seconds) =>
    stack.sql(
        `UPDATE device_codes
         SET polled_at = polled_at - $1::interval, expires_at = expires_at - $1::interval`,
        [`${seconds} seconds`],
    );
const newVisitor = async () => {
    const person = await stack.addUser();
    return Object.assign(await new Visitor(stack).signIn(person, PAGE), { person });
};

function polling() {
    test('a device waits, gets its tokens once, and stays connected', async () => {
        const device = await start({ resource: `${stack.url}/second` });
        const { device_code, user_code, ...rest } = device;
        assert.match(user_code, /^[BCDFGHJ-NP-TV-XZ]{4}-[BCDFGHJ-NP-TV-XZ]{4}$/);
        assert.deepEqual(rest, {
            verification_uri: stack.url + PAGE,
            verification_uri_complete: `${stack.url}${PAGE}?user_code=${user_code}`,
            expires_in: 600,
            interval: 5,
        });
        assert.deepEqual(refusal(await poll(device)), [400, 'authorization_pending']);
        assert.equal((await decide(device, 'allow')).status, 200);

        const answers = await Promise.all([poll(device), poll(device), poll(device)]);
        const errors = answers.map(({ json }) => json.error).sort();
        assert.deepEqual(errors, ['invalid_grant', 'invalid_grant', undefined]);
        const tokens = answers.find(({ status }) => status === 200).json;
        assert.equal(tokens.scope, 'mcp:use mcp:read offline_access');
        const { access_token } = (await refresh(stack, BUILT_IN, tokens.refresh_token)).json;
        assert.equal(await statusWith(stack, access_token, '/second'), 200);
        assert.equal(await statusWith(stack, access_token), 401);
        assert.ok(![device_code, user_code].some((code) => stack.engine.log().includes(code)));
    });

    test('each poll that comes too soon adds five seconds', async () => {
        const device = await start();
        for (const [seconds, error] of [
            [0, 'authorization_pending'],
            [5, 'authorization_pending'],
            [0, 'slow_down'],
            [5, 'slow_down'],
            [15, 'authorization_pending'],
        ]) {
            await wait(seconds);
            assert.equal(await errorOf(device), error);
        }
    });

    test('Deny is final', async () => {
        const device = await start();
        const page = await enter(device.user_code);
        await visitor.submit(page, 'device-consent', { decision: 'deny' });
        const again = await visitor.submit(page, 'device-consent', { decision: 'allow' });
        assert.deepEqual([again.status, (await enter(device.user_code)).status], [400, 400]);
        assert.equal(await errorOf(device), 'access_denied');
    });

    test('a code lasts ten minutes, answered or not', async () => {
        const [open, allowed] = [await start(), await start()];
        const page = await enter(open.user_code);
        await decide(allowed, 'allow');
        await wait(600);
        const late = await visitor.submit(page, 'device-consent', { decision: 'allow' });
        assert.deepEqual([late.status, (await enter(open.user_code)).status], [400, 400]);
        assert.deepEqual(
            [await errorOf(open), await errorOf(allowed)],
            ['expired_token', 'expired_token'],
        );
    });

    test('another app needs a policy, and never gets a code that is not its own', async () => {
        const app = await addApp(stack, { grant_types: ['authorization_code', GRANT] });
        const allow = (may) =>
            stack.sql('UPDATE apps SET may_use_device = $2 WHERE client_id = $1', [
                app.client_id,
                may,
            ]);
        const refused = await postAs(stack, app, 'device_authorization');
        assert.deepEqual(refusal(refused), [400, 'unauthorized_client']);
        await allow(true);
        const device = await start({}, app);
        assert.match((await enter(device.user_code)).text, /Test app.*Unverified/s);
        await decide(device, 'allow');
        assert.equal(await errorOf(device), 'invalid_grant');
        await allow(false);
        assert.equal(await errorOf(device, app), 'unauthorized_client');
        await allow(true);
        assert.equal((await poll(device, app)).status, 200);
    });

    test('a bad request gets its own error', async () => {
        const ask = async (...args) => refusal(await postAs(stack, ...args));
        const path = 'device_authorization';
        assert.deepEqual(await ask({ client_id: 'ngx-mcp-cli' }, path), [401, 'invalid_client']);
        assert.deepEqual(await ask(BUILT_IN, path, { resource: 'x' }), [400, 'invalid_target']);
        assert.equal(await errorOf({}), 'invalid_request');
        assert.equal(await errorOf({ device_code: 'unknown' }), 'invalid_grant');
    });

    test('a consent waits out a pause, and does not outlive its person’s account', async () => {
        const other = await newVisitor();
        const [paused, disabled] = [await start(), await start()];
        await decide(paused, 'allow', other);
        await decide(disabled, 'allow', other);
        const change = (to) =>
            stack.sql(`UPDATE users SET ${to} WHERE email = $1`, [other.person.email]);
        await change('may_connect = false');
        assert.equal(await errorOf(paused), 'temporarily_unavailable');
        await change('may_connect = true');
        assert.equal((await poll(paused)).status, 200);
        await change('disabled_at = now()');
        await change('disabled_at = NULL');
        assert.equal(await errorOf(disabled), 'invalid_grant');
    });

    test('disconnecting the person, or revoking the app, voids a code that was allowed', async () => {
        const other = await newVisitor();
        const [theirs, spared, revoked] = [await start(), await start(), await start()];
        await decide(theirs, 'allow', other);
        await decide(spared, 'allow');
        await decide(revoked, 'allow');
        await stack.cli('user', 'disconnect', other.person.email);
        assert.equal(await errorOf(theirs), 'invalid_grant');
        assert.equal((await poll(spared)).status, 200);
        await stack.cli('app', 'revoke', BUILT_IN.client_id);
        const meanwhile = await errorOf(revoked);
        await stack.cli('app', 'reinstate', BUILT_IN.client_id);
        assert.deepEqual([meanwhile, await errorOf(revoked)], ['invalid_client', 'invalid_grant']);
    });
}

function entering() {
    test('a code is taken as people type it', async () => {
        const { user_code } = await start();
        for (const typed of [
            user_code.toLowerCase(),
            user_code.replace('-', ''),
            ` ${user_code.replace('-', ' – ')}\t`,
        ]) {
            assert.ok((await enter(typed)).text.includes(`>${user_code}<`), typed);
        }
    });

    test('a link tells nothing about its code, and stays text', async () => {
        const { user_code } = await start();
        const shown = async (code) =>
            (await visitor.get(`${PAGE}?user_code=${code}`)).text.replaceAll(code, '');
        assert.equal(await shown(user_code), await shown('BBBB-BBBB'));
        assert.ok(
            !(await visitor.get(`${PAGE}?user_code=%22%3E%3Cscript%3E`)).text.includes('<script'),
        );
    });

    test('ten wrong codes stop a person, whatever right ones came between', async () => {
        const guesser = await newVisitor();
        const { user_code } = await start();
        for (let round = 0; round < 10; round++) {
            assert.equal((await enter(user_code, guesser)).status, 200);
            assert.equal((await enter('BBBB-BBBB', guesser)).status, 400);
        }
        const stopped = await enter(user_code, guesser);
        assert.equal(stopped.status, 429);
        assert.ok(stopped.headers['retry-after'] > 0);
        assert.equal((await enter(user_code)).status, 200);
    });

    test('in Chromium: sign in, match the code, consent', async (t) => {
        const browser = await launchBrowser();
        t.after(() => browser.close());
        const page = await browser.newPage({ viewport: { width: 360, height: 720 } });
        const click = (name) => page.getByRole('button', { name, exact: true }).click();
        const device = await start({ scope: 'mcp:write' });
        await page.goto(device.verification_uri_complete);
        await page.getByLabel('Email').fill(user.email);
        await page.getByLabel('Password').fill(user.password);
        await click('Sign in');

        await page.getByText('Go on only if you asked for this code yourself').waitFor();
        assert.equal(await page.getByLabel('Code').inputValue(), device.user_code);
        await page.getByLabel('Code').fill('BBBB-BBBB');
        await click('Continue');
        assert.match(await page.getByRole('alert').innerText(), /wrong, or has expired/);
        await page.getByLabel('Code').fill(device.user_code);
        await click('Continue');

        await page.getByRole('checkbox', { name: /^Write/ }).check();
        assert.ok((await page.locator('footer').innerText()).includes(device.user_code));
        assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);
        assert.equal(await errorOf(device), 'authorization_pending');
        await click('Allow');
        await page.getByText('Go back to your device').waitFor();
        const { access_token } = (await poll(device)).json;
        const args = { workspace_id: 'handbook', path: 'notes', body: 'From a terminal.' };
        assert.ok(!(await stack.call(access_token, 'put_page', args)).isError);
    });

    test('one address can start only so many', async () => {
        await stack.sql(`UPDATE throttles SET count = 600 WHERE name = 'device codes'`);
        const response = await postAs(stack, BUILT_IN, 'device_authorization');
        assert.deepEqual(refusal(response), [429, 'too_many_requests']);
        assert.ok(response.headers['retry-after'] > 0);
    });
}

describe('the device grant', () => {
    before(async () => {
        stack = await startStack({ server: 'location = /second { mcp; }' });
        visitor = await newVisitor();
        user = visitor.person;
        await stack.addWorkspace(user, 'handbook');
    });
    after(() => stack.stop());

    describe('the device', polling);
    describe('the person', entering);
});
