import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { ROOT, freePort, startStack, until } from './lib/harness.mjs';
import { Visitor, addApp } from './lib/oauth.mjs';
import { BUN, scratchDir } from './lib/paths.mjs';

// The suite needs a newer runtime than Debian's Node.
const SUITE = join(ROOT, 't/node_modules/@modelcontextprotocol/conformance/dist/index.js');

describe('the official conformance suite', () => {
    let stack;
    before(async () => {
        stack = await startStack();
    });
    after(() => stack.stop());

    /** The suite prints a URL, and waits for a person to open it. */
    async function consentAt(url, user) {
        const path = url.slice(stack.url.length);
        const visitor = await new Visitor(stack).signIn(user, path);
        const answer = await visitor.submit(await visitor.get(path), 'consent', {
            decision: 'allow',
        });
        await (await fetch(answer.headers.location)).text();
    }

    test('every check of an authorization server passes', async (t) => {
        const [user, port, results] = [
            await stack.addUser(),
            await freePort(),
            scratchDir('suite'),
        ];
        const app = await addApp(stack, { redirect_uris: [`http://127.0.0.1:${port}/callback`] });
        const args = ['--url', stack.url, '--resource', stack.resource, '--port', String(port)];
        const suite = spawn(
            BUN,
            [SUITE, 'authorization', ...args, '--client-id', app.client_id, '-o', results],
            { env: { DO_NOT_TRACK: '1' }, stdio: ['ignore', 'pipe', 'inherit'] },
        );
        t.after(() => suite.kill());
        const closed = once(suite, 'close');
        let output = '';
        suite.stdout.on('data', (chunk) => (output += chunk));
        await until(() => output.includes('Waiting up to'), 'the suite to ask for consent');
        await consentAt(output.match(/^http\S+\/authorize\?\S+$/m)[0], user);
        assert.deepEqual(await closed, [0, null], output);

        const checks = readdirSync(results).flatMap((name) =>
            JSON.parse(readFileSync(join(results, name, 'checks.json'), 'utf8')),
        );
        assert.deepEqual(Object.fromEntries(checks.map(({ id, status }) => [id, status])), {
            'authorization-server-metadata': 'SUCCESS',
            'authorization-server-metadata-cimd': 'SUCCESS',
            'authorization-code-grant': 'SUCCESS',
        });
    });
});
