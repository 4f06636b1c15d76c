// The rival in relevance.mjs: MiniSearch, in every mix of the settings that people give it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import MiniSearch from 'minisearch';
import { stemmer } from 'stemmer';
import { ROOT } from '../lib/harness.mjs';

const STOP_WORDS = new Set(
    readFileSync(join(ROOT, 'engine/search/stop_words.txt'), 'utf8').split(/\s+/),
);
const HEADING = /^#{1,6} .*/gm;
const IDEOGRAPH = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u;
const segmenter = new Intl.Segmenter('zh', { granularity: 'word' });

const INDEXING = { unit: ['page', 'section'], stem: [false, true], stop: [false, true] };
const SEARCHING = { boost: [1, 2, 4], fuzzy: [false, 0.2], prefix: [false, true] };

function mixes(choices) {
    return Object.entries(choices).reduce(
        (all, [name, values]) =>
            all.flatMap((mix) => values.map((value) => ({ ...mix, [name]: value }))),
        [{}],
    );
}

/** Its own tokenizer would leave backticks on words, and Chinese sentences whole. */
function tokenize(text) {
    return (text.match(/[\p{L}\p{N}]+/gu) ?? []).flatMap((word) =>
        IDEOGRAPH.test(word) ? [...segmenter.segment(word)].map(({ segment }) => segment) : word,
    );
}

function indexOf(pages, { unit, stem, stop }) {
    const index = new MiniSearch({
        fields: ['title', 'headings', 'text'],
        storeFields: ['path'],
        tokenize,
        processTerm(term) {
            const word = term.toLowerCase();
            return !(stop && STOP_WORDS.has(word)) && (stem ? stemmer(word) : word);
        },
    });
    for (const { path, title, body } of pages) {
        for (const text of unit === 'page' ? [body] : body.split(/^(?=#{1,6} )/m)) {
            const headings = text.match(HEADING)?.join('\n');
            index.add({ id: index.documentCount, path, title, headings, text });
        }
    }
    return index;
}

/** Yields { settings, search }, where search(query) gives distinct paths, the best first. */
export function* miniSearches(pages) {
    for (const indexing of mixes(INDEXING)) {
        const index = indexOf(pages, indexing);
        for (const searching of mixes(SEARCHING)) {
            const boost = { title: searching.boost, headings: searching.boost };
            const hits = (query) => index.search(query, { ...searching, boost });
            yield {
                settings: { ...indexing, ...searching },
                search: (query) => [...new Set(hits(query).map(({ path }) => path))],
            };
        }
    }
}
