// The fields of the console's forms that concern one's own account. Each has a visitor of its own.
import { authenticatorCode, ConsoleVisitor, enterConsole, textOf } from '../lib/console.mjs';
import { formOf } from '../lib/oauth.mjs';
import * as fresh from './survey-inputs.mjs';

const NEW_PASSWORD = { new_password: 'another long password', again: 'another long password' };

/** A member of another workspace, with the owner's password. */
async function account(site) {
    const { id, email } = fresh.outsider(site);
    await site.stack.sql(
        `UPDATE users SET password_hash = (SELECT password_hash FROM users WHERE email = $2)
         WHERE id = $1`,
        [id, site.owner.email],
    );
    return { email, password: site.owner.password };
}

async function asStranger({ stack }, path, action, query) {
    const visitor = new ConsoleVisitor(stack);
    return { visitor, ...formOf(await visitor.open(path, query), action) };
}

async function signedIn(site) {
    const user = await account(site);
    return { visitor: await enterConsole(site.stack, user), ...user };
}

async function offeredKey(site) {
    const { visitor, password } = await signedIn(site);
    await visitor.act('security/offer', { password });
    const code = authenticatorCode(textOf(await visitor.open('security'), 'key'));
    return { visitor, password, code };
}

async function enrolled(site) {
    const { visitor, password, code } = await offeredKey(site);
    await visitor.act('security/confirm', { code });
    return { visitor, password };
}

const invitation = async (site) =>
    fresh.queryOf(await site.stack.cli('user', 'invite', fresh.email(site)));

export const ACCOUNT_FIELDS = {
    'POST sign-in': async (site) => ({
        ...(await asStranger(site, '', 'sign-in')),
        ...(await account(site)),
    }),
    'POST sign-in/provider': async (site) => ({
        ...(await asStranger(site, '', 'sign-in/provider')),
        provider: 'corp',
    }),
    'POST sign-out': async (site) => ({ ...(await signedIn(site)), next: '?' }),
    'GET welcome': invitation,
    'POST welcome': async (site) => ({
        ...(await asStranger(site, 'welcome', 'welcome', await invitation(site))),
        ...NEW_PASSWORD,
    }),
    'POST security/password': async (site) => ({ ...(await signedIn(site)), ...NEW_PASSWORD }),
    'POST security/offer': signedIn,
    'POST security/confirm': offeredKey,
    'POST security/codes': enrolled,
    'POST security/off': enrolled,
    async 'POST workspaces/answer'(site) {
        const { visitor, email } = await signedIn(site);
        await site.stack.sql(
            `INSERT INTO invitations SELECT $1, $2, 'viewer', id FROM users WHERE email = $3`,
            [site.home.id, email, site.owner.email],
        );
        return { visitor, invitation: site.home.id, accept: 'yes' };
    },
};
