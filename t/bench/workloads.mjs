/*
 * One entry a workload.
 *     calls(site)        what to send in turn: { token, method, params }, plus what verify needs;
 *                        or { path, request } for what is not MCP
 *     prepare(site)      runs first
 *     verify(response, call, site)    throws unless the answer is right; the load then accepts
 *                                     only these same bytes
 *     recorded           each answer must have its ledger row
 *     beside(site, seconds)    other traffic, during our own server's runs alone
 *     processes(site)    further ones whose CPU time is shown
 *     against            names from servers.mjs; each gets a ratio
 *     goal               the ratio of the rates to reach; p50Goal and p99Goal are of the latencies
 *     node               options of another nginx and engine, to serve it in place of the usual
 *     connections, version    in place of 64, and of the modern era
 *     showsCeiling       also give the ratio that an engine which cost nothing would reach
 *     leastSeconds       of one run, whatever SECONDS says
 *     answersHave        a text in every answer, where the exact bytes cannot be known
 */
import assert from 'node:assert/strict';

export const GET_PAGE = {
    name: 'get_page',
    calls: ({ token, workspace, pages }) =>
        pages.map(({ path, body }) => ({
            token,
            method: 'tools/call',
            params: { name: 'get_page', arguments: { workspace_id: workspace.slug, path } },
            body,
        })),
    verify: ({ result }, { body }) => assert.ok(result.content[0].text.includes(body)),
    recorded: true,
    against: ['peer', 'tuned peer'],
    goal: 4,
    p99Goal: 3,
};

export const WORKLOADS = [
    { ...GET_PAGE, showsCeiling: true },
    {
        ...GET_PAGE,
        name: 'one-client',
        connections: 1,
        against: ['peer', 'tuned peer'],
        goal: undefined,
        p99Goal: undefined,
        p50Goal: 1,
    },
    {
        name: 'tools/list',
        calls: ({ token }) => [{ token, method: 'tools/list' }],
        verify: ({ result }, call, { tools }) => assert.deepEqual(result.tools, tools),
        against: ['peer', 'tuned peer'],
        goal: 3.5,
    },
    {
        name: 'server/discover',
        calls: ({ token }) => [{ token, method: 'server/discover' }],
        verify: ({ result }) => assert.ok(result.supportedVersions.includes('2026-07-28')),
        against: ['proxy_pass', 'return 200'],
        goal: 1.7,
    },
    {
        name: '401',
        calls: () => [{ method: 'server/discover' }],
        verify: ({ status }) => assert.equal(status, 401),
        against: ['return 401'],
        goal: 0.9,
    },
];
