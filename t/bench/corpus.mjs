// A workspace of made-up documentation, at any size, for the workloads that time one call.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { run, seeded } from '../lib/harness.mjs';
import { addWiki } from '../lib/pages.mjs';
import { scratchDir } from '../lib/paths.mjs';
import { stdoutOf } from '../lib/process.mjs';

const PAGE_BYTES = 4096;
const FOLDER_PAGES = 100;

/** So many pages link to this one. */
export const HUB = { path: 'hub', links: 1000 };

const spelling = seeded('bench words');
/** The most common first. A word's share falls with its rank, as in real text. */
export const WORDS = spelling.array(50_000, (rank) =>
    spelling.text(rank < 50 ? spelling.int(2, 4) : spelling.int(4, 10)),
);

export const pathOf = (index) => `part-${Math.floor(index / FOLDER_PAGES)}/page-${index}`;

/** Numbers from 0 to 1. seeded() is too slow for the 60 million words of a large workspace. */
function quickRandom(seed) {
    let state = Math.imul(seed + 1, 0x9e3779b1);
    return () => {
        state ^= state << 13;
        state ^= state >>> 17;
        state ^= state << 5;
        return (state >>> 0) / 2 ** 32;
    };
}

/** Sections of prose, each with a link to one of the `count` pages. The same for the same index. */
export function bodyOf(index, count, bytes = PAGE_BYTES) {
    const random = quickRandom(index);
    const word = () => WORDS[Math.floor(WORDS.length ** random()) - 1];
    const phrase = (min, max) =>
        Array.from({ length: min + random() * (max - min + 1) }, word).join(' ');
    let body = `# ${phrase(2, 4)} ${index}\n`;
    body += index < HUB.links ? `\nSee [the hub](../${HUB.path}.md#top).\n` : '';
    while (body.length < bytes - 400) {
        const link = `[${word()}](../${pathOf(Math.floor(random() * count))}.md)`;
        const sentences = Array.from({ length: 10 }, () => `${phrase(6, 16)}.\n`);
        body += `\n## ${phrase(2, 4)}\n\n${sentences.join('')}${link}\n`;
    }
    return body;
}

/** addWiki() with `count` pages and the hub, and what their import took. */
export async function loadCorpus(stack, count) {
    const dir = scratchDir('corpus');
    writeFileSync(join(dir, `${HUB.path}.md`), '# Hub\n');
    for (let index = 0; index < count; index++) {
        const file = join(dir, `${pathOf(index)}.md`);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, bodyOf(index, count));
    }
    const wiki = await addWiki(stack);
    const { binary, config } = stack.engine;
    const command = [binary, 'import', wiki.workspace.slug, dir, '--config', config];
    const result = await run('/usr/bin/time', ['-f', '%e %M', ...command]);
    stdoutOf(result, 'ngx-mcp import');
    const [seconds, peakKb] = result.stderr.trim().split(/\s/).slice(-2).map(Number);
    rmSync(dir, { recursive: true });
    await stack.sql('VACUUM ANALYZE');
    await stack.sql('CHECKPOINT');
    return { ...wiki, stack, count, imported: { seconds, peakKb } };
}
