import assert from 'node:assert/strict';
import { seeded } from '../lib/harness.mjs';
import { bodyOf, WORDS } from './corpus.mjs';
import { latency } from './latency.mjs';

const random = seeded('bench queries');

/** Neighbouring words of a random page, so they are as common as words in text are. */
function wordsFromText({ count }, length, among = count) {
    const sentence = bodyOf(random.int(0, among - 1), count).match(/^[a-z ]{20,}(?=\.$)/m)[0];
    return sentence.split(' ').slice(0, length).join(' ');
}

const IN_A_FOLDER = '3 words under one folder';

const KINDS = {
    [IN_A_FOLDER]: (wiki) => wordsFromText(wiki, 3, 100),
    '1 to 6 words': (wiki) => wordsFromText(wiki, random.int(1, 6)),
    '4 of the 100 commonest words': () => random.array(4, () => WORDS[random.int(0, 99)]).join(' '),
    'a phrase of 5 words': (wiki) => `"${wordsFromText(wiki, 5)}"`,
    'with a typo': (wiki) => `${wordsFromText(wiki, 2)} ${WORDS[random.int(50, 2000)]}x`,
};

async function timeSearches(wiki, kind) {
    const queries = random.array(330, () => KINDS[kind](wiki));
    const under = kind === IN_A_FOLDER ? 'part-0' : undefined;
    const { p50, p99 } = await latency(
        300,
        (index) => wiki.call('search', { query: queries[index], under }),
        ({ json }, index) => assert.ok(json.results.length > 0, queries[index]),
    );
    return [
        { what: `${kind}, p50 ms`, value: p50, under: 5 },
        { what: `${kind}, p99 ms`, value: p99, under: 30 },
    ];
}

export const SEARCHING = [
    {
        name: 'search',
        async measure(wiki) {
            const figures = [];
            for (const kind of Object.keys(KINDS)) {
                figures.push(...(await timeSearches(wiki, kind)));
            }
            return figures;
        },
    },
];
