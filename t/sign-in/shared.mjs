import assert from 'node:assert/strict';
import { after, before } from 'node:test';
import { ConsoleVisitor, textOf } from '../lib/console.mjs';
import { startStack, until } from '../lib/harness.mjs';
import * as oauth from '../lib/oauth.mjs';
import * as providers from '../lib/providers.mjs';
// Providers that misbehave or have quirks, and GitHub, with a scripted browser.

export const { leaveFor, rolesOf, section, signInThrough } = providers;
const { refusal, statusWith } = oauth;
export const ROLES = ['viewer', 'editor', 'owner'];

export let stack, idp, github, app;
let serial = 0;

export const ini = () =>
    [
        section(
            'corp',
            `${idp.url}/corp`,
            `trust_domains = Example.COM
admit_domains = open.example
admit_group = staff
${ROLES.map((role) => `role = handbook ${role} handbook ${role}s`).join('\n')}`,
        ),
        section(
            'entra',
            `${idp.url}/entra`,
            'type = entra\ntrust_domains = example.com\nadmit_group = g1',
        ),
        section('google', `${idp.url}/google`, 'type = google\nadmit_domains = example.com'),
        section(
            'hub',
            github.url,
            `type = github
trust_domains = example.com
admit_organisations = Acme
role = handbook editor acme/writers`,
        ),
    ].join('');

export function newPerson(changes) {
    const sub = `person-${++serial}`;
    return {
        sub,
        email: `${sub}@example.com`,
        email_verified: true,
        groups: ['staff'],
        ...changes,
    };
}

export async function attempt(person, { name = 'corp', path } = {}) {
    const visitor = new ConsoleVisitor(stack);
    const mock = name === 'hub' ? github : idp;
    return { visitor, ...(await signInThrough(visitor, mock, name, person, path)) };
}

export async function enter(person, way) {
    const { visitor, status, text } = await attempt(person, way);
    assert.equal(status, 303, text);
    return visitor.refresh();
}

export const isSignedIn = async (visitor) => /sign-out/.test((await visitor.open('')).text);

export async function assertRefused(person, reason, way) {
    const { visitor, status, text } = await attempt(person, way);
    assert.ok(status >= 400, `${reason} gave ${status}`);
    assert.match(status === 502 ? stack.engine.log().split('cannot sign in').at(-1) : text, reason);
    assert.ok(!(await isSignedIn(visitor)));
}

/** A session, an app's connection and a personal token. */
export async function connect(person, way) {
    const visitor = await enter(person, way);
    const query = { scope: 'mcp:read offline_access' };
    let tokens = await oauth.connectApp(visitor, app, { query });
    const form = { scope: 'mcp:read', resource: stack.resource, days: 7 };
    const personal = textOf(await visitor.act('tokens/add', form), 'secret');
    return {
        async refresh() {
            const response = await oauth.refresh(stack, app, tokens.refresh_token);
            tokens = response.status === 200 ? response.json : tokens;
            return refusal(response);
        },
        state: async () => [
            await statusWith(stack, tokens.access_token),
            await statusWith(stack, personal),
            await isSignedIn(visitor),
        ],
    };
}

export const [WORKS, PAUSED, ENDED] = [
    [200, 200, true],
    [403, 403, false],
    [401, 401, false],
];
export const [ISSUED, LATER, OVER] = [
    [200, undefined],
    [503, 'temporarily_unavailable'],
    [400, 'invalid_grant'],
];

/** Moves the person's last check back, and waits for what the background jobs make of it. */
export async function age({ sub }, hours, held, expected) {
    await stack.sql(
        `UPDATE identities SET confirmed_at = now() - $2 * interval '1 hour', check_at = now()
         WHERE subject = $1`,
        [sub, hours],
    );
    await stack.sql(`INSERT INTO jobs (kind, subject) VALUES ('recheck', ''), ('overdue', '')`);
    const due = 'SELECT FROM identities WHERE check_at <= now() OR claim IS NOT NULL';
    await until(async () => (await stack.sql(due)).length === 0, 'the check');
    await until(async () => String(await held.state()) === String(expected), String(expected));
}

export const accountOf = async (subject) =>
    (
        await stack.sql(
            'SELECT email FROM identities JOIN users u ON u.id = user_id WHERE subject = $1',
            [String(subject)],
        )
    )[0]?.email;

export const way = { name: 'hub' };
export const address = (email, verified, primary = false) => ({ email, verified, primary });
export const newMember = (changes) => ({
    id: ++serial,
    login: 'member',
    emails: [address(`member-${serial}@home.example`, true, true)],
    orgs: ['acme'],
    ...changes,
});

before(async () => {
    idp = await new providers.ScriptedProvider().start();
    github = await new providers.GitHub().start();
    stack = await startStack({ ini });
    await stack.addWorkspace(await stack.addUser({ admin: true }), 'handbook');
    app = await oauth.addApp(stack);
});

export function mendProvider() {
    idp.twist = {};
    idp.outage = undefined;
}

after(async () => {
    idp.close();
    github.close();
    await stack.stop();
});
