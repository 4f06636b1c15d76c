// `make relevance DOCS=dir`. docs/search.md explains the method.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ROOT, startStack } from '../lib/harness.mjs';
import { addWiki, pathsOf } from '../lib/pages.mjs';
import { miniSearches } from './minisearch.mjs';
import { table } from './report.mjs';

const DEPTH = 10;
const MEASURES = {
    'hit@1': (rank) => rank === 1,
    'hit@5': (rank) => rank <= 5,
    MRR: (rank) => 1 / rank,
};

/** The place of each question's first relevant result; Infinity if it lies too deep. */
async function ranksOf(questions, search) {
    const ranks = [];
    for (const { query, relevant } of questions) {
        const paths = (await search(query)).slice(0, DEPTH);
        ranks.push(paths.findIndex((path) => relevant.includes(path)) + 1 || Infinity);
    }
    return ranks;
}

const mean = (ranks, measure) =>
    ranks.reduce((sum, rank) => sum + MEASURES[measure](rank), 0) / ranks.length;

const rowOf = (name, ranks) => [
    name,
    ...Object.keys(MEASURES).map((measure) => mean(ranks, measure).toFixed(3)),
];

async function rivalRows(pages, questions) {
    const runs = [];
    for (const { settings, search } of miniSearches(pages)) {
        runs.push({ settings, ranks: await ranksOf(questions, search) });
    }
    return ['MRR', 'hit@5'].map((measure) => {
        const [best] = runs.sort((a, b) => mean(b.ranks, measure) - mean(a.ranks, measure));
        const settings = Object.entries(best.settings).map((entry) => entry.join('='));
        return rowOf(`MiniSearch, best ${measure}: ${settings.join(' ')}`, best.ranks);
    });
}

const { values } = parseArgs({
    options: { docs: { type: 'string' }, questions: { type: 'string' } },
});
if (!values.docs) {
    console.error('make relevance: set DOCS to a folder of documentation; see docs/search.md');
    process.exit(2);
}
const questions = JSON.parse(
    readFileSync(values.questions ?? join(ROOT, 't/bench/questions.json'), 'utf8'),
);
const stack = await startStack({ release: true });
try {
    const wiki = await addWiki(stack);
    await stack.cli('import', wiki.workspace.slug, values.docs);
    const pages = await stack.sql(
        "SELECT path, title, convert_from(body, 'UTF8') AS body FROM pages ORDER BY path",
    );
    for (const path of questions.flatMap(({ relevant }) => relevant)) {
        assert.ok(pathsOf(pages).includes(path), `${values.docs} has no page ${path}`);
    }
    const ours = await ranksOf(questions, async (query) =>
        pathsOf((await wiki.search(query, { limit: DEPTH })).results),
    );
    const rows = [rowOf('ngx_mcp', ours), ...(await rivalRows(pages, questions))];
    console.log(`${questions.length} questions, ${pages.length} pages\n`);
    console.log(table([['engine', ...Object.keys(MEASURES)], ...rows]));
} finally {
    await stack.stop();
}
