// The stack that all the tests of runs share, and their helpers.
import assert from 'node:assert/strict';
import { after, before } from 'node:test';
import { startChat } from '../lib/chat.mjs';
import { enterConsole } from '../lib/console.mjs';
import { seeded, startStack, until } from '../lib/harness.mjs';

const random = seeded('runs');
const prose = (words) => random.array(words, () => random.text(6)).join(' ');
const LONG = prose(300);
const PAGES = {
    'index.md': `# Home\n[a](guides/install.md#on-debian--ubuntu) [b](guides/install#on-debian-ubuntu)
        \n[c](guides/install.md#caf%C3%A9-1) [d](guides/install.md#custom) [e](guides/install.md#gone)
        \n[f](missing.md) [g](#home) [h](#nowhere) [[Install#Café]] [i](guides/) [j](copy.md)
        \n[k](https://example.com/x#y) \`[l](code.md)\` ![m](lost.png) [n](guides/install.md#raw)
        \n[again](missing.md#x) [again](#nowhere) [o](#tasks%2Fget) [p](#a-&#x5F;b)
        \n## tasks/get\n<a id="a-&#x5F;b"></a>`,
    'guides/index.md': `# Guides\n${prose(200)}`,
    'guides/install.md': `\ufeff# Install\r\n## On Debian & Ubuntu\r\n## Café\r\n## Café\r\n## Other {#custom}\r\n<a id="raw"></a>\r\n\r\n${LONG}`,
    'copy.md': `# Install\n${LONG} and a little more`,
    'lonely.md': `# Lonely\n[me](lonely.md) ${prose(200)}`,
};
export const server = (narrow = 'mcp_deny_tools delete_page;') => `mcp_toolsets core pages runs;
    location = /narrow { mcp; mcp_workspace docs; ${narrow} }`;
export const put = (path, body = `# ${path}`) => ['put_page', { path, body }];
export const append = (path, text) => ['append_page', { path, text }];

export let stack, chat, owner, editor, workspace, admin, reader, writer, stranger, asOwner;

export function useStack() {
    before(async () => {
        [stack, chat] = await Promise.all([startStack({ server: server() }), startChat()]);
        [owner, editor] = [await stack.addUser(), await stack.addUser()];
        workspace = await stack.addWorkspace(owner, 'docs');
        await stack.addWorkspace(editor, 'other');
        await stack.addMember(workspace, editor, 'editor');
        await stack.addPages(workspace, PAGES);
        admin = (await stack.addToken(owner, { scope: 'mcp:admin' })).token;
        reader = (await stack.addToken(editor, { scope: 'mcp:read' })).token;
        writer = (await stack.addToken(editor, { scope: 'mcp:write' })).token;
        stranger = (await stack.addToken(editor, { workspaces: ['other'] })).token;
        asOwner = await enterConsole(stack, owner);
    });
    after(async () => {
        chat.stop();
        await stack.stop();
    });
}

export const call = (tool, args, token = admin) =>
    stack.call(token, tool, { workspace_id: 'docs', ...args });
export const get = async (run_id, args, token) =>
    (await call('get_run', { run_id, ...args }, token)).json;
export const rowOf = async (id) => (await stack.sql('SELECT * FROM runs WHERE id = $1', [id]))[0];
export const stepsOf = (id) =>
    stack.sql('SELECT * FROM ledger WHERE request_id = $1 ORDER BY at', [id]);
export const bodyOf = async (path) =>
    (await stack.sql('SELECT body FROM pages WHERE path = $1', [path]))[0]?.body.toString();
export const asked = (count) => until(() => chat.requests.length >= count, 'the model to be asked');
export const act = (path, fields) => asOwner.act(path, { workspace: 'docs', ...fields });
export async function ended(id) {
    await until(async () => (await rowOf(id)).state !== 'working', 'the run to end', 30_000);
    return get(id);
}
export async function start(kind, args, token) {
    const { json } = await call(`run_docs_${kind}`, { instructions: 'Do it.', ...args }, token);
    assert.equal(json.status, 'working', JSON.stringify(json));
    return json.run_id;
}
export const finish = async (...args) => ended(await start(...args));
export async function offered(token) {
    const { tools } = (await stack.rpc(token, 'tools/list')).result;
    return tools
        .map(({ name }) => name)
        .filter((name) => /run|ask|agent|hooks|task|analy/.test(name));
}
