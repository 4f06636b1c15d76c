import { readFileSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { freePort, ROOT, startStack } from '../lib/harness.mjs';
import { McpClient } from '../lib/mcp.mjs';
import { BUN } from '../lib/paths.mjs';
import { Daemon } from '../lib/process.mjs';
import { makePages } from './pages.mjs';

const KEEP_ALIVE = 'keepalive_requests 100000000;';

export const PROXYING = 'proxy_http_version 1.1; proxy_set_header Connection "";';
export const OURS = 'ngx_mcp';

/** The release build, with the pages that every server reads. */
export async function startSite(workers) {
    const stack = await startStack({ release: true, workers, http: KEEP_ALIVE });
    stack.agent = new Agent({ keepAlive: true });
    const pages = makePages();
    const files = Object.fromEntries(pages.map(({ path, body }) => [`${path}.md`, body]));
    const tenant = await stack.addTenant({ pages: files });
    await stack.sql(readFileSync(join(ROOT, 't/bench/peer/pages.sql'), 'utf8'));
    await stack.sql('INSERT INTO peer_pages SELECT $1, * FROM unnest($2::text[], $3::text[])', [
        tenant.workspace.id,
        pages.map(({ path }) => path),
        pages.map(({ body }) => body),
    ]);
    await stack.sql('VACUUM ANALYZE');
    const { tools } = (await stack.rpc(tenant.token, 'tools/list')).result;
    return { stack, workers, pages, tools, ...tenant };
}

/** Another stock nginx, with as many workers as ours, around the given http directives. */
function startNginx({ stack, workers }, directives) {
    return stack.addNode({
        engine: false,
        conf: (node) => `${node.nginx.preamble} worker_processes ${workers};
            http { ${node.nginx.httpPreamble} ${KEEP_ALIVE} ${directives(node)} }`,
    });
}

/** An nginx that gives our answer to server/discover, and does nothing else. */
async function startParrot(site, address) {
    const { text } = await site.stack.rpc(site.token, 'server/discover', {}, { id: 0 });
    return startNginx(
        site,
        ({ port }) => `server {
            listen ${address ?? `127.0.0.1:${port}`};
            default_type application/json;
            return 200 '${text.replace(/['\\]/g, '\\$&')}';
        }`,
    );
}

async function startBackend(site) {
    const socket = `unix:${site.stack.dir}/backend.sock`;
    const node = await startParrot(site, socket);
    const upstream = `upstream backend { server ${socket}; keepalive 128; ${KEEP_ALIVE} }`;
    return { upstream, pid: node.nginx.pid };
}

/** An nginx that gives a fixed answer, for whatever proxies. */
export const backendOf = (site) => (site.backend ??= startBackend(site));

async function startProxy(site, access = '') {
    const backend = await backendOf(site);
    const front = await startNginx(
        site,
        ({ port, dir }) => `${backend.upstream}
            proxy_cache_path ${dir}/tokens keys_zone=tokens:1m;
            server {
                listen 127.0.0.1:${port};
                ${PROXYING}
                location / { ${access} proxy_pass http://backend; }
                location = /check {
                    internal;
                    proxy_pass http://backend;
                    proxy_cache tokens;
                    proxy_cache_key $http_authorization;
                    proxy_cache_valid 200 1h;
                    proxy_pass_request_body off;
                    proxy_set_header Content-Length "";
                }
            }`,
    );
    return { client: front, processes: { nginx: [front.nginx.pid], backend: [backend.pid] } };
}

const startRefuser = (site) =>
    startNginx(
        site,
        ({ port }) => `server { listen 127.0.0.1:${port}; location = /mcp { return 401; } }`,
    );

const nginxAlone = (node) => ({ client: node, processes: { nginx: [node.nginx.pid] } });

async function startPeer({ stack, tools }, tuned, upstream) {
    const port = await freePort();
    const settings = join(stack.dir, `peer-${port}.json`);
    writeFileSync(
        settings,
        JSON.stringify({ port, tools, tuned, upstream, url: stack.databaseUrl }),
    );
    const args = ['--pdeathsig', 'KILL', BUN, join(ROOT, 't/bench/peer/server.mjs'), settings];
    const daemons = [];
    for (let index = 0; index < availableParallelism(); index++) {
        const daemon = new Daemon('the peer', `${settings}.${index}.log`);
        daemons.push(daemon);
        await daemon.launch('setpriv', args, () => daemon.log().includes('listening'), {
            NODE_ENV: 'production',
            DO_NOT_TRACK: '1',
        });
    }
    return {
        client: new McpClient(port, {}),
        processes: { peer: daemons.map(({ pid }) => pid), Postgres: [stack.postgres.pid] },
        stop: () => Promise.all(daemons.map((daemon) => daemon.end('SIGKILL', 'SIGKILL'))),
    };
}

const serverOf = (node) => ({
    client: node,
    processes: {
        nginx: [node.nginx.pid],
        engine: [node.engine.pid],
        Postgres: [node.postgres.pid],
    },
});

/** ngx_mcp once more, on the same database, with other options. */
export async function startNode({ stack }, options) {
    const node = await stack.addNode(options);
    return { ...serverOf(node), stop: () => node.engine.stop() };
}

/** Each gives { client, processes, stop? }. What a stack started ends with the stack. */
export const SERVERS = {
    [OURS]: ({ stack }) => serverOf(stack),
    plain: ({ stack }) => serverOf(stack),
    'one token': (site) => SERVERS[OURS](site),
    'server-filesystem': (site) => SERVERS[OURS](site),
    'no flood': (site) => SERVERS[OURS](site),
    peer: (site) => startPeer(site, false),
    'tuned peer': (site) => startPeer(site, true),
    'SDK proxy': (site) => startPeer(site, false, site.upstream.url),
    'tuned SDK proxy': (site) => startPeer(site, true, site.upstream.url),
    proxy_pass: startProxy,
    auth_request: (site) => startProxy(site, 'auth_request /check;'),
    'return 200': async (site) => nginxAlone(await startParrot(site)),
    'return 401': async (site) => nginxAlone(await startRefuser(site)),
};
