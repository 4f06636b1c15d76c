import assert from 'node:assert/strict';
import { afterEach, describe, test } from 'node:test';
import { enterConsole } from '../lib/console.mjs';
import { until } from '../lib/harness.mjs';
import {
    ENDED,
    ISSUED,
    LATER,
    OVER,
    PAUSED,
    WORKS,
    age,
    connect,
    enter,
    github,
    idp,
    mendProvider,
    newMember,
    newPerson,
    rolesOf,
    stack,
    way,
} from './shared.mjs';

describe('those who leave at the provider', () => {
    afterEach(mendProvider);

    test('leaving the group ends every session, connection and token', async () => {
        const person = newPerson({ groups: ['staff', 'handbook editors'] });
        const held = await connect(person);
        idp.twist = { tokens: { id_token: undefined } };
        assert.deepEqual([await held.refresh(), await held.state()], [ISSUED, WORKS]);
        idp.twist = {};
        person.groups = ['handbook editors'];
        assert.deepEqual([await held.refresh(), await held.state()], [OVER, ENDED]);
        assert.deepEqual(await rolesOf(stack, person.email), {});
        await connect({ ...person, groups: ['staff'] });
        assert.deepEqual(await held.state(), ENDED);
    });

    test('a leaver who never refreshes is cut off too, and their password with them', async () => {
        const user = await stack.addUser({ email: 'leaver@example.com' });
        const person = newPerson({ email: user.email });
        const held = await connect(person);
        await age(person, 5, held, WORKS);
        person.isGone = true;
        await age(person, 5, held, ENDED);
        await assert.rejects(enterConsole(stack, user), /through your identity provider/);
        await stack.cli('user', 'unlink', user.email);
        await enterConsole(stack, user);
    });

    test('an outage pauses a connection and does not end it', async () => {
        const person = newPerson();
        const held = await connect(person);
        for (const twist of [{ error: 'invalid_client' }, { claims: { sub: 'other' } }]) {
            idp.twist = twist;
            assert.deepEqual(await held.refresh(), LATER);
        }
        idp.twist = {};
        idp.outage = 502;
        assert.deepEqual([await held.refresh(), await held.state()], [LATER, WORKS]);
        await age(person, 24, held, PAUSED);
        idp.outage = undefined;
        assert.deepEqual([await held.refresh(), await held.state()], [ISSUED, WORKS]);
    });

    test('a refusal after a lost answer pauses at once, and ends only if no sign-in follows', async () => {
        const person = newPerson();
        const held = await connect(person);
        async function loseAnswer() {
            idp.outage = 502;
            assert.deepEqual(await held.refresh(), LATER);
            idp.outage = undefined;
            idp.twist = { error: 'invalid_grant' };
            assert.deepEqual([await held.refresh(), await held.state()], [LATER, PAUSED]);
        }
        await loseAnswer();
        idp.twist = {};
        await enter(person);
        assert.deepEqual([await held.refresh(), await held.state()], [ISSUED, WORKS]);
        await loseAnswer();
        await stack.sql(`UPDATE identities SET unanswered_at = unanswered_at - interval '1 day'`);
        assert.deepEqual([await held.refresh(), await held.state()], [OVER, ENDED]);
    });

    test('with no refresh token, a sign-in holds for a day', async () => {
        idp.twist = { tokens: { refresh_token: undefined } };
        const person = newPerson();
        const held = await connect(person);
        assert.deepEqual(await held.refresh(), ISSUED);
        await age(person, 24, held, ENDED);
    });

    test('a provider that hangs delays no other’s checks', async () => {
        const [member, person] = [newMember(), newPerson()];
        await enter(member, way);
        const held = await connect(person);
        const hanging = [];
        github.serve = (request) => hanging.push(request.socket);
        person.isGone = true;
        await stack.sql(
            `UPDATE identities SET check_at = now() - (subject = $1)::int * interval '1 hour'
             WHERE subject IN ($1, $2)`,
            [member.id, person.sub],
        );
        await stack.sql(`INSERT INTO jobs (kind) VALUES ('recheck')`);
        await until(async () => hanging.length && String(await held.state()) === String(ENDED));
        delete github.serve;
        assert.equal(hanging[0].destroyed, false);
        hanging[0].destroy();
    });
});
