// SCREENSHOTS=dir keeps a picture of each page, at each width.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { authenticatorCode, fillLedger, untilCounted } from './lib/console.mjs';
import { launchBrowser, run, startStack, until } from './lib/harness.mjs';
import { Visitor, addApp, connectApp, statusWith } from './lib/oauth.mjs';

const HOSTILE = `<img src=x onerror=alert(1)>"'{{csrf}}${'W'.repeat(40)}`;

describe('the console in Chromium', () => {
    let stack, browser, page, admin, token;
    const complaints = [];
    before(async () => {
        [stack, browser] = await Promise.all([startStack(), launchBrowser()]);
        admin = await stack.addUser({ email: 'admin@example.com', admin: true });
        const handbook = await stack.addWorkspace(admin, 'handbook');
        await stack.addMember(
            handbook,
            await stack.addUser({ email: 'editor@example.com' }),
            'editor',
        );
        const app = await addApp(stack, { client_name: HOSTILE });
        const visitor = await new Visitor(stack).signIn(admin, '/console/');
        token = (await connectApp(visitor, app)).access_token;
        await fillLedger(stack, handbook, { calls: 1500, days: 20 });
        await untilCounted(stack, handbook);
        await stack.call(token, 'get_page', { workspace_id: 'handbook', path: HOSTILE });

        page = await browser.newPage();
        page.on('console', (message) => complaints.push(message.text()));
        await page.goto(`${stack.url}/console/`);
        await signIn();
    });
    after(async () => {
        await browser.close();
        await stack.stop();
    });

    const press = (name) => page.getByRole('button', { name }).first().click();
    const follow = (name) => page.getByRole('link', { name, exact: true }).first().click();
    async function signIn() {
        await page.getByLabel('Email').fill(admin.email);
        await page.getByLabel('Password').fill(admin.password);
        await press('Sign in');
    }

    async function inspect(name) {
        await page.waitForLoadState();
        for (const [width, colorScheme] of [
            [360, 'dark'],
            [1000, 'light'],
            [1160, 'light'],
        ]) {
            await page.setViewportSize({ width, height: 700 });
            const faults = await page.locator('html').evaluate((html) => ({
                overflows: html.scrollWidth > html.clientWidth,
                clipped: [...html.querySelectorAll('.card.scroll')].some(
                    (list) => list.scrollWidth > list.clientWidth,
                ),
                headings: html.querySelectorAll('h1').length,
                foreign: html.querySelectorAll('script, img, [style]').length,
                unlabelled: [...html.querySelectorAll('input, select, textarea')]
                    .filter((input) => input.checkVisibility())
                    .filter((input) => !input.labels.length && !input.ariaLabel).length,
            }));
            assert.deepEqual(
                faults,
                { overflows: false, clipped: false, headings: 1, foreign: 0, unlabelled: 0 },
                `${name} at ${width} px`,
            );
            if (process.env.SCREENSHOTS) {
                await page.emulateMedia({ colorScheme });
                const path = join(process.env.SCREENSHOTS, `${width}-${name}.png`);
                await page.screenshot({ caret: 'initial', path, fullPage: true });
            }
        }
        assert.deepEqual(complaints, [], name);
    }

    test('a toolset with nothing held shows its name', async () => {
        await stack.engine.reload('[upstream tickets]\nworkspace = handbook\nsocket = none.sock\n');
        await until(async () => (await stack.sql('SELECT FROM added_toolsets')).length);
        await page.goto(`${stack.url}/console/toolsets`);
        assert.ok(await page.getByRole('heading', { name: 'tickets' }).isVisible());
        await stack.engine.reload('');
        await page.goto(`${stack.url}/console/`);
    });

    test('each page fits a phone, labels its fields, and keeps a hostile name as text', async () => {
        for (const name of await page.locator('.menu a').allInnerTexts()) {
            await follow(name);
            await inspect(name);
        }
        for (const [list, name] of [
            ['People', 'person'],
            ['Apps', 'app'],
            ['handbook', 'call'],
        ]) {
            await follow(list);
            await page.locator('tbody a').first().click();
            await inspect(name);
        }
        assert.ok((await page.locator('main').innerText()).includes(HOSTILE));
        await follow('Members');
        await inspect('members');

        const writer = (await stack.addToken(admin, { scope: 'mcp:write' })).token;
        await stack.addPages('handbook', { 'kept.md': '# Kept', 'gone.md': '# Gone' });
        await stack.call(writer, 'delete_page', { workspace_id: 'handbook', path: 'gone' });
        for (const path of ['pages', 'pages/history', 'pages/deleted']) {
            await page.goto(`${stack.url}/console/${path}?workspace=handbook&id=kept`);
            assert.equal(await page.locator('tbody tr').count(), 1, path);
            await inspect(path.replace('/', ' '));
        }
    });

    test('filtering the ledger, and exporting what it shows', async () => {
        await follow('handbook');
        await page.getByLabel('Outcome').selectOption('Refused or failed');
        await press('Filter');
        await page.waitForURL(/not-ok/);
        assert.match(await page.locator('#totals').innerText(), /^66 calls/);
        const [download] = await Promise.all([page.waitForEvent('download'), follow('Export CSV')]);
        assert.equal(download.suggestedFilename(), 'handbook-ledger.csv');
        assert.equal(await download.failure(), null);
    });

    test('making a token, and disconnecting an app', async () => {
        await follow('Personal tokens');
        await press('Make token');
        assert.equal(await statusWith(stack, await page.locator('#secret').innerText()), 200);
        await inspect('new token');
        await follow('Connected apps');
        await press('Disconnect');
        assert.equal(await page.getByRole('status').innerText(), 'Disconnected.');
        assert.equal(await statusWith(stack, token), 401);
    });

    test('scanning the QR code sets up a second factor that signs in', async () => {
        await follow('Password and codes');
        await page.getByLabel('Your password').fill(admin.password);
        await press('Set up');
        const path = join(stack.dir, 'qr.png');
        await page.locator('.qr').screenshot({ caret: 'initial', path });
        await inspect('key');
        const scanned = new URL(
            (await run('zbarimg', ['--quiet', '--raw', '--nodbus', path])).stdout,
        );
        const key = scanned.searchParams.get('secret');
        assert.equal(key, await page.locator('#key').innerText());
        await page.getByLabel('The code that it shows').fill(authenticatorCode(key));
        await press('Turn on');
        await inspect('recovery codes');

        await press('Sign out');
        await signIn();
        await page.getByLabel('Code from').fill(authenticatorCode(key, 1));
        await inspect('code');
        await press('Verify');
        await page.getByRole('heading', { name: 'Connected apps' }).waitFor();
    });

    test('inviting someone, who chooses a password', async () => {
        await follow('People');
        await page.getByLabel('Invite by').fill('viewer@example.com');
        await press('Make invitation link');
        await page.goto(await page.locator('#secret').innerText());
        await inspect('welcome');
        await page.getByLabel('New password').fill(admin.password);
        await page.getByLabel('The same again').fill(admin.password);
        await press('Set password');
        await page.getByRole('heading', { name: 'Your password is set' }).waitFor();
    });
});
