// Every tool, through MCP and REST, with its declaration's example turned to unused things.
import { declarations, isRestOnly } from '../lib/declarations.mjs';
import { rest } from '../lib/rest.mjs';
import { bodyOf, HUB } from './corpus.mjs';
import * as fresh from './survey-inputs.mjs';
import { PAGES } from './survey-installation.mjs';

const COVERS_ALL = ['run_docs_analyze', 'get_links, of the workspace'];

const named = (ending) => (site) => fresh.name(site) + ending;
const question = (site) => `How do I ${fresh.word(site)} the ${fresh.word(site)}?`;
const newPage = (site) => ({ path: fresh.name(site), body: bodyOf(site.next('body'), PAGES) });

/** By the value in an example. */
const VALUES = {
    'guides/install': fresh.page,
    guides: (site) => `part-${site.next('folder') % 10}`,
    'setup/install': fresh.name,
    'images/logo.png': fresh.media,
    'brand/logo.png': named('.png'),
    'reports/q1.csv': fresh.file,
    'contracts/lease.pdf': fresh.file,
    'reports/q3.pdf': fresh.fileToShare,
    'reports/notes.txt': named('.txt'),
    'reports/2026': fresh.name,
    'q1.csv': named('.csv'),
    'q1-copy.csv': named('.csv'),
    '2026-q1.csv': named('.csv'),
    '/docs/install': fresh.sitePath,
    'How do I install it?': question,
    'supplier contract renewal': question,
};

/** By tool: what is laid over its example. */
const CHANGES = {
    put_page: newPage,
    write_docs: (site) => ({ files: Array.from({ length: 5 }, () => newPage(site)) }),
    async connect_source({ stack, outside }) {
        await stack.sql(`DELETE FROM sources WHERE name = 'guides'`);
        return outside.arguments.connect_source;
    },
    create_issue: () => ({ source: 'handbook' }),
    create_workspace: (site) => ({ name: fresh.name(site) }),
    create_goal: (site) => ({ name: fresh.name(site) }),
    create_funnel: (site) => ({ name: fresh.name(site) }),
    delete_goal: async (site) => ({ name: await fresh.goal(site) }),
    async get_visitor_activity(site) {
        const { visitors } = (await site.call('get_top_visitors', {})).json;
        return { visitor: visitors[site.next('visitor') % visitors.length].visitor };
    },
    get_run: (site) => ({ run_id: fresh.run(site) }),
    cancel_run: async (site) => ({ run_id: await fresh.workingRun(site) }),
    fetch_url: ({ outside }) => outside.arguments.fetch_url,
    unregister_webhook: async (site) => ({ webhook_id: await fresh.newWebhook(site) }),
    replay_webhook_delivery: async (site) => ({ delivery_id: await fresh.delivery(site) }),
};

/** Other ways to call a tool, which take another path through it. */
const VARIANTS = [
    ['get_page', 'a missing page', (site) => ({ path: `${fresh.page(site)}x` })],
    ['get_history', 'of the workspace', () => ({})],
    ['get_history', 'a long one', () => ({ path: HUB.path })],
    ['get_links', 'of the workspace', () => ({})],
    ['get_links', 'of a hub', () => ({ path: HUB.path })],
    ['list_pages', 'all', () => ({})],
    ['search', 'a typo', (site) => ({ query: `${fresh.word(site)}q` })],
    ['search', 'in a folder', (site) => ({ query: question(site), under: 'part-3' })],
    ['list_share_requests', 'pending', () => ({ status: 'pending' })],
    ['list_webhook_deliveries', 'all', () => ({})],
];

async function exampleFor(site, tool) {
    const args = {};
    for (const [name, value] of Object.entries(tool.example)) {
        // No example's address is ever called.
        const make = /^https:/.test(value) ? fresh.hookUrl : VALUES[value];
        args[name] = make ? await make(site) : value;
    }
    return { ...args, ...(await CHANGES[tool.name]?.(site)) };
}

const SENDERS = {
    async MCP({ stack, tokens }, name, args) {
        const { isError, text } = await stack.call(tokens.MCP, name, args);
        return isError && text;
    },
    async REST({ stack, tokens }, name, args) {
        const { status, text } = await rest(stack, tokens.REST, name, args);
        return status >= 400 && text;
    },
};

/** A change to a closed site waits for an owner. */
async function approveAccess(site, surface, args) {
    const closed = { workspace: 'home', access: 'password', password: fresh.email(site) };
    await site.visitor.act('site/access', closed);
    const asked = await SENDERS[surface](site, 'update_access', args);
    await site.visitor.act('approval/approve', fresh.queryOf(JSON.parse(asked).url));
}

function operation(surface, tool, name, argumentsFor) {
    const place = tool.workspace !== false && { workspace_id: 'home' };
    const startsRun = tool.name.startsWith('run_');
    return {
        surface,
        name: startsRun ? `${name}, to its end` : name,
        reads: tool.effect === 'read',
        coversAll: COVERS_ALL.includes(name),
        async prepare(site) {
            const args = { ...place, ...(await argumentsFor(site, tool)) };
            if (tool.name === 'update_access') {
                await approveAccess(site, surface, args);
            }
            return args;
        },
        async perform(site, args) {
            const problem = await SENDERS[surface](site, tool.name, args);
            if (startsRun) {
                await fresh.untilRunsEnd(site);
            }
            return problem;
        },
    };
}

export const TOOLS = declarations.flatMap((tool) => [
    ...(isRestOnly(tool) ? ['REST'] : ['MCP', 'REST']).map((surface) =>
        operation(surface, tool, tool.name, exampleFor),
    ),
    ...VARIANTS.filter(([name]) => name === tool.name).map(([name, what, args]) => ({
        ...operation('MCP', tool, `${name}, ${what}`, args),
        ...(what === 'a missing page' && {
            perform: async (site, given) =>
                !(await SENDERS.MCP(site, name, given)) && 'It was found.',
        }),
    })),
]);
