/*
 * The black-box harness: a private Postgres, the sanitized engine and stock nginx on loopback.
 * Run one file with `make blackbox T=name`.
 *
 *     import { startStack } from './lib/harness.mjs';
 *     let stack;
 *     before(async () => { stack = await startStack({ tls: true }); });
 *     after(() => stack.stop());
 *
 * stop() fails the file on an nginx alert, a sanitizer report or an unclean exit of the engine.
 *
 * Options, all optional
 *     tls, http2, workers    http2 without tls is cleartext HTTP/2 only
 *     connections            worker_connections, by default 2048
 *     main, http, server     more nginx directives at that level
 *     snippet: false         leave out mcp.conf, and write the locations in `server`
 *     sharedOrigin           for the snippet's mcp_oauth; by default, whether `server` has a location
 *     conf                   the whole nginx.conf; stack.nginx.preamble and .httpPreamble help
 *     publicUrl              mcp_public_url, by default stack.url
 *     rateLimit              for mcp_rate_limit; out of reach by default, and false leaves it unset
 *     ini                    more lines for the engine's file
 *     engine: false, nginx: false    do not start that process (yet)
 *     postgresBin            the folder of another Postgres's programs
 *     release: true          the optimised engine, fsync on, and no access log
 *   main, http, server, conf and ini may be functions of the stack, for its port and paths.
 *
 * Places     stack.url, .mcpUrl, .resource (mcpUrl under publicUrl), .port, .dir (scratch),
 *            .databaseUrl, .engine.socket, .engine.config, .engine.binary
 * Commands   await stack.cli('user', 'list')       stdout; throws unless it exits with 0
 *            await stack.cliJson('token', 'list')  adds --json; an array, one item a line
 *            await stack.tryCli(...)               { code, stdout, stderr }
 *            A last argument { input, env, config } sets stdin, the environment or the INI file.
 *            await stack.sql(text, params)         rows, as the superuser
 *            await stack.postgres.connect()        a pg client of your own, to hold a lock
 * Fixtures   await stack.addUser({ email, password, admin })      { email, password }
 *            await stack.addWorkspace(user, slug)                 { id, slug }
 *            await stack.addMember(workspace, user, role)
 *            await stack.addToken(user, { scope, workspaces, resource, expires })   { id, token }
 *            await stack.addTenant({ scope, pages })   { user, workspace, token, tokenId }
 *            await stack.addPages(workspace, { 'guides/install.md': '# Install' })
 *            await stack.ledger(workspace), await stack.ledger({ user })            rows
 *   Names are made up where left out. A user may be an email, and a workspace a slug.
 * MCP        await stack.rpc(token, method, params, { version, headers, id, path })
 *                a response, with .result and .error; MODERN unless a version is given
 *            await stack.call(token, tool, args, options)
 *                the tool's result, with .text and, where that is JSON, .json; throws if none came
 * HTTP       await stack.http(path, { method, headers, body, chunked, signal })
 *                { status, headers, body, text, json }; sends just what it is given, follows nothing
 *            await stack.raw(bytes)     all that comes back until nginx closes, as text
 *            await stack.connect()      a socket;  stack.connectHttp2()  a session
 *   fetch(), and so the official clients, trust the certificate of a stack with tls.
 * Processes  stack.engine    start() stop() kill() freeze() thaw() log() pid
 *                            reload(ini)   with these lines in place of the option's
 *                            tryStart(config)   { code, stderr } of a start that is to fail
 *                            startActivated() restart()   on an inherited socket
 *            stack.postgres  start() stop() log()
 *            stack.nginx     start() stop() reload(change) test(change) log() accessLog() pid
 *                            workerPids() tolerate(/an alert that the test provokes/)
 *   A change is a whole nginx.conf or options laid over the stack's own. test() gives
 *   { ok, output }. reload() returns once the old workers accept no more.
 *            await stack.ready()             waits until tokens are checked again; start() does not
 *            await stack.addNode(options)    another nginx and engine for the same database and
 *                                            public URL, with all of the above; stopped with the stack
 */
import { webcrypto } from 'node:crypto';

export { launchBrowser } from './browser.mjs';
export { LEGACY, MODERN, rpcRequest } from './mcp.mjs';
export { freePort, run, sleep, until } from './process.mjs';
export { seeded } from './random.mjs';
export { startStack } from './stack.mjs';
export { BUILD, ROOT } from './paths.mjs';

// The official clients expect this global, which Debian's Node 18 lacks.
globalThis.crypto ??= webcrypto;

// A failed hook can leave a server open, and node:test would wait for it for ever.
if (process.env.NODE_TEST_CONTEXT) {
    setTimeout(() => {
        console.error(`${process.argv[1]} did not end in five minutes`);
        process.exit(1);
    }, 300_000).unref();
}
