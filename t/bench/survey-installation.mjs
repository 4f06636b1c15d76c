// An installation that has been in use for a while, at the usual size times `scale`.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { startChat } from '../lib/chat.mjs';
import { enterConsole, fillLedger, untilCounted } from '../lib/console.mjs';
import { declarations, toolsets } from '../lib/declarations.mjs';
import { seeded, startStack, until } from '../lib/harness.mjs';
import { ScriptedProvider, section } from '../lib/providers.mjs';
import { RECEIVER_INI, startReceiver } from '../lib/receiver.mjs';
import { addShare, SHARES_INI } from '../lib/shares.mjs';
import { startExamples } from '../lib/sources.mjs';
import { fillViews } from '../lib/views.mjs';
import { bodyOf, HUB, pathOf } from './corpus.mjs';

export const PAGES = 1000;
export const MEDIA = 100;
export const FILES = 500;
const VIEWS = 50_000;
const CALLS = 20_000;
const DIRECTORY_INI = '[directory company]\ndomains = example.com\n';
const SCOPE = [...new Set(declarations.map(({ scope }) => scope))].join(' ');

const table = (count, entry) =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => entry(n)));

export const mediaPathOf = (n) => `images/figure-${n}.png`;
/** A fifth of them share one folder. */
export const filePathOf = (n) => `${n % 5 ? `folder-${n >> 6}` : 'reports'}/file-${n}.csv`;
/** As in survey-fill.sql. */
export const idOf = (kind, n) =>
    createHash('md5')
        .update(kind + n)
        .digest('hex')
        .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

/** Each page has what the tools' examples look for. */
function pagesAt(scale) {
    const ending = (n) =>
        `\n## Install\n\nRun the installer. ![](../${mediaPathOf(n % (MEDIA * scale))})\n`;
    return {
        [`${HUB.path}.md`]: '# Hub\n',
        ...table(PAGES * scale, (n) => [`${pathOf(n)}.md`, bodyOf(n, PAGES * scale) + ending(n)]),
        ...table(MEDIA * scale, (n) => [mediaPathOf(n), `Figure ${n}`]),
    };
}

async function startServers() {
    const outside = await startExamples();
    const receiver = await startReceiver();
    const chat = await startChat();
    const provider = await new ScriptedProvider().start();
    const ini = [
        SHARES_INI,
        outside.ini,
        chat.ini,
        RECEIVER_INI,
        DIRECTORY_INI,
        section('corp', `${provider.url}/corp`),
    ].join('');
    const stack = await startStack({
        release: true,
        ini,
        server: `mcp_toolsets ${toolsets.join(' ')}; location /api/ { mcp_api; }`,
    });
    stack.agent = new Agent({ keepAlive: true });
    await stack.sql(`ALTER SYSTEM SET shared_preload_libraries = 'pg_stat_statements'`);
    await stack.postgres.stop();
    await stack.postgres.start();
    await stack.sql('CREATE SCHEMA survey; CREATE EXTENSION pg_stat_statements SCHEMA survey');
    await stack.ready();
    const stop = () => {
        outside.close();
        receiver.stop();
        chat.stop();
        provider.close();
        return stack.stop();
    };
    return { stack, ini, outside, receiver, chat, stop };
}

async function fill(site, scale) {
    const { stack, outside, receiver } = site;
    const owner = await stack.addUser({ email: 'owner@example.com', admin: true });
    const home = await stack.addWorkspace(owner, 'home');
    const mint = async (resource) =>
        (await stack.addToken(owner, { scope: SCOPE, resource })).token;
    const tokens = { MCP: await mint(stack.resource), REST: await mint(`${stack.url}/api`) };
    const call = (tool, args) => stack.call(tokens.MCP, tool, { workspace_id: 'home', ...args });
    const files = table(FILES * scale, (n) => [filePathOf(n), bodyOf(n, PAGES, 1000)]);
    await addShare(stack, home, 'team', files);
    await stack.addPages(home, pagesAt(scale));
    await stack.cli('field', 'add', 'home', 'renews', '--type', 'date');
    await call('register_webhook', { url: receiver.url, events: ['workspace.indexed'] });
    await stack.sql(`SELECT prepare_ledger(now() - n * interval '1 day')
                     FROM generate_series(0, 90, 8) n`);
    const script = readFileSync(new URL('survey-fill.sql', import.meta.url), 'utf8');
    await stack.sql(script.replaceAll(':scale', scale));
    await fillLedger(stack, home, { calls: CALLS * scale, days: 29 });
    await stack.sql(`UPDATE ledger SET arguments = '{"query":"missing ' || id / 100 || '"}',
                     found_nothing = true WHERE tool = 'search' AND id % 10 = 0`);
    await outside.addTo(stack, home, tokens.MCP);
    await fillViews(stack, home, { views: VIEWS * scale, days: 50, pages: PAGES * scale });
    for (const [at, name] of ['Arrived', 'Installed'].entries()) {
        await call('create_goal', { name, path: `/docs/page-${at + 1}` });
    }
    await untilCounted(stack, home);
    const isIdle = `SELECT count(*) = $1 AND NOT EXISTS (SELECT FROM search_pending WHERE terms = '') AS yes
                    FROM indexed_files WHERE coverage = 'whole'`;
    await until(async () => (await stack.sql(isIdle, [FILES * scale]))[0].yes, 'indexes', 300_000);
    await stack.sql('VACUUM ANALYZE');
    await stack.sql('CHECKPOINT');
    return { owner, home, tokens, call, visitor: await enterConsole(stack, owner) };
}

/** Gives a function that draws numbers from 1 to below `count`, none twice. SEED sets their order. */
function lottery() {
    const random = seeded('survey inputs');
    const drawn = new Set();
    return (kind, count) => {
        const first = random.int(1, count - 1);
        for (let step = 0; step < count - 1; step++) {
            const n = 1 + ((first + step) % (count - 1));
            if (!drawn.has(`${kind} ${n}`)) {
                drawn.add(`${kind} ${n}`);
                return n;
            }
        }
        throw new Error(`every ${kind} has been used`);
    };
}

export async function startInstallation(scale) {
    const site = await startServers();
    const counts = {};
    try {
        return {
            ...site,
            ...(await fill(site, scale)),
            scale,
            draw: lottery(),
            /** 1, 2, 3... for each kind of thing that is made as it is needed. */
            next: (kind) => (counts[kind] = (counts[kind] ?? 0) + 1),
            one: async (sql, ...params) => Object.values((await site.stack.sql(sql, params))[0])[0],
        };
    } catch (error) {
        await site.stop();
        throw error;
    }
}
