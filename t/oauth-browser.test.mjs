import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { after, afterEach, before, beforeEach, describe, test } from 'node:test';
import { launchBrowser, startStack } from './lib/harness.mjs';
import { addApp, decideOn, signInOn, startCallback, startFlow } from './lib/oauth.mjs';

// Plain http on loopback, as the demo runs. clients.test.mjs covers TLS.
describe('the pages in Chromium', () => {
    let stack, browser, callback, user, app, context;
    before(async () => {
        [stack, browser, callback] = await Promise.all([
            startStack(),
            launchBrowser(),
            startCallback(),
        ]);
        user = await stack.addUser();
        await stack.addWorkspace(user, 'handbook');
        await stack.addWorkspace(user, 'x'.repeat(63));
        app = await addApp(stack, { redirect_uris: [callback.url] });
    });
    beforeEach(async () => {
        context = await browser.newContext();
    });
    afterEach(() => context.close());
    after(async () => {
        callback.close();
        await browser.close();
        await stack.stop();
    });

    async function open(flow) {
        const page = await context.newPage();
        await page.goto(stack.url + flow.path);
        return page;
    }

    async function consentPage(flow) {
        const page = await open(flow);
        await signInOn(page, user);
        return page;
    }

    test('with no script: reading is ticked, writing is not, and it asks every time', async () => {
        await context.close();
        context = await browser.newContext({ javaScriptEnabled: false });
        const flow = startFlow(stack, app, { scope: 'mcp:write' });
        const page = await consentPage(flow);
        const text = await page.locator('main').innerText();
        for (const words of ['Test app', 'Unverified', new URL(callback.url).host, user.email]) {
            assert.ok(text.includes(words), words);
        }
        assert.match(text, /a program on this device/);
        const ticks = () =>
            Promise.all(
                [/^Read/, /^Write/, /^handbook/].map((name) =>
                    page.getByRole('checkbox', { name }).isChecked(),
                ),
            );
        assert.deepEqual(await ticks(), [true, false, true]);
        await page.getByRole('checkbox', { name: /^Write/ }).check();
        const answer = await decideOn(page, 'Allow', callback);
        assert.match((await flow.exchange(answer.get('code'))).json.scope, /mcp:write/);

        await page.goto(stack.url + flow.path);
        assert.deepEqual(await ticks(), [true, false, true]);
        assert.equal((await decideOn(page, 'Deny', callback)).get('error'), 'access_denied');
    });

    test('two tabs each finish their own authorization', async () => {
        const flows = [startFlow(stack, app), startFlow(stack, app)];
        const tabs = [await open(flows[0]), await open(flows[1])];
        for (const tab of tabs) {
            await signInOn(tab, user);
        }
        for (const [index, flow] of flows.entries()) {
            const answer = await decideOn(tabs[index], 'Allow', callback);
            assert.equal(answer.get('state'), flow.query.state);
            assert.equal((await flow.exchange(answer.get('code'))).status, 200);
        }
    });

    test('a double click on Allow still reaches a slow app', async (t) => {
        const visits = new EventEmitter();
        const slow = await startCallback((request, response) => visits.emit('visit', response));
        t.after(slow.close);
        const page = await consentPage(startFlow(stack, app, { redirect_uri: slow.url }));
        const allow = page.getByRole('button', { name: 'Allow' });
        await allow.hover();
        const visit = once(visits, 'visit');
        await page.mouse.down();
        await page.mouse.up();
        const [response] = await visit;
        await page.mouse.down({ clickCount: 2 });
        await page.mouse.up({ clickCount: 2 });
        response.end('Connected');
        await page.waitForURL((url) => url.pathname !== '/oauth/authorize');
        assert.ok(page.url().startsWith(`${slow.url}?code=`), page.url());
    });

    test('switching account keeps the request', async () => {
        const other = await stack.addUser();
        const flow = startFlow(stack, app);
        const page = await consentPage(flow);
        await page.getByRole('button', { name: 'Switch account' }).click();
        await signInOn(page, other);
        assert.match(await page.locator('main').innerText(), /You belong to no workspace/);
        await flow.exchange((await decideOn(page, 'Allow', callback)).get('code'));
        const [newest] = await stack.sql(`
            SELECT email FROM grants g JOIN users u ON u.id = user_id ORDER BY g.created_at DESC`);
        assert.equal(newest.email, other.email);
    });

    test('a hostile name stays text, and nothing overflows a phone', async () => {
        const client_name = `<img src=x onerror=alert(1)>"'{{email}}${'W'.repeat(40)}`;
        const host = `${'a'.repeat(60)}.app.example`;
        const web = await addApp(stack, { client_name, redirect_uris: [`https://${host}/cb`] });
        await stack.cli('app', 'approve', web.client_id);
        const page = await consentPage(startFlow(stack, web));
        assert.equal(await page.locator('h1').innerText(), `Connect ${client_name}?`);
        assert.equal(await page.locator('footer strong').innerText(), host);
        assert.equal(await page.locator('img, script').count(), 0);
        await page.setViewportSize({ width: 320, height: 640 });
        assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 320);

        const background = async (colorScheme) => {
            await page.emulateMedia({ colorScheme });
            return page.evaluate('getComputedStyle(document.body).backgroundColor');
        };
        assert.notEqual(await background('dark'), await background('light'));
    });

    test('a pop-up keeps its opener through the app’s own onward redirect', async (t) => {
        const hop = await startCallback((request, response) =>
            response.writeHead(302, { location: callback.url }).end(),
        );
        t.after(hop.close);
        const flow = startFlow(stack, app, { redirect_uri: hop.url });
        const opener = await context.newPage();
        await opener.goto(callback.url);
        const opened = context.waitForEvent('page');
        await opener.evaluate(`void open(${JSON.stringify(stack.url + flow.path)})`);
        const popup = await opened;
        await signInOn(popup, user);
        await decideOn(popup, 'Allow', callback);
        assert.equal(await popup.evaluate('window.opener !== null'), true);
    });

    test('the consent page does not show in a frame', async (t) => {
        const flow = startFlow(stack, app);
        const framer = await startCallback((request, response) =>
            response
                .writeHead(200, { 'content-type': 'text/html' })
                .end(`<iframe src="${stack.url}${flow.path}"></iframe>`),
        );
        t.after(framer.close);
        const page = await consentPage(flow);
        const blocked = page.waitForEvent('requestfailed');
        await page.goto(framer.url);
        assert.match((await blocked).failure().errorText, /ERR_BLOCKED_BY_RESPONSE/);
    });
});
