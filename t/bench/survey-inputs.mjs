// Things in an installation that no earlier operation of the survey has used.
import { until } from '../lib/harness.mjs';
import { pathOf, WORDS } from './corpus.mjs';
import { filePathOf, FILES, idOf, MEDIA, mediaPathOf, PAGES } from './survey-installation.mjs';

/** As in survey-fill.sql. */
const [MEMBERS, APPS, RUNS] = [200, 200, 300];
const NO_RUN_WORKS = `SELECT count(*) = 0 FROM runs, pg_sleep(0.1) WHERE state = 'working'`;

const draw = (site, kind, usually) => site.draw(kind, usually * site.scale);

export const page = (site) => pathOf(draw(site, 'page', PAGES));
export const media = (site) => mediaPathOf(draw(site, 'media', MEDIA));
export const file = (site) => filePathOf(draw(site, 'file', FILES));
export const name = (site) => `new-${site.next('name')}`;
export const word = (site) => WORDS[50 + site.draw('word', 1000)];
export const email = (site) => `${name(site)}@example.com`;

/** The parameters of the first link in a text. */
export const queryOf = (text) =>
    Object.fromEntries(new URL(text.match(/http:[^\s"]+/)[0]).searchParams);

const personAt = (n) => ({ id: idOf('person', n), email: `person${n}@example.com` });
/** A member of `home`, with a live connection. */
export const person = (site) => personAt(5 * draw(site, 'person', MEMBERS));
/** The same, of another workspace. */
export const outsider = (site) => personAt(5 * draw(site, 'outsider', MEMBERS) + 3);

export async function personWithFactor(site) {
    const found = outsider(site);
    await site.stack.sql(`INSERT INTO second_factors VALUES ($1, '', 0)`, [found.id]);
    return found;
}

export const connection = (site) => idOf('grant', 3 * (5 * draw(site, 'connection', MEMBERS) + 2));
export const app = (site) => idOf('app', draw(site, 'app', APPS));
export const clientId = (site) => `app-${draw(site, 'app', APPS)}`;
export const BUSIEST_APP = idOf('app', 0);

/** Gives the id of an app that is known by its document. */
export const documentApp = (site, status = 'approved') =>
    site.one(
        `UPDATE apps SET kind = 'document', status = $2, client_id = $3 WHERE id = $1 RETURNING id`,
        app(site),
        status,
        `${site.receiver.url}/${name(site)}`,
    );

/** Holds a change to a tool, and gives what accepts it. */
export async function heldTool(site) {
    await site.stack.sql(
        `UPDATE added_tools SET offered = replace(accepted, 'Finds', $1) WHERE name = 'find_1'`,
        [name(site)],
    );
    const [{ code }] = await site.stack.cliJson('toolset', 'diff', 'crm');
    return { toolset: 'crm', code };
}

export const webhook = ({ one }) => one('SELECT id FROM subscribers ORDER BY created_at LIMIT 1');
export const delivery = (site) =>
    site.one(
        `SELECT id FROM outbox WHERE subscriber_id = (SELECT id FROM subscribers ORDER BY created_at LIMIT 1)
         ORDER BY created_at OFFSET $1 LIMIT 1`,
        site.draw('delivery', 1000),
    );

/** A workspace may have only so many. */
export async function hookUrl(site) {
    await site.stack.sql(
        'DELETE FROM subscribers WHERE id IN (SELECT id FROM webhooks) AND id <> $1',
        [await webhook(site)],
    );
    return `${site.receiver.url}/${name(site)}`;
}

export async function newWebhook(site) {
    const args = { url: await hookUrl(site), events: ['workspace.indexed'] };
    return (await site.call('register_webhook', args)).json.webhook_id;
}

/** So may a connection of these. */
export async function fileToShare(site) {
    await site.stack.sql(`UPDATE share_requests SET status = 'denied' WHERE status = 'pending'`);
    return file(site);
}

export async function shareRequest(site) {
    const path = await fileToShare(site);
    await site.call('request_share', { share: 'team', path, kind: 'link' });
    return site.one('SELECT id FROM share_requests WHERE path = $1', path);
}

export const run = (site) => idOf('run', draw(site, 'run', RUNS));
export const workingRun = (site) =>
    site.one(`UPDATE runs SET state = 'working' WHERE id = $1 RETURNING id`, run(site));
export const untilRunsEnd = (site) => until(() => site.one(NO_RUN_WORKS), 'the run', 120_000);

export const sitePath = (site) => `/docs/page-${site.draw('site page', 200)}`;

export async function goal(site) {
    const args = { name: name(site), path: sitePath(site) };
    await site.call('create_goal', args);
    return args.name;
}
