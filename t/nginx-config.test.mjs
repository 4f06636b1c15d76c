import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { ROOT, startStack } from './lib/harness.mjs';

const MCP = 'location = /mcp { mcp; }';
const DISCOVERY = 'location ^~ /.well-known/oauth- { mcp_discovery; }';
const OAUTH = 'location ^~ /oauth/ { mcp_oauth; }';
const ALL = `${MCP} ${DISCOVERY} ${OAUTH}`;

let stack;
before(async () => {
    stack = await startStack();
});
after(() => stack.stop());

const only = (server) => ({ snippet: false, server });
const beside = (server) => only(`${ALL} ${server}`);
const whole = (rest) => ({ conf: ({ nginx }) => `${nginx.preamble} ${rest}` });
const inHttp = (text) => ({
    conf: ({ nginx }) => `${nginx.preamble} http { ${nginx.httpPreamble} ${text} }`,
});

const SHARED = /shares its origin.*mcp_issuer_url.*mcp_oauth shared_origin;/;
const REFUSED = [
    [
        'no public URL',
        inHttp(`server { listen 127.0.0.1:65000; ${ALL} }`),
        /add a line like "mcp_public_url https:/,
    ],
    ['plain http', { publicUrl: 'http://mcp.example.com' }, /must be https/],
    ['a look-alike of loopback', { publicUrl: 'http://127.0.0.1.example.com' }, /must be https/],
    ['a look-alike of localhost', { publicUrl: 'http://notlocalhost' }, /must be https/],
    ['no scheme', { publicUrl: 'mcp.example.com' }, /must begin with a scheme/],
    ['a path', { publicUrl: 'https://example.com/mcp' }, /no path/],
    ['a query', { publicUrl: 'https://example.com?a' }, /no path or query/],
    ['a variable', { publicUrl: 'https://$host' }, /variable/],
    ['a user', { publicUrl: 'https://me@example.com' }, /no user/],
    ['an accent', { publicUrl: 'https://café.example' }, /punycode/],
    ['a bad port', { publicUrl: 'https://example.com:65536' }, /port must be/],
    ['two public URLs', { server: 'mcp_public_url https://example.com;' }, /is duplicate/],
    ['an http issuer', { server: 'mcp_issuer_url http://example.com;' }, /must be https/],
    ['two issuers', { server: 'mcp_issuer_url https://example.com;' }, /remove one of the two/],
    ['no discovery', only(`${MCP} ${OAUTH}`), /add "location .* mcp_discovery;.*conf:\d+/],
    ['no sign-in', only(`${MCP} ${DISCOVERY}`), /mcp_oauth;.*or .*mcp_issuer_url/],
    ['discovery alone', only(DISCOVERY), /nothing to describe/],
    ['discovery elsewhere', only('location /meta/ { mcp_discovery; }'), /belongs in/],
    ['an answer beside ours', beside('location /a { mcp; return 200; }'), /over by "return"/],
    ['files beside ours', beside('location /a { mcp_api; try_files $uri /b; }'), /by "try_files"/],
    [
        'a workspace that is set too late',
        beside('set $w a; location /a { mcp_auth; mcp_workspace x-$w; if ($args) { set $w b; } }'),
        /runs before the "set"/,
    ],
    ['a rate with no unit', { server: 'mcp_rate_limit 10;' }, /such as "100r\/s"/],
    ['a rate of zero', { server: 'mcp_rate_limit 0r/s;' }, /such as "100r\/s"/],
    ['a misspelt burst', { server: 'mcp_rate_limit 1r/s brust=2;' }, /"burst=N"/],
    ['an exact API location', { server: 'location = /api { mcp_api; }' }, /needs a prefix/],
    ['two resources at one URL', { server: 'location /mcp/ { mcp_api; }' }, /another path/],
    ['mcp_auth for everyone', { server: 'location /a { mcp_auth; }' }, /needs "mcp_workspace"/],
    ['mcp_auth with no URL', { server: 'location ~ /a { mcp_auth; }' }, /needs "resource=URL"/],
    ['an unknown scope', { server: 'location /a { mcp_auth scope=read; }' }, /unknown scope/],
    [
        "mcp_auth with the endpoint's URL",
        { server: ({ url }) => `location /a { mcp_auth resource=${url}/mcp; mcp_workspace a; }` },
        /another path/,
    ],
    [
        'an endpoint under mcp_auth',
        { server: 'location /a { mcp_auth; mcp_workspace a; location /a/b { mcp; } }' },
        /move it out/,
    ],
    ['an unpinned anonymous endpoint', { server: 'mcp_anonymous on;' }, /needs "mcp_workspace"/],
    [
        'a default resource that is none',
        { server: 'mcp_default_resource https://example.com/api;' },
        /not the URL of/,
    ],
    [
        'a console without sign-in',
        only(`mcp_issuer_url https://a.example; ${MCP} ${DISCOVERY} location /c/ { mcp_console; }`),
        /on its own host/,
    ],
    ['a named endpoint', beside('location @mcp { mcp; }'), /fixed path/],
    ['an endpoint outside a location', { server: 'mcp;' }, /not allowed here/],
    ['an OAuth prefix with no slash', only('location /oauth { mcp_oauth; }'), /ends in a slash/],
    ['two OAuth prefixes', beside('location /login/ { mcp_oauth; }'), /keep one/],
    ['a misspelt parameter', only('location /oauth/ { mcp_oauth shared; }'), /"shared_origin"/],
    ['a handler before ours', beside('location /a { empty_gif; mcp; }'), /to itself/],
    ['a handler after ours', beside('location /a { mcp; empty_gif; }'), /to itself/],
    [
        'a handler in an if',
        beside('location /a { mcp; if ($args) { proxy_pass http://127.0.0.1:1; } }'),
        /to itself/,
    ],
    ['a TCP engine', { server: 'mcp_engine 127.0.0.1:9000;' }, /full path of a Unix socket/],
    ['a long socket path', { server: `mcp_engine unix:/${'a'.repeat(120)};` }, /too long/],
    ['a tiny cache', { http: 'mcp_token_cache 8k;' }, /at least \d+k/],
    ['a list with commas', { server: 'mcp_deny_tools put_page, search;' }, /spaces between/],
    ['a tool pattern', { server: 'mcp_deny_tools put_*;' }, /each name in full/],
    ['a wildcard origin', { server: 'mcp_allow_origin https://*.example.com;' }, /wildcard/],
    ['the null origin', { server: 'mcp_allow_origin null;' }, /must begin with a scheme/],
    ['sign-in beside static files', beside('location / { }'), SHARED],
    ['sign-in beside a root', beside('root /srv/www;'), SHARED],
    ['sign-in beside a regex location', beside('location ~ \\.gif$ { empty_gif; }'), SHARED],
    ['sign-in beside an echo', beside('location / { return 200 $args; }'), SHARED],
    [
        'sign-in beside a part-time return',
        beside('location / { if ($args) { return 404; } }'),
        SHARED,
    ],
];

const ACCEPTED = [
    ['no http block', whole('')],
    ['no use of the module', inHttp('')],
    ['localhost', { publicUrl: 'http://localhost:8080' }],
    ['IPv6 loopback', { publicUrl: 'http://[::1]:8080' }],
    ['a host for sign-in alone', only(`${DISCOVERY} ${OAUTH}`)],
    ['an ACME location', beside('location ^~ /.well-known/acme-challenge/ { root /srv/acme; }')],
    ['a catch-all that refuses', beside('root /srv/www; location / { return 404; }')],
    ['a catch-all that redirects', beside('location / { return 301 https://example.com$uri; }')],
    ['a health check', beside('location = /healthz { return 200 ok; }')],
    ['an endpoint that is shut', beside('location /a { mcp; return 503; }')],
    ['another set', beside('set $w a; location /a { mcp_auth; mcp_workspace $w; set $v b; }')],
    ['a protected backend', beside('location /a/ { mcp_auth; mcp_workspace a; empty_gif; }')],
    ['a site that says shared_origin', { sharedOrigin: true, server: 'location / { }' }],
    [
        'the snippet for an existing site',
        only(`mcp_issuer_url https://mcp.example.com;
            include "${ROOT}/ngx_mcp_module/dist/mcp-endpoint.conf";
            location / { }`),
    ],
];

for (const [name, change, message] of REFUSED) {
    test(`nginx -t refuses ${name}, and says how to mend it`, async () => {
        const { ok, output } = await stack.nginx.test(change);
        assert.equal(ok, false);
        assert.match(output, message);
    });
}

for (const [name, change] of ACCEPTED) {
    test(`nginx -t accepts ${name}`, async () => {
        const { ok, output } = await stack.nginx.test(change);
        assert.ok(ok, output);
    });
}

test('each endpoint has its own settings, and a reload changes them', async () => {
    const { user } = await stack.addTenant();
    async function toolsAt(path) {
        const { token } = await stack.addToken(user, { resource: stack.url + path });
        const { result } = await stack.rpc(token, 'tools/list', {}, { path });
        return result.tools.map((tool) => tool.name);
    }
    const all = await toolsAt('/mcp');
    const without = (...names) => all.filter((name) => !names.includes(name));
    assert.ok(['search', 'get_page', 'list_pages', 'put_page'].every((name) => all.includes(name)));

    await stack.nginx.reload({
        server: `mcp_deny_tools search;
            location = /fewer { mcp; mcp_deny_tools get_page; mcp_deny_tools list_pages; }
            location = /core { mcp; mcp_toolsets core; }
            location = /audit { mcp; mcp_audit_mode on; }`,
    });
    assert.deepEqual(await toolsAt('/mcp'), without('search'));
    assert.deepEqual(await toolsAt('/fewer'), without('search', 'get_page', 'list_pages'));
    const core = await toolsAt('/core');
    assert.ok(core.includes('get_info') && !core.includes('get_page'));
    const audit = await toolsAt('/audit');
    assert.ok(audit.includes('get_page') && !audit.includes('put_page'));
});

test('a misspelt name in mcp_deny_tools closes that endpoint, and says why', async () => {
    const { user, token } = await stack.addTenant();
    await stack.nginx.reload({
        server: `location = /typo { mcp; mcp_deny_tools search put_pages; }
            location /api/ { mcp_api; mcp_deny_tools put_pages; }`,
    });
    const typo = await stack.addToken(user, { resource: `${stack.url}/typo` });
    for (const { status, json } of [
        await stack.rpc(typo.token, 'tools/list', {}, { path: '/typo' }),
        await stack.http('/api/openapi.json'),
    ]) {
        assert.equal(status, 503);
        assert.match(json.error_description, /mcp_deny_tools names "put_pages"/);
    }
    assert.match(stack.engine.log(), /typo is closed: .*\\"put_pages\\"/);
    assert.equal((await stack.rpc(token, 'tools/list')).status, 200);
    await stack.nginx.reload();
    await stack.ready();
});

test('the variables say who called what', async () => {
    const { user, token } = await stack.addTenant({ scope: 'mcp:read' });
    await stack.nginx.reload({
        server: 'add_header X-Call "$mcp_user|$mcp_client|$mcp_scope|$mcp_method|$mcp_tool" always;',
    });
    const { headers } = await stack.rpc(token, 'tools/call', { name: 'get_info', arguments: {} });
    const [email, client, scope, ...call] = headers['x-call'].split('|');
    assert.equal(email, user.email);
    assert.notEqual(client, '');
    assert.match(scope, /\bmcp:read\b/);
    assert.deepEqual(call, ['tools/call', 'get_info']);
    assert.equal((await stack.rpc(undefined, 'tools/list')).headers['x-call'], '||||');
});

test('a request fits one block of memory, unless the server has a size or a site of its own', async () => {
    for (const [server, size] of [
        ['', 6400],
        ['request_pool_size 16k;', 16384],
        ['location / { }', 4096],
    ]) {
        const log = `${stack.dir}/allocations-${size}.log`;
        await stack.nginx.reload({ server: `${server} error_log ${log} debug_alloc;` });
        await stack.http('/mcp');
        assert.match(readFileSync(log, 'utf8'), new RegExp(`posix_memalign: \\w+:${size} `));
    }
});
