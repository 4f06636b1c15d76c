// put_page of new pages, with history, links, index and ledger.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { rpcRequest } from '../lib/harness.mjs';
import { exchangesFile, rawRequest, STAMP } from './load.mjs';

async function rehearse({ stack, pages }, workload, { client }) {
    const { token, workspace } = await stack.addTenant();
    const argumentsOf = (path, body) => ({ workspace_id: workspace.slug, path, body });
    const path = randomBytes(8).toString('hex');
    await client.call(token, 'put_page', argumentsOf(path, pages[0].body));
    assert.ok(
        (await stack.call(token, 'get_page', argumentsOf(path))).text.includes(pages[0].body),
    );
    return exchangesFile(
        pages.map(({ body }, id) => {
            const params = { name: 'put_page', arguments: argumentsOf(`new/${STAMP}`, body) };
            return {
                request: rawRequest(client.port, rpcRequest(token, 'tools/call', params, { id })),
            };
        }),
    );
}

export const PUT_PAGE = {
    name: 'put_page',
    rehearse,
    answersHave: '"created":true',
    recorded: true,
    // Our engine keeps up the index for every server, and each is charged for its own pages.
    indexes: true,
    processes: ({ stack }) => ({ engine: [stack.engine.pid] }),
    // The peer's compiler needs about this many.
    warmUpCalls: 2000,
    showsCeiling: true,
    against: ['peer'],
    goal: 2,
};
