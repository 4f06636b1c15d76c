import assert from 'node:assert/strict';
import { afterEach, describe, test } from 'node:test';
import {
    ENDED,
    ISSUED,
    LATER,
    OVER,
    accountOf,
    address,
    assertRefused,
    connect,
    enter,
    github,
    mendProvider,
    newMember,
    rolesOf,
    stack,
    way,
} from './shared.mjs';

describe('signing in through GitHub', () => {
    afterEach(mendProvider);

    test('GitHub: only a verified address counts, and a person is their number', async () => {
        const email = 'coder@example.com';
        await stack.sql('INSERT INTO users (email) VALUES ($1)', [email]);
        const claimant = newMember({ email, emails: [address(email, false, true)] });
        await assertRefused(claimant, /does not vouch/, way);
        const coder = newMember({ orgs: [] });
        coder.emails.push(address(email, true));
        await enter(coder, way);
        await enter({ ...coder, login: 'renamed', emails: [] }, way);
        assert.equal(await accountOf(coder.id), email);
        await assertRefused(newMember({ orgs: ['acme-fans'] }), /No rule/, way);
    });

    test('GitHub: organisations and teams are read to the last page, and again at refresh', async () => {
        const others = Array.from({ length: 130 }, (_, i) => `other-${i}`);
        const teams = others.map((name) => `${name}/writers`);
        const member = newMember({ orgs: [...others, 'acme'], teams: [...teams, 'acme/writers'] });
        const held = await connect(member, way);
        assert.deepEqual(await rolesOf(stack, member.emails[0].email), { handbook: 'editor' });
        member.teams.pop();
        assert.deepEqual(await held.refresh(), ISSUED);
        assert.deepEqual(await rolesOf(stack, member.emails[0].email), {});
        github.isRateLimited = true;
        assert.deepEqual(await held.refresh(), LATER);
        github.isRateLimited = false;
        member.orgs.pop();
        assert.deepEqual([await held.refresh(), await held.state()], [OVER, ENDED]);
    });

    test('GitHub: tokens may last or expire, and revoking them cuts the person off', async () => {
        for (const expires of [false, true]) {
            github.expires = expires;
            const member = newMember();
            const held = await connect(member, way);
            assert.deepEqual([await held.refresh(), await held.refresh()], [ISSUED, ISSUED]);
            member.isGone = true;
            assert.deepEqual(await held.refresh(), OVER);
        }
    });
});
