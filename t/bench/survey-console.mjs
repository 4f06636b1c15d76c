// Every page and form in the console's route table.
import { consoleRoutes, problemOf } from '../lib/console.mjs';
import { until } from '../lib/harness.mjs';
import { formOf } from '../lib/oauth.mjs';
import { HUB } from './corpus.mjs';
import { ACCOUNT_FIELDS } from './survey-account.mjs';
import * as fresh from './survey-inputs.mjs';

const NO_SCRUB = 'SELECT count(*) = 0 FROM ledger_scrubs, pg_sleep(0.1) WHERE is_main';

const withId = (make, more) => async (site) => ({ id: await make(site), ...more });
const aPage = (more) => withId(fresh.page, more);
const aPerson = (more) => withId((site) => fresh.person(site).id, more);
const theHub = (more) => () => ({ id: HUB.path, ...more });
const theApp = (more) => () => ({ id: fresh.BUSIEST_APP, ...more });
const aSearch = (site) => ({ q: fresh.name(site) });
const aSource = async ({ one }) => ({
    source: await one(`SELECT id FROM sources WHERE name = 'handbook'`),
});
const micros = (column) => `(extract(epoch FROM ${column}) * 1000000)::bigint`;

async function ownConnection({ one }) {
    const sql = `SELECT g.id FROM grants g JOIN users u ON u.id = user_id
                 WHERE is_admin AND ended_at IS NULL AND resource = 'http://127.0.0.1/mcp' LIMIT 1`;
    return { connection: await one(sql) };
}

const aCall = (site) =>
    site.one(
        `SELECT ${micros('at')} || '_' || id FROM ledger
         WHERE workspace_id = $1 AND tool = 'get_page' ORDER BY at OFFSET $2 LIMIT 1`,
        site.home.id,
        site.draw('call', 1000),
    );

const aDeletedPage = ({ one }) =>
    one(`SELECT '/' || ${micros('deleted_at')} || '/' || path FROM deleted_pages LIMIT 1`);

async function approvedRequest(site) {
    const id = await fresh.shareRequest(site);
    await site.visitor.act('sharing/approve', { workspace: 'home', id, days: 7 });
    return id;
}

async function aDownload(site) {
    const file = { share: 'team', path: `${fresh.name(site)}.bin` };
    await site.call('create_file', { ...file, content: 'AAECAw==', base64: true });
    return fresh.queryOf((await site.call('read_file', file)).text);
}

async function aSharedLink(site) {
    await approvedRequest(site);
    return fresh.queryOf((await site.call('list_share_requests', { limit: 1 })).text);
}

async function aSharedFile(site) {
    const id = await approvedRequest(site);
    const sql = 'UPDATE share_requests SET people = jsonb_build_array($2::text) WHERE id = $1';
    await site.stack.sql(sql, [id, site.owner.email]);
    return id;
}

const shownForm = async ({ visitor }, path, action, query) =>
    formOf(await visitor.open(path, { workspace: 'home', ...query }), action);

/** The tool waits for approval only for this one call. */
async function anApproval({ stack, ini, call, ...site }) {
    await stack.sql(`DELETE FROM approvals WHERE tool = 'append_page'`);
    await stack.engine.reload(`${ini}[approvals]\ntools = append_page\n`);
    const asked = await call('append_page', { path: fresh.page(site), text: 'More.' });
    await stack.engine.reload(ini);
    return fresh.queryOf(asked.json.url);
}

async function aRunThatWrote(site) {
    const calls = [1, 2, 3].map(() => ['append_page', { path: fresh.page(site), text: 'More.' }]);
    site.chat.script({ calls });
    const { run_id } = (await site.call('run_docs_manage', { instructions: 'Add to them.' })).json;
    await fresh.untilRunsEnd(site);
    return run_id;
}

async function anAgent(site) {
    await site.stack.sql('DELETE FROM subscribers WHERE id IN (SELECT id FROM agents)');
    await site.call('enable_agent', { name: fresh.name(site), kind: 'analyze', schedule: '1d' });
    return shownForm(site, 'agents', 'agents/adopt');
}

async function chatHooks(site) {
    await site.call('set_chat_hooks', { pre_url: await fresh.hookUrl(site) });
    return shownForm(site, 'agents', 'chat-hooks/adopt');
}

/** A copy of a mirror, with its items. */
const aMirror = async (site) => ({
    source: await site.one(
        `WITH added AS (
             INSERT INTO sources (id, workspace_id, name, url, scope, adopted_by, mirror_to, run, found)
             SELECT gen_random_uuid(), workspace_id, $1, $2, $2, adopted_by, $1, run, found FROM sources
             WHERE name = 'site-1' RETURNING id, name
         ), items AS (
             INSERT INTO source_items (source_id, key, run, place, is_listing, is_pending)
             SELECT id, n, 1, n, false, false FROM added, generate_series(1, 500) n
         ) SELECT name FROM added`,
        fresh.name(site),
        `${site.receiver.url}/${fresh.name(site)}`,
    ),
});

async function aMirroredRepository(site) {
    await site.stack.sql(`UPDATE sources SET mirror_to = 'handbook' WHERE name = 'handbook'`);
    return aSource(site);
}

async function aField(site) {
    const field = { slug: 'home', name: `f${site.next('field')}`, type: 'text' };
    await site.visitor.act('fields/add', field);
    return field;
}

const changedSetting = (name) => async (site) => {
    const form = await shownForm(site, 'settings', 'settings/save');
    const shown = Object.entries(form).map(([key, value]) => [key.replace('was:', ''), value]);
    return { ...form, ...Object.fromEntries(shown), [name]: 60 + site.next('days') };
};

/**
 * By method and path. After a comma comes what sets one use of a page apart from another. A
 * `visitor` among the fields sends them, in place of the owner.
 */
const FIELDS = {
    ...ACCOUNT_FIELDS,
    'GET approval': anApproval,
    'GET download': aDownload,
    'GET shared/link': aSharedLink,
    'GET shared/file': withId(aSharedFile),
    'GET reconsent': ownConnection,
    'GET call': withId(aCall),
    'GET ledger, all time': () => ({ period: 'all' }),
    'GET ledger, a person': (site) => ({ person: fresh.person(site).email }),
    'GET pages, a search': aSearch,
    'GET pages/deleted, a search': aSearch,
    'GET pages/show': aPage(),
    'GET pages/follow': aPage({ link: '../hub.md' }),
    'GET pages/history': theHub(),
    'GET pages/revision': aPage({ revision: 3 }),
    'GET sharing, pending': () => ({ status: 'pending' }),
    'GET sharing/request': withId(fresh.shareRequest),
    'GET sharing/file': withId(fresh.shareRequest),
    'GET webhook': withId(fresh.webhook),
    'GET webhook, failed': withId(fresh.webhook, { status: 'failed' }),
    'GET webhook/delivery': withId(fresh.delivery),
    'GET run': withId(fresh.run),
    'GET analytics, of a page': (site) => ({ path: fresh.sitePath(site) }),
    'GET members, a search': aSearch,
    'GET people, a search': aSearch,
    'GET person': aPerson(),
    'GET apps, a search': aSearch,
    'GET app': theApp(),
    'GET connections, of an app': () => ({ app: fresh.BUSIEST_APP, status: 'all' }),
    'GET events, of a person': (site) => ({ person: fresh.person(site).email }),

    'POST audit-mode': ownConnection,
    'POST disconnect': ownConnection,
    'POST reconsent': async (site) => ({
        ...(await shownForm(site, 'reconsent', 'reconsent', await ownConnection(site))),
        decision: 'allow',
    }),
    'POST approval/approve': anApproval,
    'POST approval/deny': anApproval,
    'POST tokens/revoke': async ({ stack, owner }) => ({
        connection: (await stack.addToken(owner)).id,
    }),
    'POST shared/withdraw': withId(approvedRequest),
    'POST site/access': (site) => ({ access: 'password', password: fresh.email(site) }),
    'POST models/key': (site) => ({ use: 'chat', key: fresh.name(site) }),
    'POST run/cancel': withId(fresh.workingRun),
    'POST run/revert': withId(aRunThatWrote),
    'POST agents/adopt': anAgent,
    'POST agents/remove': anAgent,
    'POST chat-hooks/adopt': chatHooks,
    'POST chat-hooks/remove': chatHooks,
    'POST tokens/add': ({ stack }) => ({
        days: 7,
        scope: 'mcp:read',
        resource: stack.resource,
        'workspace:home': 'on',
    }),
    async 'POST pages/revert'(site) {
        const id = fresh.page(site);
        const sql = 'SELECT revision FROM pages WHERE workspace_id = $1 AND path = $2';
        return { id, revision: 2, latest: await site.one(sql, site.home.id, id) };
    },
    'POST pages/restore': async (site) => ({ id: await aDeletedPage(site), to: fresh.name(site) }),
    'POST sharing/approve': withId(fresh.shareRequest, { days: 7 }),
    'POST sharing/deny': withId(fresh.shareRequest),
    'POST sharing/withdraw': withId(approvedRequest),
    'POST sharing/adopt': withId(approvedRequest),
    'POST webhooks/add': async (site) => ({
        url: await fresh.hookUrl(site),
        format: 'json',
        'event:workspace.indexed': 'on',
    }),
    'POST webhooks/remove': withId(fresh.newWebhook),
    'POST webhook/adopt': withId(fresh.webhook),
    'POST webhook/replay': async (site) => ({
        id: await fresh.webhook(site),
        delivery: await fresh.delivery(site),
    }),
    'POST sources/adopt': aSource,
    'POST sources/sync': aMirroredRepository,
    'POST sources/publish': async (site) => ({ ...(await aSource(site)), allow: 'on' }),
    'POST sources/remove': aMirror,
    async 'POST analytics/funnel'(site) {
        await site.stack.sql('DELETE FROM site_goals WHERE steps IS NOT NULL');
        return { funnel: fresh.name(site), steps: 'Arrived\nInstalled' };
    },
    'POST analytics/goal': (site) => ({ name: fresh.name(site), path: fresh.sitePath(site) }),
    'POST analytics/remove': async (site) => ({ goal: await fresh.goal(site) }),
    'POST members/set': (site) => ({ email: fresh.person(site).email, role: 'viewer' }),
    'POST members/remove': (site) => ({ email: fresh.person(site).email }),
    'POST people/invite': (site) => ({ email: fresh.email(site) }),
    'POST people/remove': aPerson(),
    'POST person/save': aPerson({ name: 'Renamed', may_connect: 'on' }),
    'POST person/link': aPerson(),
    'POST person/second-factor': withId(async (site) => (await fresh.personWithFactor(site)).id),
    'POST person/disconnect': aPerson(),
    'POST person/disable': aPerson(),
    'POST person/enable': aPerson(),
    'POST apps/add': (site) => ({ name: fresh.name(site), redirect_uris: site.receiver.url }),
    'POST app/approve': withId(fresh.app),
    'POST app/reinstate': withId((site) => fresh.documentApp(site, 'revoked')),
    'POST app/pin': withId(fresh.documentApp, { pin: 'on' }),
    async 'POST app/rotate'(site) {
        const id = fresh.app(site);
        await site.stack.sql(
            `UPDATE apps SET kind = 'pre-registered', secret_digest = sha256('') WHERE id = $1`,
            [id],
        );
        return { id };
    },
    'POST app/destructive': withId(fresh.app, { 'scope:files.delete': 'on' }),
    'POST app/revoke': withId(fresh.app),
    'POST app/policy': theApp({ 'scope:mcp:write': 'on' }),
    'POST connections/end': (site) => ({ connection: fresh.connection(site) }),
    'POST fields/add': (site) => ({ slug: 'home', name: `f${site.next('field')}`, type: 'text' }),
    'POST fields/remove': aField,
    'POST toolsets/accept': fresh.heldTool,
    'POST settings/save': changedSetting('analytics_days'),
    'POST settings/save, of every connection': changedSetting('idle_days'),
    'POST pages/purge-revisions': aPage({ revision: 2, last: 3, confirm: 'on' }),
    'POST pages/purge': aPage({ confirm: 'on' }),
};

function operation({ method, path }, name) {
    const reads = method === 'GET';
    const purges = path.includes('purge');
    return {
        surface: 'console',
        name: purges ? `${name}, to its end` : name,
        reads,
        isLast: purges,
        coversAll: /purge|ledger\.|of every/.test(name),
        lacksInput: !reads && !FIELDS[name],
        prepare: async (site) => ({ workspace: 'home', ...(await FIELDS[name]?.(site)) }),
        async perform(site, { visitor = site.visitor, ...fields }) {
            const page = await (reads ? visitor.open(path, fields) : visitor.post(path, fields));
            if (purges) {
                await until(() => site.one(NO_SCRUB), 'the scrub', 300_000);
            }
            return page.status >= 400 && `${page.status} ${problemOf(page) ?? ''}`;
        },
    };
}

export const CONSOLE_PAGES = consoleRoutes().flatMap((route) => {
    const name = `${route.method} ${route.path}`;
    const uses = Object.keys(FIELDS).filter((key) => key.startsWith(`${name},`));
    return [name, ...uses].map((use) => operation(route, use));
});
