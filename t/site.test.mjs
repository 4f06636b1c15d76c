/*
 * One nginx that is a balancer, a busy site with our snippet in it, and two more virtual hosts.
 * The balancer ends TLS, and nothing behind it is told so.
 */
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, before, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { certificate } from './lib/certificate.mjs';
import { freePort, launchBrowser, ROOT, rpcRequest, startStack } from './lib/harness.mjs';
import { McpClient } from './lib/mcp.mjs';
import { addApp, decideOn, signInOn, startCallback, startFlow, Visitor } from './lib/oauth.mjs';

const DIST = join(ROOT, 'ngx_mcp_module/dist');
const OTHER = { host: 'other.example.com' };
const SHOP = { host: 'shop.example.com' };
const BASIC = { authorization: `Basic ${Buffer.from('staff:letmein').toString('base64')}` };
const FILES = {
    'index.html': `the app ${'.'.repeat(2000)}`,
    'main.css': 'the style',
    'sorry.html': 'the error page',
    '.env': 'a secret',
    '.well-known/acme-challenge/abc': 'the proof',
    '.htpasswd': 'staff:{PLAIN}letmein\n',
};
const HEADERS = {
    'strict-transport-security': 'max-age=63072000',
    'content-security-policy': "default-src *; style-src 'none'; form-action 'self'",
    'x-frame-options': 'SAMEORIGIN',
    'referrer-policy': 'unsafe-url',
    'cross-origin-opener-policy': 'same-origin',
    'access-control-allow-origin': 'https://partner.example.com',
    'access-control-allow-credentials': 'true',
    'cdn-cache-control': 'max-age=600',
};

let stack, second, front, tenant;

const site = (dir) => `
    root ${dir}/www;
    request_pool_size 8k;
    client_max_body_size 1k;
    auth_basic staff;
    auth_basic_user_file ${dir}/www/.htpasswd;
    set_real_ip_from 127.0.0.1;
    real_ip_header X-Forwarded-For;
    gzip on; gzip_types *; gzip_http_version 1.0; gzip_min_length 1;
    expires 1h;
    ${Object.entries(HEADERS)
        .map(([name, value]) => `add_header ${name} "${value}" always;`)
        .join('\n')}
    error_page 400 403 404 405 413 429 503 /sorry.html;
    location ~ /\\. { deny all; }
    location ~* \\.(css|js|json)$ { try_files $uri =404; }
    location ~ (mcp|oauth|console) { return 200 'a regex'; }
    location ^~ /.well-known/acme-challenge/ { auth_basic off; }
    location / { try_files $uri /index.html; }`;

function conf({ nginx, engine, port, dir }, withModule = true) {
    const { certFile, keyFile } = certificate();
    const snippet = readFileSync(`${DIST}/mcp.conf`, 'utf8');
    const ours = `mcp_public_url ${front.url};
        ${snippet.replace('mcp_oauth;', 'mcp_oauth shared_origin;')}`;
    const neighbours = `
        server {
            listen 127.0.0.1:${port}; server_name ${SHOP.host};
            mcp_public_url https://${SHOP.host}; mcp_issuer_url ${front.url};
            include "${DIST}/mcp-endpoint.conf";
            ${site(dir)}
        }
        server {
            listen 127.0.0.1:${port}; server_name ${OTHER.host};
            mcp_engine unix:${second.engine.socket};
            mcp_public_url https://${OTHER.host};
            include "${DIST}/mcp.conf";
        }`;
    return `${nginx.preamble}
        http {
            ${nginx.httpPreamble}
            mcp_engine unix:${engine.socket};
            mcp_rate_limit 1r/m burst=30;
            server { listen 127.0.0.1:${port}; ${site(dir)} ${withModule ? ours : ''} }
            ${withModule ? neighbours : ''}
            server {
                listen 127.0.0.1:${front.port} ssl;
                ssl_certificate ${certFile}; ssl_certificate_key ${keyFile};
                location / { proxy_pass http://127.0.0.1:${port}; }
            }
        }`;
}

before(async () => {
    front = new McpClient(await freePort(), { tls: true });
    front.resource = `${front.url}/mcp`;
    second = await startStack({ nginx: false });
    stack = await startStack({ conf, publicUrl: front.url });
    for (const [name, content] of Object.entries(FILES)) {
        mkdirSync(dirname(`${stack.dir}/www/${name}`), { recursive: true });
        writeFileSync(`${stack.dir}/www/${name}`, content);
    }
    tenant = await stack.addTenant();
});
after(async () => {
    front.disconnect();
    await stack.stop();
    await second.stop();
});

test('past a site’s password, limits and regexes, a client gets our answers', async () => {
    const refused = await front.rpc(undefined, 'tools/list');
    assert.equal(refused.status, 401);
    const [, url] = refused.headers['www-authenticate'].match(/^Bearer resource_metadata="(.*?)"/);
    assert.equal((await (await fetch(url)).json()).resource, front.resource);
    const { json, headers } = await front.http('/.well-known/oauth-authorization-server');
    assert.equal(json.issuer, front.url);
    assert.equal(headers['access-control-allow-origin'], '*');
    assert.deepEqual([headers['cache-control'], headers.expires], [undefined, undefined]);

    const page = { workspace_id: tenant.workspace.slug, path: 'long', body: 'word '.repeat(5000) };
    assert.equal((await front.call(tenant.token, 'put_page', page)).json.created, true);
    const zipped = await front.rpc(tenant.token, 'tools/list', undefined, {
        headers: { 'accept-encoding': 'gzip' },
    });
    assert.ok(JSON.parse(gunzipSync(zipped.body)).result.tools.length);
    assert.equal(zipped.headers['access-control-allow-origin'], undefined);
    const tooLong = await front.http('/oauth/token', { body: 'x'.repeat(70_000) });
    assert.deepEqual([tooLong.status, tooLong.json.error], [413, 'request_too_large']);
});

test('the console stays behind the site’s password, and names no inner address', async () => {
    assert.match((await front.http('/console/')).headers['www-authenticate'], /^Basic/);
    assert.equal((await front.http('/console', { headers: BASIC })).headers.location, '/console/');
    const { text } = await front.http('/console/', { headers: BASIC });
    assert.ok(text.includes(`action="${front.url}/`), text);
});

test('site-wide headers add to the consent page’s, and replace or loosen none', async () => {
    const flow = startFlow(front, await addApp(front));
    const visitor = await new Visitor(front, BASIC).signIn(tenant.user, flow.path);
    assert.ok([...visitor.cookies.keys()].every((name) => name.startsWith('__Host-')));
    const { headers, text } = await visitor.get(flow.path);
    assert.match(text, /Allow/);
    const names = [...Object.keys(HEADERS), 'cache-control', 'expires'].filter((n) => n in headers);
    assert.deepEqual(Object.fromEntries(names.map((name) => [name, headers[name]])), {
        'strict-transport-security': HEADERS['strict-transport-security'],
        'content-security-policy':
            "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
        'x-frame-options': 'DENY',
        'referrer-policy': 'same-origin',
        'cache-control': 'no-store',
    });
});

test('under those headers, a pop-up in Chromium is styled, connects and keeps its opener', async (t) => {
    const [browser, callback] = await Promise.all([launchBrowser(), startCallback()]);
    t.after(() => Promise.all([browser.close(), callback.close()]));
    const flow = startFlow(front, await addApp(front, { redirect_uris: [callback.url] }));
    const opener = await browser.newPage();
    await opener.goto(callback.url);
    const opened = opener.waitForEvent('popup');
    await opener.evaluate(`void open(${JSON.stringify(front.url + flow.path)})`);
    const popup = await opened;
    await signInOn(popup, tenant.user);
    await popup.waitForFunction('document.styleSheets[0]?.cssRules.length > 0');
    const answer = await decideOn(popup, 'Allow', callback);
    assert.equal(await popup.evaluate('window.opener !== null'), true);
    const { json } = await flow.exchange(answer.get('code'));
    assert.equal((await front.call(json.access_token, 'get_info')).json.endpoint, front.resource);
});

test('a stream’s first event passes gzip and the balancer while the stream is open', async () => {
    const notifications = { toolsListChanged: true };
    const { headers, body } = rpcRequest(tenant.token, 'subscriptions/listen', { notifications });
    const response = await fetch(front.resource, {
        method: 'POST',
        headers,
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(10_000),
    });
    assert.equal(response.headers.get('content-encoding'), 'gzip');
    const reader = response.body.getReader();
    assert.match(Buffer.from((await reader.read()).value).toString(), /acknowledged/);
    await reader.cancel();
});

test('callers behind the balancer are counted by their own addresses', async () => {
    const from = async (address) => {
        const headers = { 'x-forwarded-for': address };
        return (await stack.rpc(undefined, 'tools/list', {}, { headers })).status;
    };
    const statuses = await Promise.all(Array.from({ length: 31 }, () => from('192.0.2.1')));
    assert.equal(statuses.filter((status) => status === 429).length, 1);
    assert.equal(await from('192.0.2.2'), 401);
});

test('each virtual host asks its own engine, and outlives the other’s', async () => {
    const status = async (token, headers) =>
        (await stack.rpc(token, 'tools/list', {}, { headers })).status;
    const mint = async (node, user, { host }) =>
        (await node.addToken(user, { resource: `https://${host}/mcp` })).token;
    const theirs = await mint(second, await second.addUser(), OTHER);
    const forged = await mint(stack, tenant.user, OTHER);
    const shops = await mint(stack, tenant.user, SHOP);
    for (const [token, expected] of [
        [tenant.token, [200, 401, 401]],
        [shops, [401, 200, 401]],
        [theirs, [401, 401, 200]],
        [forged, [401, 401, 401]],
    ]) {
        assert.deepEqual(
            await Promise.all([{}, SHOP, OTHER].map((h) => status(token, h))),
            expected,
        );
    }
    await second.engine.stop();
    assert.deepEqual([await status(theirs, OTHER), await status(tenant.token)], [503, 200]);
});

test('the site answers exactly as it does without the module', async () => {
    const paths = ['/', '/users/7', '/main.css', '/none.js', '/.env', '/mcp/x', '/my-oauth'];
    paths.push('/.well-known/acme-challenge/abc', '/.well-known/security.txt');
    const requests = [{}, { headers: BASIC }, { headers: BASIC, body: 'x'.repeat(2000) }];
    requests.push({
        headers: { ...BASIC, 'accept-encoding': 'gzip', origin: 'https://a.example' },
    });
    async function survey() {
        const answers = [];
        for (const [path, request] of paths.flatMap((p) => requests.map((r) => [p, r]))) {
            const { status, headers, text } = await front.http(path, request);
            answers.push({
                path,
                status,
                text,
                ...headers,
                date: 0,
                expires: 'expires' in headers,
            });
        }
        return answers;
    }
    const beside = await survey();
    for (const text of [
        FILES['index.html'],
        'the style',
        'the error page',
        'the proof',
        'a regex',
    ]) {
        assert.ok(
            beside.some((answer) => answer.text === text),
            text,
        );
    }
    await stack.nginx.reload(conf(stack, false).replace(/(load_module|mcp_\w+) .*;/g, ''));
    assert.deepEqual(await survey(), beside);
});
