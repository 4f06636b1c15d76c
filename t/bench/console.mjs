// The ledger's page, with 50 calls for each of PAGES: 5 million at the larger size.
import assert from 'node:assert/strict';
import { enterConsole, fillLedger, untilCounted } from '../lib/console.mjs';
import { latency } from './latency.mjs';

const PEOPLE = 20;
const VIEWS = {
    'first page': {},
    '7 days': { period: 'week' },
    'all time, one person': { period: 'all', person: 'member7@example.com' },
    'a rare outcome': { outcome: 'forbidden' },
    'a tool and an outcome': { period: 'quarter', tool: 'put_page', outcome: 'not-ok' },
    'no match': { period: 'all', tool: 'no_such_tool' },
};

async function timeLedgerPage(stack, calls) {
    const owner = await stack.addUser();
    const workspace = await stack.addWorkspace(owner);
    await stack.sql(
        `WITH people AS (INSERT INTO users (email)
                         SELECT 'member' || n || '@example.com' FROM generate_series(1, $2::int) n
                         ON CONFLICT (email) DO UPDATE SET name = NULL RETURNING id)
         INSERT INTO members SELECT $1, id, 'editor' FROM people`,
        [workspace.id, PEOPLE],
    );
    await fillLedger(stack, workspace, { calls, days: 29 });
    await untilCounted(stack, workspace);
    await stack.sql('VACUUM ANALYZE ledger, ledger_counts');
    const visitor = await enterConsole(stack, owner);
    const figures = [];
    for (const [what, query] of Object.entries(VIEWS)) {
        const open = () => visitor.open('ledger', { workspace: workspace.slug, ...query });
        const { p50 } = await latency(20, open, ({ status }) => assert.equal(status, 200));
        figures.push({
            what: `${calls.toLocaleString('en')} calls: ${what}, p50 ms`,
            value: p50,
            under: 100,
        });
    }
    const { text } = await visitor.open('ledger', { workspace: workspace.slug });
    assert.ok(text.includes(`>${calls.toLocaleString('en')}<`), 'the total is wrong');
    return figures;
}

export const CONSOLE = [
    {
        name: 'ledger-page',
        withoutPages: true,
        measure: ({ stack }, pages) => timeLedgerPage(stack, 50 * pages),
    },
];
