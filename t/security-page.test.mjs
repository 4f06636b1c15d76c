import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from './lib/paths.mjs';

const read = (...path) => readFileSync(join(ROOT, ...path), 'utf8');
const CITATION = /`([\w/.-]+(?:\.mjs|_test\.c))`((?:,? “[^”]+”)+)/g;

function titlesIn(file) {
    const declared = read('t', file).matchAll(/\btest\(\s*(['"`])(.+?)\1,|\bTEST\((\w+)\)/g);
    return [...declared].map(([, , title, name]) => name ?? title.replace(/\$\{.*?\}/g, '…'));
}

test('each claim in docs/security.md names tests that exist', () => {
    const withoutHeads = read('docs/security.md').replace(/^\|.*\n\|[-|]+$/gm, '');
    const claims = withoutHeads.match(/^\|.*/gm);
    for (const claim of claims) {
        assert.match(claim, /“/);
        assert.doesNotMatch(claim.replace(CITATION, ''), /“/);
        for (const [, file, titles] of claim.matchAll(CITATION)) {
            const known = titlesIn(file);
            for (const [, title] of titles.matchAll(/“([^”]+)”/g)) {
                assert.ok(known.includes(title), `t/${file} has no test “${title}”`);
            }
        }
    }
});
