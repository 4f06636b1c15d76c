/* Each test breaks one thing, and the doctor must blame that and nothing else. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { after, before, test } from 'node:test';
import { certificate } from './lib/certificate.mjs';
import { freePort, startStack, until } from './lib/harness.mjs';

const MCP = 'location = /mcp { mcp; }';
const DISCOVERY = 'location ^~ /.well-known/oauth- { mcp_discovery; }';
const OAUTH = 'location ^~ /oauth/ { mcp_oauth shared_origin; }';
const ALL = `${MCP} ${DISCOVERY} ${OAUTH}`;

let stack, admin;
const urls = {};

/* Each is a server of its own. `balancer` puts a proxy with these directives in front of it. */
const SITES = {
    'a password': { server: `${ALL} auth_basic x; auth_basic_user_file /dev/null;` },
    'a deny rule': { server: `${ALL} deny all;` },
    'a redirect': { server: `${ALL} return 301 https://www.example.com$request_uri;` },
    'a catch-all': { server: "location / { return 200 'the app'; }" },
    'another public URL': { publicUrl: 'https://mcp.example.com' },
    'a dot-file rule': { server: `${ALL.replace('^~ /.', '/.')} location ~ /\\. { deny all; }` },
    'a guarded token endpoint': { server: ALL.replace('shared_origin;', '$& deny all;') },
    'an issuer with another name': {
        server: () => `${MCP} ${DISCOVERY} mcp_issuer_url ${urls['another public URL']};`,
    },
    'an issuer with no sign-in pages': {
        server: () => `${MCP} ${DISCOVERY} mcp_issuer_url ${urls['a separate issuer']};`,
    },
    'another socket': { server: () => `${ALL} mcp_engine unix:${stack.dir}/none.sock;` },
    'a misspelt denial': { server: `${ALL} mcp_deny_tools put_pgae;` },
    'a hidden challenge': { balancer: 'proxy_hide_header WWW-Authenticate;' },
    'a dropped Authorization': { balancer: 'proxy_set_header Authorization "";' },
    'a dropped Mcp-Method': { balancer: 'proxy_set_header Mcp-Method "";' },
    'a buffering balancer': { balancer: 'proxy_ignore_headers X-Accel-Buffering;' },
    'a caching balancer': {
        balancer: `proxy_cache answers; proxy_cache_methods POST; proxy_cache_valid 200 1m;
            proxy_cache_key $uri$http_mcp_method; proxy_ignore_headers Cache-Control;`,
    },

    'a balancer': { balancer: 'gzip on; gzip_types *;' },
    'a separate issuer': { server: () => `${MCP} ${DISCOVERY} mcp_issuer_url ${stack.url};` },
    'an endpoint at the root': { server: ALL.replace('/mcp', '/'), path: '' },
    'a regex endpoint': {
        server: `${DISCOVERY} ${OAUTH} location ~ ^/(\\w+)/mcp$ { mcp; mcp_workspace $1; }`,
        path: '/docs/mcp',
    },
    'an anonymous endpoint': { server: `${ALL} mcp_workspace docs; mcp_anonymous on;` },
    'an endpoint without get_info': { server: `${ALL} mcp_toolsets pages;` },
};

const FAULTS = [
    ['a password', 'challenge', /asks for a password.*`auth_basic off;` to `location = \/mcp/],
    ['a deny rule', 'challenge', /answers 403.*`allow all;`/],
    ['a redirect', 'challenge', /redirect to https:\/\/www.example.com\/mcp.*`return`/],
    ['a catch-all', 'challenge', /answers 200.*add `location = \/mcp { mcp; }`/],
    ['another public URL', 'challenge', /is https:\/\/mcp.example.*`mcp_public_url http:\/\/127/],
    ['a dot-file rule', 'resource', /answers 403.*`location \^~ \/.well-known\/oauth- /],
    ['a guarded token endpoint', 'sign-in', /token answers 403.*`location \^~ \/oauth\/ {/],
    ['an issuer with another name', 'issuer', /is https:\/\/mcp.example.com,.*`mcp_issuer_url`/],
    ['an issuer with no sign-in pages', 'issuer', /no sign-in pages.*`mcp_issuer_url`/],
    ['another socket', 'link', /503.*`mcp_engine unix:.*engine\/socket;`/],
    ['a misspelt denial', 'call', /put_pgae.*`mcp_deny_tools`/],
    ['a hidden challenge', 'challenge', /no WWW-Authenticate.*`proxy_hide_header/],
    ['a dropped Authorization', 'link', /does not arrive.*`proxy_set_header Authorization`/],
    ['a dropped Mcp-Method', 'call', /Mcp-Method.*every Mcp-\* header/],
    ['a buffering balancer', 'stream', /buffers.*`proxy_buffering off;`/],
    ['a caching balancer', 'revocation', /replays.*`proxy_cache off;`/],
];

async function serverBlocks() {
    const blocks = [`proxy_cache_path ${stack.dir}/cache keys_zone=answers:64k;`];
    const ports = new Set();
    while (ports.size < Object.keys(SITES).length) {
        ports.add(await freePort());
    }
    Object.keys(SITES).forEach((name, i) => (urls[name] = `http://127.0.0.1:${[...ports][i]}`));
    for (const [name, { server = ALL, publicUrl, balancer }] of Object.entries(SITES)) {
        const outer = urls[name].replace('http://', '');
        const inner = `unix:${stack.dir}/inner${blocks.length}.sock`;
        blocks.push(`server { listen ${balancer ? inner : outer};
            mcp_public_url ${publicUrl ?? urls[name]}; ${stack.expand(server)} }`);
        if (balancer) {
            blocks.push(
                `server { listen ${outer}; location / { proxy_pass http://${inner}; ${balancer} } }`,
            );
        }
    }
    return blocks.join('\n');
}

before(async () => {
    stack = await startStack({ tls: true });
    admin = await stack.addUser({ admin: true });
    await stack.addWorkspace(admin, 'docs');
    await stack.cli('workspace', 'set', 'docs', '--public');
    await stack.nginx.reload({ http: await serverBlocks() });
    await until(async () => {
        const [{ endpoints }] = await stack.sql('SELECT endpoints FROM settings');
        return endpoints.length > 1;
    });
});
after(() => stack.stop());

const trusting = () => ['--ca-file', certificate().certFile];
const urlOf = (name) => urls[name] + (SITES[name].path ?? '/mcp');

/** The findings by check. No run may leave a live token behind, or print one. */
async function doctor(url = stack.mcpUrl, { flags = trusting(), ...options } = {}) {
    const { code, stdout, stderr } = await stack.tryCli('doctor', url, '--json', ...flags, options);
    assert.equal(stderr, '');
    assert.doesNotMatch(stdout, /[0-9a-f]{96}/);
    assert.deepEqual(await stack.sql('SELECT FROM grants WHERE ended_at IS NULL'), []);
    const findings = stdout.trim().split('\n').map(JSON.parse);
    const failed = findings.filter(({ status }) => status === 'failed');
    assert.equal(code, failed.length ? 1 : 0);
    return { failed, ...Object.fromEntries(findings.map((finding) => [finding.check, finding])) };
}

function assertBlames({ failed }, checks, words) {
    assert.equal(failed.map(({ check }) => check).join(' '), checks, JSON.stringify(failed));
    assert.match(`${failed[0].detail} ${failed[0].fix}`, words);
}

function configWith(change) {
    const config = `${stack.dir}/changed.ini`;
    writeFileSync(config, change(readFileSync(stack.engine.config, 'utf8')));
    return config;
}

async function listening(t, server) {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close());
    return `127.0.0.1:${server.address().port}`;
}

test('a sound node passes, with a token that could do little and is revoked', async () => {
    const lines = (await stack.cli('doctor', stack.mcpUrl, ...trusting())).trim().split('\n');
    assert.equal(lines.length, 20);
    assert.deepEqual(
        lines.filter((line) => !line.startsWith('ok ')),
        ['skipped  proxy       none is set', 'skipped  providers   none is set'],
    );
    const grants = await stack.sql(`
        SELECT scope, resource, extract(epoch FROM expires_at - created_at)::int AS seconds,
               ended_at IS NOT NULL AS ended, (SELECT count(*)::int FROM grant_workspaces) AS spaces
        FROM grants`);
    assert.deepEqual(grants, [
        { scope: 'mcp:use', resource: stack.mcpUrl, seconds: 60, ended: true, spaces: 0 },
    ]);
});

for (const name of Object.keys(SITES).slice(FAULTS.length)) {
    test(`${name} passes`, async () => {
        const { failed, stream, 'sign-in': signIn } = await doctor(urlOf(name));
        assert.deepEqual([failed, stream.status, signIn.status], [[], 'ok', 'ok']);
    });
}

for (const [name, check, words] of FAULTS) {
    test(`${name} fails the ${check} check`, async () => {
        assertBlames(await doctor(urlOf(name)), check, words);
    });
}

test('a certificate that is not trusted, and a port with the wrong or no protocol', async () => {
    const { code, stdout } = await stack.tryCli('doctor', stack.mcpUrl);
    assert.equal(code, 1);
    assert.match(stdout, /^FAILED +connection .*certificate.*\n +fix: +`ssl_certificate`/m);
    assertBlames(await doctor(stack.mcpUrl.replace('https', 'http')), 'challenge', /use https/);
    const plain = urlOf('a balancer').replace('http', 'https');
    assertBlames(await doctor(plain), 'connection', /`listen PORT ssl;`/);
    assertBlames(await doctor(`http://127.0.0.1:${await freePort()}/mcp`), 'connection', /start/);
});

test('a look-alike gets no token, leads to no other host, and cannot write to the terminal', async (t) => {
    const elsewhere = await listening(t, createTcpServer(assert.fail));
    const host = await listening(
        t,
        createServer(({ method, headers }, response) => {
            const [metadata, resource] = ['/.well-known/oauth-protected-resource/mcp', '/mcp'].map(
                (path) => `http://${host}${path}`,
            );
            const body = { resource, authorization_servers: [`http://${elsewhere}/\x1b[2J`] };
            response
                .writeHead(method === 'GET' ? 200 : 401, {
                    'www-authenticate': `Bearer resource_metadata="${metadata}"`,
                })
                .end(JSON.stringify({ ...body, error: headers.authorization && 'invalid_token' }));
        }),
    );
    const count = () => stack.sql('SELECT count(*) FROM grants');
    const made = await count();
    const findings = await doctor(`http://${host}/mcp`);
    assertBlames(findings, 'token', /no token is sent/);
    assert.deepEqual(await count(), made);
    assert.equal(findings.issuer.status, 'skipped');
    assert.ok(findings.issuer.detail.includes('[2J') && !findings.issuer.detail.includes('\x1b'));
});

test('the proxy is asked for nothing, and its password is not shown', async (t) => {
    const heard = [];
    const proxy = createTcpServer((socket) => {
        heard.push('a connection');
        socket.on('data', (bytes) => heard.push(String(bytes)));
    });
    const host = await listening(t, proxy);
    const via = (address) =>
        configWith((text) => `${text}[outbound]\nproxy = http://me:hunter2@${address}\n`);
    const env = { https_proxy: `http://${host}`, no_proxy: '', NO_PROXY: '' };
    const sound = await doctor(stack.mcpUrl, { config: via(host), env });
    assert.deepEqual([sound.failed, sound.proxy.status, heard], [[], 'ok', ['a connection']]);
    const broken = await doctor(stack.mcpUrl, { config: via(`127.0.0.1:${await freePort()}`) });
    assertBlames(broken, 'proxy', /`proxy` under \[outbound\]/);
    assert.doesNotMatch(JSON.stringify([sound, broken]), /hunter2/);
});

test('with no settings or no database, the client’s path is still walked', async () => {
    const lost = await doctor(stack.mcpUrl, { config: `${stack.dir}/none.ini` });
    assertBlames(lost, 'settings', /none.ini.*--config/);
    const config = configWith((text) => text.replace(/^url = .*/m, `url = host=${stack.dir}`));
    const down = await doctor(stack.mcpUrl, { config });
    assertBlames(down, 'database', /`url` under \[database\]/);
    for (const findings of [lost, down]) {
        assert.deepEqual([findings['sign-in'].status, findings.token.status], ['ok', 'skipped']);
    }
});

test('a schema of another version', async (t) => {
    await stack.sql("INSERT INTO schema_migrations (name, digest) VALUES ('999_later', '')");
    t.after(() => stack.sql("DELETE FROM schema_migrations WHERE name = '999_later'"));
    assertBlames(await doctor(), 'migrations', /newer/);
});

test('more processes than Postgres has connections for', async () => {
    const config = configWith((text) => text.replace('[engine]', '$&\nprocesses = 4'));
    assertBlames(
        await doctor(undefined, { config }),
        'capacity',
        /allows 147.*takes 150: 4 x 37.*max_connections.* by 3/,
    );
});

test('a clock that differs from Postgres’s', async (t) => {
    await stack.sql(`CREATE FUNCTION public.statement_timestamp() RETURNS timestamptz
                     RETURN now() + interval '5 minutes 0.5 seconds'`);
    await stack.sql('ALTER ROLE ngx_mcp SET search_path = public, pg_catalog');
    t.after(() => stack.sql('ALTER ROLE ngx_mcp RESET search_path'));
    assertBlames(await doctor(), 'clock', /\d{3} s behind Postgres.*set-ntp/);
});

test('a socket at which something else listens', async (t) => {
    const path = `${stack.dir}/other.sock`;
    const other = createTcpServer((socket) => socket.once('data', () => socket.end('no')));
    await once(other.listen(path), 'listening');
    t.after(() => other.close());
    const config = configWith((text) => text.replace(stack.engine.socket, path));
    assertBlames(await doctor(stack.mcpUrl, { config }), 'socket', /not this version.*restart/);
});

test('a socket that anyone may open', async (t) => {
    chmodSync(stack.engine.socket, 0o666);
    t.after(() => chmodSync(stack.engine.socket, 0o660));
    assertBlames(await doctor(), 'socket', /any user.*chmod 660/);
});

test('a key file that anyone may read', async (t) => {
    chmodSync(stack.engine.keyFile, 0o644);
    t.after(() => chmodSync(stack.engine.keyFile, 0o600));
    assertBlames(await doctor(), 'key', /every user.*mode 600/);
});

test('a person who does not exist, and paused connections', async (t) => {
    const flags = [...trusting(), '--user', 'nobody@example.com'];
    assertBlames(await doctor(stack.mcpUrl, { flags }), 'token', /nobody@example.com.*--user/);
    await stack.sql('UPDATE settings SET connected_apps = false');
    t.after(() => stack.sql('UPDATE settings SET connected_apps = true'));
    assertBlames(await doctor(), 'call', /paused.*connected_apps on/);
});

test('a URL that no client would use is refused before anything is sent', async () => {
    for (const url of ['127.0.0.1/mcp', `${stack.mcpUrl}?a=b`]) {
        const { code, stdout } = await stack.tryCli('doctor', url);
        assert.deepEqual([code, stdout], [2, '']);
    }
});

test('an engine that has stopped', async () => {
    await stack.engine.stop();
    assertBlames(await doctor(), 'socket link', /no engine listens.*`ngx-mcp serve`/);
});
