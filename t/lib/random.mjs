import { createHash } from 'node:crypto';

/**
 * Repeatable random values: the same name gives the same sequence. Set SEED to explore others.
 *     const random = seeded('redaction');
 *     random.int(1, 6); random.pick(list); random.chance(0.1); random.text(20); random.bytes(8);
 */
export function seeded(name) {
    const seed = `${name}/${process.env.SEED ?? ''}/`;
    let block = Buffer.alloc(0);
    let counter = 0;

    function float() {
        if (block.length === 0) {
            block = createHash('sha512').update(`${seed}${counter++}`).digest();
        }
        const value = block.readUInt32LE() / 2 ** 32;
        block = block.subarray(4);
        return value;
    }

    const int = (min, max) => min + Math.floor(float() * (max - min + 1));
    const pick = (items) => items[int(0, items.length - 1)];
    const array = (length, make) => Array.from({ length }, (_, index) => make(index));
    return {
        float,
        int,
        pick,
        array,
        chance: (probability) => float() < probability,
        bytes: (length) => Buffer.from(array(length, () => int(0, 255))),
        text(length, alphabet = 'abcdefghijklmnopqrstuvwxyz') {
            const characters = [...alphabet];
            return array(length, () => pick(characters)).join('');
        },
    };
}
