import assert from 'node:assert/strict';
import { bodyOf, HUB } from './corpus.mjs';
import { latency } from './latency.mjs';

async function timeEdits(wiki, bytes, count) {
    const path = `drafts/${bytes}`;
    const body = bodyOf(bytes, wiki.count, bytes);
    const middle = body.indexOf('\n## ', body.length / 2);
    await wiki.put(path, `${body.slice(0, middle)}\nDraft 0.\n${body.slice(middle)}`);
    const edits = (index) => [{ old: `Draft ${index}.`, new: `Draft ${index + 1}.` }];
    const { p50 } = await latency(
        count,
        (index) => wiki.call('edit_page', { path, edits: edits(index) }),
        ({ json }, index) => assert.equal(json.revision, index + 2),
    );
    await wiki.call('delete_page', { path });
    return p50;
}

async function timeMoves(wiki) {
    const places = [HUB.path, 'moved/hub'];
    const { p50 } = await latency(
        3,
        (index) => wiki.call('move_page', { path: places[index % 2], to: places[1 - (index % 2)] }),
        ({ json }) => assert.equal(json.pages_mended, Math.min(HUB.links, wiki.count)),
    );
    return p50;
}

async function timeListing(wiki, tool, key) {
    const { p50 } = await latency(
        200,
        () => wiki.call(tool, { limit: 50 }),
        ({ json }) => assert.equal(json[key].length, 50),
    );
    return p50;
}

export const EDITING = [
    {
        name: 'import',
        measure: ({ count, imported }) => [
            { what: 'pages a second', value: count / imported.seconds, atLeast: 1000 },
            { what: 'peak memory, MB', value: imported.peakKb / 1024 },
        ],
    },
    {
        name: 'edit',
        measure: async (wiki) => [
            { what: '4 KB page, p50 ms', value: await timeEdits(wiki, 4096, 200), under: 5 },
            { what: '1 MB page, p50 ms', value: await timeEdits(wiki, 2 ** 20, 20), under: 150 },
        ],
    },
    {
        name: 'move',
        measure: async (wiki) => [
            { what: '1,000 back links, p50 ms', value: await timeMoves(wiki), under: 2000 },
        ],
    },
    {
        name: 'list',
        measure: async (wiki) => [
            { what: '50 pages, p50 ms', value: await timeListing(wiki, 'list_pages', 'pages') },
            {
                what: '50 revisions, p50 ms',
                value: await timeListing(wiki, 'get_history', 'revisions'),
            },
        ],
    },
];
