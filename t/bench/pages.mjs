import { seeded } from '../lib/harness.mjs';

const PAGE_COUNT = 2000;
const PAGE_BYTES = 4096;

/** Distinct pages of made-up prose, in which a few words are common and most are rare. */
export function makePages() {
    const random = seeded('bench pages');
    const words = random.array(5000, (rank) => random.text(random.int(2, rank < 50 ? 4 : 10)));
    const word = () => words[Math.floor(words.length ** random.float()) - 1];
    const phrase = (min, max) => random.array(random.int(min, max), word).join(' ');
    const sentence = () => `${phrase(6, 16)}${random.chance(0.2) ? ` "${word()}"` : ''}.`;

    return random.array(PAGE_COUNT, (index) => {
        let body = `# Page ${index}\n`;
        while (body.length < PAGE_BYTES) {
            body += `\n## ${phrase(2, 4)}\n\n${random.array(8, sentence).join('\n')}\n`;
        }
        return { path: `guide/page-${index}`, body: `${body.slice(0, PAGE_BYTES - 2)}.\n` };
    });
}
