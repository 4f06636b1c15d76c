import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { declarations } from './lib/declarations.mjs';
import { PAGE, withReference } from './lib/reference.mjs';

const page = readFileSync(PAGE, 'utf8');

test('docs/tools.md agrees with the declarations; `make docs` mends it', () => {
    assert.equal(page, withReference(page));
});

test('a changed, a new and a removed tool each change the page', () => {
    const tools = structuredClone(declarations).filter(({ name }) => name !== 'move_media');
    const search = tools.find(({ name }) => name === 'search');
    search.inputSchema.properties.limit.maximum = 1234;
    const changed = withReference(page, [...tools, { ...search, name: 'search_more' }]);
    assert.match(changed, /^## search\n[^#]*`limit` \| integer, 1 to 1,234 \| `8`/m);
    assert.match(changed, /\(#search_more\).*^## search_more$/ms);
    assert.doesNotMatch(changed, /[#`] ?move_media/);
    assert.match(changed, /words_taken_for_typos/);
});
