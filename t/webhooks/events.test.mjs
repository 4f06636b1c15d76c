import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';
import { addShare } from '../lib/shares.mjs';
import {
    SECRET,
    TOKEN,
    asOwner,
    assertStoredNowhere,
    call,
    deliveries,
    eachWithReceiver,
    heard,
    inConsole,
    ok,
    put,
    receiver,
    register,
    signatureOf,
    stack,
    stranger,
    user,
    workspace,
} from './shared.mjs';

describe('events', () => {
    eachWithReceiver();

    test('a delivery is signed over its exact bytes, which hold the time', async () => {
        const made = await register(['page.changed']);
        assert.match(made.secret, /^[0-9a-f]{64}$/);
        await put('guides/größe');
        const [{ headers, body, json }] = await receiver.take();
        assert.equal(headers['x-mcp-signature-256'], signatureOf(made.secret, body));
        assert.equal(headers['x-mcp-event'], 'page.changed');
        assert.equal(headers['content-type'], 'application/json');
        const { timestamp, occurred_at, ...rest } = json;
        assert.ok(Date.parse(occurred_at) <= Date.parse(timestamp));
        assert.deepEqual(rest, {
            id: headers['x-mcp-delivery'],
            event: 'page.changed',
            workspace: workspace.slug,
            workspace_id: workspace.id,
            run_id: null,
            replay_of: null,
            data: {
                path: 'guides/größe',
                revision: 1,
                action: 'put_page',
                user: user.email,
                app: 'Command-line token',
            },
        });
    });

    test('each change of a page is an event, and what was rolled back is none', async () => {
        await register(['page.changed', 'workspace.indexed']);
        await stack.addPages(workspace, { 'a.md': '# A' });
        const files = [
            { path: 'new', body: 'Text' },
            { path: 'a', body: 'Text', revision: 99 },
        ];
        assert.ok((await call('write_docs', { files, message: 'Both' })).isError);
        await ok('move_page', { path: 'a', to: 'b' });
        await ok('delete_page', { path: 'b' });
        await stack.call(stranger.token, 'put_page', {
            workspace_id: stranger.workspace.slug,
            path: 'theirs',
            body: 'Text',
        });
        assert.deepEqual(
            (await heard()).map(([event, data]) => [
                event,
                data.action ?? data.cause,
                data.path ?? data.created,
            ]),
            [
                ['page.changed', 'import', 'a'],
                ['workspace.indexed', 'import', 1],
                ['page.changed', 'move_page', 'b'],
                ['page.changed', 'delete_page', 'b'],
            ],
        );
    });

    test('calls, refusals and searches with no result come from the ledger, redacted', async () => {
        await put('found', '# Findable');
        await stack.cli('workspace', 'set', workspace.slug, '--public');
        await register(['tool.called', 'call.refused', 'search.no_result'], { secret: SECRET });
        await ok('search', { query: 'findable' });
        await stack.call(
            undefined,
            'search',
            { query: 'xylophone' },
            { path: `/public?at=${workspace.slug}` },
        );
        await call('get_page', { path: 'a\0b', api_key: TOKEN });
        await call('get_page', { path: 'found' }, stranger.token);
        const events = await heard();
        await stack.cli('workspace', 'set', workspace.slug, '--private');
        assert.deepEqual(
            events.map(([event, { tool, outcome }]) => `${event} ${tool} ${outcome}`),
            [
                'tool.called register_webhook ok',
                'tool.called search ok',
                'search.no_result search ok',
                'tool.called search ok',
                'tool.called get_page invalid_arguments',
                'call.refused get_page invalid_arguments',
            ],
        );
        const sent = events.map(([, data]) => data.arguments);
        assert.deepEqual(
            [sent[0].url, sent[0].secret, sent[5].api_key],
            Array(3).fill('[redacted]'),
        );
        assert.deepEqual([sent[2].query, sent[5].path], ['xylophone', 'a\0b']);
        const marked = await stack.sql(
            `SELECT arguments::json ->> 'query' AS query FROM ledger WHERE found_nothing`,
        );
        assert.deepEqual(marked, [{ query: 'xylophone' }]);
    });

    test('a connection is told once as it is made, and once however it ends', async () => {
        await register(['connection.made', 'connection.ended']);
        const member = await stack.addUser();
        await stack.addMember(workspace, member, 'viewer');
        const first = await stack.addToken(member);
        await stack.sql(`DELETE FROM grant_workspaces WHERE grant_id = '${first.id}';
            INSERT INTO grant_workspaces SELECT id, '${workspace.id}', user_id FROM grants WHERE id = '${first.id}'`);
        await stack.cli('token', 'revoke', first.id);
        const second = await stack.addToken(member);
        await stack.cli('member', 'remove', workspace.slug, member.email);
        await stack.addMember(workspace, member, 'viewer');
        const third = await stack.addToken(member);
        await stack.sql('DELETE FROM users WHERE email = $1', [member.email]);
        assert.deepEqual(
            (await heard()).map(([event, data]) => [event, data.connection_id, data.user]),
            [first, second, third].flatMap(({ id }) => [
                ['connection.made', id, member.email],
                ['connection.ended', id, member.email],
            ]),
        );
    });

    test('a request to share is an event, and so is a call that acts outside, once', async () => {
        await addShare(stack, workspace, 'team', { 'q3.txt': 'Totals' });
        const { token: sharer } = await stack.addToken(user, {
            scope: 'mcp:read sharing files.write',
        });
        await register(['share.requested', 'search.no_result']);
        await ok('request_share', { share: 'team', path: 'q3.txt', kind: 'link' }, sharer);
        await ok('search_files', { query: 'xylophone' }, sharer);
        await register(['tool.called']);
        await ok('create_file', { share: 'team', path: 'new.txt', content: 'Text' }, sharer);
        assert.deepEqual(
            (await heard()).map(([event, data]) => [event, data.tool ?? data.path, data.outcome]),
            [
                ['share.requested', 'q3.txt', undefined],
                ['search.no_result', 'search_files', 'ok'],
                ['tool.called', 'register_webhook', 'ok'],
                ['tool.called', 'create_file', 'ok'],
            ],
        );
    });

    test('an event tells nothing of a share that is held to some members', async () => {
        await addShare(stack, workspace, 'board', { 'merger.txt': 'x' }, '--member', user.email);
        const { token: sharer } = await stack.addToken(user, {
            scope: 'mcp:read sharing files.write',
        });
        await register(['share.requested', 'search.no_result', 'tool.called']);
        await ok('request_share', { share: 'board', path: 'merger.txt', kind: 'link' }, sharer);
        await ok('create_file', { share: 'board', path: 'a.txt', content: 'merger' }, sharer);
        await ok('search_files', { query: '"merger date"' }, sharer);
        const events = await heard();
        assert.equal(events.filter(([, data]) => data.arguments === '[withheld]').length, 4);
        assert.ok(events.some(([event]) => event === 'share.requested'));
        assert.doesNotMatch(JSON.stringify([events, await deliveries()]), /merger|board/);
    });

    test('an event names the run that caused it, and its data is redacted', async () => {
        await register(['workspace.indexed']);
        const run = randomUUID();
        await stack.sql(`SELECT set_config('ngx_mcp.run', '${run}', true);
            SELECT emit_event('${workspace.id}', 'workspace.indexed', '{"token": "${TOKEN}"}')`);
        const [{ json }] = await receiver.take();
        assert.deepEqual([json.run_id, json.data], [run, { token: '[redacted]' }]);
    });

    test('a purge leaves nothing of the page in the outbox', async () => {
        const leaked = 'AKIA7Q2X9Z4M1B8N5C3V';
        receiver.answer = (post, response) => response.end(post.body);
        await register(['page.changed', 'tool.called']);
        await put('hidden-plans', `The key is ${leaked}`);
        assert.ok(JSON.stringify(await heard()).includes(leaked));
        const before = await deliveries();
        await asOwner.act('pages/purge', inConsole({ id: 'hidden-plans', confirm: 'on' }));
        await assertStoredNowhere(leaked);
        assert.ok(
            (await heard()).some(
                ([event, data]) => event === 'page.changed' && data.action === 'purge',
            ),
        );
        const kept = (await deliveries()).filter(({ delivery_id }) =>
            before.some((old) => old.delivery_id === delivery_id),
        );
        assert.doesNotMatch(JSON.stringify(kept), /hidden-plans/);
    });

    test('chat messages let no tenant’s text mention or format', async () => {
        await register(['search.no_result'], {
            format: 'slack',
            secret: SECRET,
            url: `${receiver.url}/slack`,
        });
        await register(['search.no_result'], {
            format: 'discord',
            secret: SECRET,
            url: `${receiver.url}/discord`,
        });
        await ok('search', { query: '<!channel> ``` @everyone\n*zzz* & <@U1>' });
        const [discord, slack] = (await receiver.take(2)).sort((a, b) =>
            a.url.localeCompare(b.url),
        );
        for (const { headers, body } of [discord, slack]) {
            assert.equal(headers['x-mcp-signature-256'], signatureOf(SECRET, body));
            assert.match(body.toString(), /timestamp: 20\d\d-/);
        }
        assert.equal(slack.json.text, `search.no_result in ${workspace.slug}`);
        assert.ok(slack.json.blocks.every(({ text }) => text.type === 'plain_text' && !text.emoji));
        assert.match(slack.json.blocks[1].text.text, /&lt;!channel&gt; .* &amp; &lt;@U1&gt;/);
        assert.equal(discord.url, '/discord?wait=true');
        assert.deepEqual(discord.json.allowed_mentions, { parse: [] });
        assert.match(discord.json.content, /^```\n[^`]*everyone[^`]*```$/);
    });
});
